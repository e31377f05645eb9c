select s.route::text, s.reason, min(d.unresolved_at), max(d.unresolved_at), count(*)
from sendproof.details d
join sendproof.open_intents s on s.id = d.id
left join sendproof.outbox o on o.id = s.id
where d.unresolved_at is not null
  and (cardinality($1) = 0 or s.route = any ($1))
  and (cardinality($2) = 0 or s.reason = any ($2))
  and ($3 is null or o.destination = $3)
  and ($4 is null or o.sender = $4)
  and ($5 is null or o.tenant = $5)
  and (not $6 or s.state <> 'unresolved'
       or s.route <> all (array(select name from sendproof.routes where rules ->> 'kind' = 'webhooks')))
group by s.route, s.reason, date_bin('1 minute', d.unresolved_at, 'epoch')
order by 1, 2, 3
