select coalesce(o.payload_bytes, convert_to(o.payload, 'UTF8')), o.headers, e.excerpt
from sendproof.outbox o
left join sendproof.excerpts e on e.intent_id = o.id
where o.id = $1
