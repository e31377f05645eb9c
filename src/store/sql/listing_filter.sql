-- The conditions of a list in the console, on an intent `s` and its row `o` of the outbox.
      (cardinality($1) = 0 or s.route = any ($1))
  and (cardinality($2) = 0 or s.reason = any ($2))
  and ($3 is null or o.destination = $3)
  and ($4 is null or o.sender = $4)
  and ($5 is null or o.tenant = $5)
  and (not $6 or s.state <> 'unresolved'
       or s.route <> all (array(select name from sendproof.routes where rules ->> 'kind' = 'webhooks')))
