-- How our own processes change intents: lock a batch, decide in Rust, write the batch.
-- These are functions so that their plans are cached behind PgBouncer too, and the plans are
-- pinned because statistics always lag a queue.

-- Starts a transaction's work. It raises synchronous_commit to at least `on`, and bounds the time
-- for which a frozen process can keep locks.
--
-- A transaction that claims names its route, and so takes the route's lock: alone where claims depend on
-- each other, shared otherwise. A pause takes it alone, so no claim can straddle one.
create function sendproof._begin(
    actor text, route text default null, alone boolean default false,
    out now timestamptz, out owner text, out same_lineage boolean, out paused boolean, out has_gates boolean
) language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if pg_is_in_recovery() then
        perform sendproof._refuse('25006', 'this server is a read-only standby');
    end if;
    perform set_config('sendproof.actor', actor, true),
            set_config('idle_in_transaction_session_timeout', '10s', true),
            set_config('lock_timeout', '12s', true),
            case when current_setting('synchronous_commit') in ('off', 'local')
                 then set_config('synchronous_commit', 'on', true) end;
    if alone then
        perform pg_advisory_xact_lock(1936748081, hashtext(route));
    elsif route is not null then
        perform pg_advisory_xact_lock_shared(1936748081, hashtext(route));
    end if;
    select clock_timestamp(), sendproof._actor(), lineage = sendproof._lineage(),
           exists (select from sendproof.routes where name = _begin.route and paused_at is not null),
           exists (select from sendproof.gates g where g.route = _begin.route)
    into now, owner, same_lineage, paused, has_gates
    from sendproof.installation;
end $$;

-- A record, and where its row stands for as long as it is locked.
create view sendproof._records as
select id, route, state, reason, seq, hash, updated_at, since, due_at, expires_at,
       first_attempt_at, started_at, deadline_at, lookup_at, replay_at, endpoint, claim, position,
       ordering_key, attempts, spent, max_attempts, times_unresolved, http_status, early_refusal,
       replay_ordered, restored, repeat_cleared, doubts, line, approval, receipt, route_version,
       dispute, ctid as tid
from sendproof.progress;

-- Workers skip locked rows, so that no transaction of a host or an operator can stall them.
create function sendproof._lock(ids uuid[], wait boolean) returns setof sendproof._records
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
begin
    if wait then
        return query select * from sendproof._records where id = any (ids) order by id for no key update;
    else
        return query select * from sendproof._records where id = any (ids) for no key update skip locked;
    end if;
end $$;

-- Stores rows that the caller has locked. A position of 0 joins its key at the back.
create function sendproof._store(
    tid tid[], state text[], reason text[], seq integer[], hash bytea[], updated_at timestamptz[], since timestamptz[],
    due_at timestamptz[], expires_at timestamptz[], first_attempt_at timestamptz[], started_at timestamptz[],
    deadline_at timestamptz[], lookup_at timestamptz[], replay_at timestamptz[],
    endpoint bigint[], claim bigint[], place bigint[],
    attempts integer[], spent integer[], times_unresolved integer[], http_status integer[], early_refusal boolean[],
    replay_ordered boolean[], restored boolean[], repeat_cleared boolean[], doubts text[], line text[],
    receipt text[], route_version text[], dispute text[]
) returns void language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_hashjoin = off set enable_mergejoin = off set enable_material = off set jit = off as $$
#variable_conflict use_variable
begin
    update sendproof.progress p
    set state = n.state, reason = n.reason, seq = n.seq, hash = n.hash, updated_at = n.updated_at, since = n.since,
        due_at = n.due_at, expires_at = n.expires_at, first_attempt_at = n.first_attempt_at, started_at = n.started_at,
        deadline_at = n.deadline_at, lookup_at = n.lookup_at, replay_at = n.replay_at, endpoint = n.endpoint,
        claim = n.claim, position = case when n.place = 0 then nextval('sendproof.positions') else n.place end,
        attempts = n.attempts, spent = n.spent, times_unresolved = n.times_unresolved, http_status = n.http_status,
        early_refusal = n.early_refusal, replay_ordered = n.replay_ordered, restored = n.restored,
        repeat_cleared = n.repeat_cleared, doubts = n.doubts::integer[], line = n.line, receipt = n.receipt,
        route_version = n.route_version, dispute = n.dispute
    from (select unnest(tid) tid, unnest(state) state, unnest(reason) reason, unnest(seq) seq, unnest(hash) hash,
                 unnest(updated_at) updated_at, unnest(since) since, unnest(due_at) due_at,
                 unnest(expires_at) expires_at, unnest(first_attempt_at) first_attempt_at,
                 unnest(started_at) started_at, unnest(deadline_at) deadline_at, unnest(lookup_at) lookup_at,
                 unnest(endpoint) endpoint, unnest(claim) claim, unnest(place) place, unnest(attempts) attempts,
                 unnest(spent) spent, unnest(times_unresolved) times_unresolved, unnest(http_status) http_status,
                 unnest(early_refusal) early_refusal, unnest(replay_ordered) replay_ordered,
                 unnest(restored) restored, unnest(repeat_cleared) repeat_cleared, unnest(doubts) doubts,
                 unnest(line) line, unnest(receipt) receipt, unnest(route_version) route_version,
                 unnest(dispute) dispute, unnest(replay_at) replay_at) n
    where p.ctid = n.tid;
