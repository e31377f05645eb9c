select d.pending_floor, d.queued_floor, d.ids, d.republished, d.busy, d.window_full, d.release_in
from unnest($1, $2, $3, $4, $6) r (route, window_size, pending_floor, queued_floor, may_stream),
     sendproof._dispatch(r.route, r.window_size, make_interval(secs => $5), r.may_stream, r.pending_floor, r.queued_floor) d
