-- Planned with its values, so a join that no condition uses is left out.
select s.id
from sendproof.{table}_intents s
left join sendproof.outbox o on o.id = s.id
left join sendproof.details d on d.id = s.id
where s.state = any ($7)
  and (cardinality($1) = 0 or s.route = any ($1))
  and (cardinality($2) = 0 or s.reason = any ($2))
  and ($3 is null or o.destination = $3)
  and ($4 is null or o.sender = $4)
  and ($5 is null or o.tenant = $5)
  and (not $6 or s.state <> 'unresolved'
       or s.route <> all (array(select name from sendproof.routes where rules ->> 'kind' = 'webhooks')))
  and ($8 is null or d.unresolved_at between $8 and $9)
  and ($10 is null or s.id {beyond} $10)
order by s.id {order}
limit $11
