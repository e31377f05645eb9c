-- Only an intent that has left the usual path can be asked for by its state.
select intent_id from sendproof.deliveries d
where endpoint = $1
  and ($2 is null or (select state from sendproof.details where id = d.intent_id) = $2)
  and ($3 is null or (select created_at from sendproof.outbox where id = d.intent_id) >= $3)
  and ($4 is null or intent_id < $4)
order by intent_id desc
limit $5
