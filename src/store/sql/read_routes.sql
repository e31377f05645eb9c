select r.name, r.rules is not null, live.processes > 0, live.workers, r.paused_at is not null,
       coalesce(against.count, 0), r.switched_by,
       (select count(*) from sendproof.route_gates g where g.route = r.name and g.opened_by is not null and g.clean_run = 0),
       exists (select from sendproof.route_gates g where g.route = r.name and g.wait_key = 'wait/route' and g.opened_by = 'account'),
       coalesce(r.rules ->> 'kind' = 'webhooks', false)
from sendproof.routes r
left join (select route, count(*) from sendproof.contradictions group by route) against on against.route = r.name,
lateral (select count(*) as processes, count(*) filter (where has.concurrency > 0) as workers
         from sendproof.processes p, unnest(p.routes, p.concurrency) has (route, concurrency)
         where has.route = r.name and p.seen_at > now() - make_interval(secs => $1)) live
order by r.name