end $$;

create function sendproof._append(
    intent_id uuid[], seq integer[], at timestamptz[], state text[], reason text[], attempt integer[], verdict text[],
    source text[], evidence text[], http_status integer[], receipt text[], route_version text[],
    contradiction boolean[], hash bytea[]
) returns void language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_variable
declare
    owner text := sendproof._actor();
begin
    insert into sendproof.history (intent_id, seq, at, state, reason, attempt, owner, verdict, source, evidence,
                                   http_status, receipt, route_version, contradiction, hash)
    select unnest(intent_id), unnest(seq), unnest(at), unnest(state), unnest(reason), unnest(attempt), owner,
           unnest(verdict), unnest(source), unnest(evidence), unnest(http_status), unnest(receipt),
           unnest(route_version), unnest(contradiction), unnest(hash);
    if true = any (contradiction) then
        insert into sendproof.contradictions
        select (select p.route from sendproof.progress p where p.id = c.id), clock_timestamp()
        from unnest(intent_id, contradiction) c (id, against)
        where c.against;
    end if;
end $$;

-- The two changes that nearly every intent goes through, with their steps. They do what `_store` and `_append`
-- would, from a fraction of the input: `store::alike` says which decisions fit them.
create function sendproof._store_claims(
    tids tid[], hashes bytea[], permits text[], at timestamptz, deadline timestamptz, due timestamptz,
    to_endpoint bigint, token bigint, version text, cleared boolean
) returns void language plpgsql set search_path = pg_catalog, pg_temp security definer
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off
set enable_material = off set jit = off as $$
declare
    actor text := sendproof._actor();
begin
    with stored as (
        update sendproof.progress p
        set state = 'attempted', reason = 'claimed', seq = p.seq + 1, hash = n.hash, updated_at = _store_claims.at,
            first_attempt_at = coalesce(p.first_attempt_at, _store_claims.at), started_at = _store_claims.at,
            deadline_at = deadline, due_at = due, endpoint = to_endpoint, claim = token, attempts = p.attempts + 1,
            spent = p.spent + 1, http_status = null, route_version = version, repeat_cleared = cleared
        from (select unnest(tids), unnest(hashes), unnest(permits)) n (tid, hash, permit)
        where p.ctid = n.tid
        returning p.id, p.seq, p.attempts, p.hash, n.permit
    )
    insert into sendproof.history (intent_id, seq, at, state, reason, attempt, owner, source, evidence, route_version,
                                   contradiction, hash)
    select id, seq, _store_claims.at, 'attempted', 'claimed', attempts, actor, 'policy', permit, version, false, hash
    from stored;
end $$;

create function sendproof._store_acceptances(
    tids tid[], hashes bytea[], receipts text[], at timestamptz, status integer, look_up timestamptz
) returns void language plpgsql set search_path = pg_catalog, pg_temp security definer
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off
set enable_material = off set jit = off as $$
declare
    actor text := sendproof._actor();
begin
    with stored as (
        update sendproof.progress p
        set state = 'acknowledged', reason = 'accepted', seq = p.seq + 1, hash = n.hash, receipt = n.receipt,
            updated_at = _store_acceptances.at, due_at = _store_acceptances.at, lookup_at = look_up,
            http_status = status, position = null
        from (select unnest(tids), unnest(hashes), unnest(receipts)) n (tid, hash, receipt)
        where p.ctid = n.tid
        returning p.id, p.seq, p.attempts, p.hash, p.receipt
    )
    insert into sendproof.history (intent_id, seq, at, state, reason, attempt, owner, verdict, source, http_status,
                                   receipt, contradiction, hash)
    select id, seq, _store_acceptances.at, 'acknowledged', 'accepted', attempts, actor, 'acknowledged', 'provider',
           status, receipt, false, hash
    from stored;
end $$;

-- What a worker needs to send. A payload over `up_to` bytes is left for when its attempt is claimed.
create function sendproof._messages(ids uuid[], up_to integer)
returns table (id uuid, destination text, headers jsonb, payload bytea)
language plpgsql set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
begin
    return query
    select o.id, o.destination, o.headers,
           case when coalesce(octet_length(o.payload), octet_length(o.payload_bytes)) <= up_to
                then coalesce(o.payload_bytes, convert_to(o.payload, 'UTF8')) end
    from sendproof.outbox o
    where o.id = any (ids);
end $$;
