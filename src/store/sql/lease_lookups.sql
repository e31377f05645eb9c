-- Doubt goes first. Moving the time of the next lookup is the lease, so one that proves nothing needs no second write.
with due as materialized (
    select d.id
    from unnest('{unresolved,acknowledged}'::text[]) s (state),
         lateral (select id from sendproof.progress
                  where route = $1 and state = s.state collate "C" and lookup_at <= now()
                  order by lookup_at limit $2 for no key update skip locked) d
    limit $2
), times as (
    select make_interval(secs => $3) as settle, make_interval(secs => $4) as every, make_interval(secs => $5) as within
)
update sendproof.progress p
set lookup_at = case
    when p.state = 'acknowledged' then
        case when $6 and now() < p.updated_at + t.within then now() + greatest(t.every, (now() - p.updated_at) / 2) end
    when now() < p.deadline_at + t.settle then least(now() + t.every, p.deadline_at + t.settle)
    else now() + greatest(t.every, least((now() - p.started_at - t.within) / 2, '1 hour'))
end
from times t
where p.id = any (array(select id from due))
returning p.id, p.attempts, p.receipt, coalesce(p.first_attempt_at, p.since), now()
