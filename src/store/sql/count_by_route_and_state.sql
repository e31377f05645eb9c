select route, state, count(*), greatest(extract(epoch from now() - min(since)), 0)::float8
from sendproof.progress
where route = any (sendproof._routes()) and state = any ($1)
group by route, state
