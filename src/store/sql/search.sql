select id from (
    select o.id, o.route, o.sender, o.tenant from sendproof.outbox o
    where o.id = $2 or o.key = $1 or o.destination = $1 or o.tenant = $1
    union all
    select o.id, o.route, o.sender, o.tenant from sendproof.closed_intents c join sendproof.outbox o on o.id = c.id
    where c.receipt = $1
) found
where (cardinality($3) = 0 or route = any ($3))
  and ($4 is null or sender = $4)
  and ($5 is null or tenant = $5)
  and ($6 is null or id < $6)
-- Sorting by an expression keeps the planner from walking the index of ids in hope of an early match.
order by uuid_send(id) desc
-- Both halves may find the same intent.
limit $7 * 2
