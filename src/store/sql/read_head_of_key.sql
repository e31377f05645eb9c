select head.id
from sendproof.progress p,
     lateral (select id from sendproof.progress
              where route = p.route and ordering_key = p.ordering_key and position is not null
              order by position limit 1) head
where p.id = $1
