select seq, at, state, reason, attempt, owner, verdict, source, evidence, http_status, receipt, route_version,
       contradiction, hash
from sendproof.transitions
where intent_id = $1
order by seq
