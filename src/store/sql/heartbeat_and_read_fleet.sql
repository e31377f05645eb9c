with mine as (
    select * from unnest($3, $4, $5, $6) m (route, version, concurrency, rules)
), live as (
    select r.route, r.version, r.concurrency
    from sendproof.processes p, unnest(p.routes, p.versions, p.concurrency) r (route, version, concurrency)
    where p.seen_at > now() - make_interval(secs => $8) and p.id <> $1
    union all
    select route, version, concurrency from mine
), beat as (
    insert into sendproof.processes (id, name, seen_at, routes, versions, concurrency)
    values ($1, $2, now(), $3, $4, $5)
    on conflict (id) do update set seen_at = excluded.seen_at
), forgotten as (
    delete from sendproof.processes
    where id in (select id from sendproof.processes where seen_at < now() - interval '5 min' and id <> $1
                 for update skip locked)
), registered as (
    insert into sendproof.routes (name, rules)
    select m.route, m.rules
    from mine m
    left join sendproof.routes r on r.name = m.route
    where r.rules is distinct from m.rules
      -- A relay may be unable to read the route's URL, so it leaves a worker's endpoint standing.
      and (m.concurrency > 0 or m.version is distinct from r.rules ->> 'version')
      and ($7 or not exists (select from live where live.route = m.route and live.version = r.rules ->> 'version'))
    order by m.route
    on conflict (name) do update set rules = excluded.rules
)
select route, count(*) filter (where concurrency > 0)::integer, sum(concurrency)::integer,
       min(concurrency) filter (where concurrency > 0)
from live
group by route
