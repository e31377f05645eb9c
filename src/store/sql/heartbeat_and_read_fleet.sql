with mine as (
    select * from unnest($3, $4, $5, $6) m (route, version, concurrency, rules)
), live as (
    select r.route, r.version, r.concurrency
    from sendproof.processes p, unnest(p.routes, p.versions, p.concurrency) r (route, version, concurrency)
    where p.seen_at > now() - make_interval(secs => $8) and p.id <> $1
    union all
    select route, version, concurrency from mine
), beat as (
    insert into sendproof.processes (id, name, seen_at, routes, versions, concurrency, failures)
    values ($1, $2, now(), $3, $4, $5, $9)
    on conflict (id) do update
    set seen_at = now(), routes = $3, versions = $4, concurrency = $5, failures = $9
), forgotten as (
    delete from sendproof.processes
    where id in (select id from sendproof.processes where seen_at < now() - interval '5 min' and id <> $1
                 for update skip locked)
), differing as (
    select m.*, r.rules as registered,
           $7 or not exists (select from live where live.route = m.route and live.version = r.rules ->> 'version')
           -- A URL that is read from a file has changed.
           or m.version = r.rules ->> 'version' and m.rules -> 'endpoint' <> r.rules -> 'endpoint' as replaces
    from mine m
    left join sendproof.routes r on r.name = m.route
    where r.rules is distinct from m.rules
      -- A relay may be unable to read the route's URL, so it leaves a worker's endpoint standing.
      and (m.concurrency > 0 or m.version is distinct from r.rules ->> 'version')
), registered as (
    -- A worker that is yet to be replaced still sends to its own endpoint, so the registered one is not the only one.
    insert into sendproof.routes (name, rules)
    select route, case when replaces then rules else registered end
    from differing
    where replaces or concurrency > 0 and rules -> 'endpoint' <> registered -> 'endpoint'
    order by route
    on conflict (name) do update
    set rules = excluded.rules,
        endpoint_since = case when routes.rules = excluded.rules then now() else routes.endpoint_since end
)
select route, count(*) filter (where concurrency > 0)::integer, sum(concurrency)::integer,
       coalesce((select rules from mine where mine.route = live.route), (select rules from sendproof.routes where name = live.route))
from live
group by route
