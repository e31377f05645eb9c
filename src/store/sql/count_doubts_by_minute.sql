select s.route::text, s.reason, min(d.unresolved_at), max(d.unresolved_at), count(*)
from sendproof.details d
join sendproof.open_intents s on s.id = d.id
left join sendproof.outbox o on o.id = s.id
where d.unresolved_at is not null
  and {filter}
group by s.route, s.reason, date_bin('1 minute', d.unresolved_at, 'epoch')
order by 1, 2, 3
