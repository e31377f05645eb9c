-- The order keeps each count on the index.
select r.route, s.state, seen.count, greatest(extract(epoch from now() - seen.since), 0)::float8
from unnest(sendproof._routes()) r (route), unnest($1) s (state),
lateral (select count(*), min(since) as since
         from (select since from sendproof.progress p
               where p.route = r.route collate "C" and p.state = s.state collate "C"
               order by p.due_at limit $2) capped) seen
where seen.count > 0
