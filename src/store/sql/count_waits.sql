with waits (route, cause, count) as (
    select parked.route, coalesce(sendproof._cause(g), 'repeat'), parked.count
    from (select route, line, count(*) from sendproof.progress
          where line is not null and state <> 'held' group by route, line) parked
    left join sendproof.gates g using (route, line)
    union all
    select route, 'ordering_key', count(*) from sendproof.progress where position > 0 group by route
    union all
    select g.route, sendproof._cause(g),
           (select count(*) from sendproof.progress p
            where p.route = g.route and (p.state = 'queued' or p.state = 'pending' and p.due_at <= now()))
    from sendproof.gates g
    where g.line = 'route' and sendproof._cause(g) is not null
)
select route, cause, sum(count)::bigint from waits where count > 0 group by route, cause
