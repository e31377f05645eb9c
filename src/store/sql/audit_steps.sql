select intent_id, hash, seq, at, state, reason, attempt, owner, verdict, source, evidence, http_status, receipt,
       route_version, contradiction
from sendproof.history
where (intent_id, seq) > ($1, $2) and intent_id <= $3
order by intent_id, seq
limit $4
