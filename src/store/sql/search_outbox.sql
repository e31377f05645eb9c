-- Sorting by an expression keeps the planner from walking the index of ids in hope of an early match.
select o.id from sendproof.outbox o
where (o.id = $2 or o.key = $1 or o.destination = $1 or o.tenant = $1)
  and (cardinality($3) = 0 or o.route = any ($3))
  and ($4 is null or o.sender = $4)
  and ($5 is null or o.tenant = $5)
  and ($6 is null or o.id < $6)
order by uuid_send(o.id) desc
limit $7
