select id, o.fingerprint, o.created_at, o.created_by, o.route, o.scope, o.key, o.destination, o.sender, o.sender_evidence,
       p.seq, p.hash, p.state, p.attempts
from (select id, fingerprint, created_at, created_by, route, scope, key, destination, sender, sender_evidence
      from sendproof.outbox where id > $1 and id <= $2) o
full join (select id, seq, hash, state, attempts from sendproof.progress where id > $1 and id <= $2) p using (id)
