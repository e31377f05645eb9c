-- A closed intent's due_at is when it closed, so the index alone answers this, newest first.
select r.route, s.state, closed.slots_ago, closed.count
from unnest(sendproof._routes()) r (route), unnest($1) s (state),
lateral (select floor(date_part('epoch', now() - due_at) / $2)::integer as slots_ago, count(*)
         from (select due_at from sendproof.progress p
               where p.route = r.route collate "C" and p.state = s.state collate "C"
                 and p.due_at > now() - make_interval(secs => $2 * $3) and p.due_at <= now()
               order by p.due_at desc limit $4) capped
         group by 1) closed
