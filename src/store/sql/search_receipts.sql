select o.id from sendproof.closed_intents c join sendproof.outbox o on o.id = c.id
where c.receipt = $1
  and (cardinality($3) = 0 or o.route = any ($3))
  and ($4 is null or o.sender = $4)
  and ($5 is null or o.tenant = $5)
  and ($6 is null or o.id < $6)
order by uuid_send(o.id) desc
limit $7
