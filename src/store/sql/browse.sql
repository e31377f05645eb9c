-- Planned with its values, so a join that no condition uses is left out.
select s.id
from sendproof.{table}_intents s
left join sendproof.outbox o on o.id = s.id
left join sendproof.details d on d.id = s.id
where s.state = any ($7)
  and {filter}
  and ($8 is null or d.unresolved_at between $8 and $9)
  and ($10 is null or s.id {beyond} $10)
order by s.id {order}
limit $11
