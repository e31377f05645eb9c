-- The gate that an intent is parked on, or else the route's.
select sendproof._cause(g), g.line = 'route', greatest(g.quiet_until, g.probe_at)
from sendproof.gates g
where g.route = $1 and g.line = coalesce($2, 'route') and sendproof._cause(g) is not null
