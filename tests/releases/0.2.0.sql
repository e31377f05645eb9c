-- Written by ./dev dump-release.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA sendproof;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE sendproof.progress (
    id uuid NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    since timestamp with time zone NOT NULL,
    due_at timestamp with time zone,
    expires_at timestamp with time zone,
    first_attempt_at timestamp with time zone,
    started_at timestamp with time zone,
    endpoint bigint,
    deadline_at timestamp with time zone,
    lookup_at timestamp with time zone,
    replay_at timestamp with time zone,
    claim bigint,
    "position" bigint,
    seq integer DEFAULT 1 NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    spent integer DEFAULT 0 NOT NULL,
    max_attempts integer,
    times_unresolved integer DEFAULT 0 NOT NULL,
    http_status integer,
    early_refusal boolean DEFAULT false NOT NULL,
    replay_ordered boolean DEFAULT false NOT NULL,
    restored boolean DEFAULT false NOT NULL,
    repeat_cleared boolean DEFAULT false NOT NULL,
    route text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    doubts integer[],
    ordering_key text COLLATE pg_catalog."C",
    line text COLLATE pg_catalog."C",
    approval text,
    receipt text,
    route_version text,
    dispute text,
    hash bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='10000');
CREATE FUNCTION sendproof._accept(p sendproof.progress, status text, evidence text, attempt integer, receipt text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    was     text := p.state;
    against boolean := p.state in ('pending', 'queued', 'held', 'failed', 'cancelled');
begin
    if was in ('confirmed', 'undelivered') and status not in ('acknowledged', was) then
        p.dispute := status;
        perform sendproof._step(p, was, 'operator', evidence, attempt, status, receipt, true);
        return 'contradiction';
    end if;
    if was in ('confirmed', 'undelivered') or was = status then
        if p.receipt is not null or receipt is null then
            return 'unchanged';
        end if;
    else
        if was = 'attempted' then
            p.doubts := p.doubts || p.attempts;
        end if;
        p.state := status;
        p.reason := 'evidence';
        p.early_refusal := false;
        p.lookup_at := (select clock_timestamp() from sendproof.routes
                        where name = p.route and status = 'acknowledged' and rules #> '{lookup,confirm}' = 'true');
    end if;
    p.receipt := coalesce(p.receipt, receipt);
    perform sendproof._step(p, was, 'operator', evidence, attempt, status, receipt, against);
    return case when against then 'contradiction' else 'recorded' end;
end $$;
CREATE FUNCTION sendproof._actor() RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select coalesce(nullif(left(current_setting('sendproof.actor', true), 200), '') || ' via ', '') || session_user
$$;
CREATE FUNCTION sendproof._admit() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
declare
    bytes   bytea := coalesce(new.payload_bytes, convert_to(new.payload, 'UTF8'));
    micros  bigint;
    problem text := case
        when coalesce(octet_length(new.route), 0) not between 1 and 100 then 'route is required, and at most 100 bytes'
        when bytes is null then 'payload is required'
        when new.payload is not null and new.payload_bytes is not null then 'give payload or payload_bytes, not both'
        when octet_length(bytes) > 1048576
            then 'the payload is ' || octet_length(bytes) || ' bytes, over the limit of 1 MiB (1048576)'
        when new.key = '' then 'key is empty: give the event''s identity, or null for none'
        when octet_length(new.key) > 1024 then 'key is over the limit of 1024 bytes'
        when octet_length(new.scope) not between 1 and 512 then 'scope must be 1 to 512 bytes'
        when coalesce(new.scope, new.route) = 'sendproof.notify' and new.prepared is null
            then 'the scope sendproof.notify is reserved'
        when octet_length(new.destination) > 1024 then 'destination is over the limit of 1024 bytes'
        when octet_length(new.ordering_key) not between 1 and 1024 then 'ordering_key must be 1 to 1024 bytes'
        when octet_length(new.sender) > 512 then 'sender is over the limit of 512 bytes'
        when octet_length(new.sender_evidence) > 4096 then 'sender_evidence is over the limit of 4096 bytes'
        when new.priority not between 0 and 9 then 'priority must be from 0 (first) to 9'
        when octet_length(new.tenant) not between 1 and 512 then 'tenant must be 1 to 512 bytes'
        when octet_length(new.operation) not between 1 and 100 then 'operation must be 1 to 100 bytes'
    end;
begin
    if num_nonnulls(new.not_before, new.expires_at, new.max_attempts, new.approval, new.headers) > 0 then
        new.headers := nullif(new.headers, 'null');
        problem := coalesce(problem, sendproof._check_policy(new.not_before, new.expires_at, new.max_attempts, new.approval), case
            when octet_length(new.headers::text) > 8192 then 'headers are over the limit of 8192 bytes'
            when jsonb_typeof(new.headers) <> 'object' or new.headers @? 'strict $.* ? (@.type() != "string")'
                then 'headers must be a JSON object of strings'
        end);
    end if;
    if new.after is not null and not exists (select from sendproof.outbox o where o.id = new.after) then
        problem := coalesce(problem, format('after names no intent: there is none with the id %s', new.after));
    end if;
    if problem is not null then
        perform sendproof._refuse('22023', problem);
    end if;
    new.created_at := clock_timestamp();
    new.created_by := sendproof._actor();
    new.scope := coalesce(new.scope, new.route);
    micros := sendproof._micros(new.created_at);
    new.id := sendproof._new_id(micros);
    new.fingerprint := sendproof._content_fingerprint(coalesce((select salt from sendproof.installation), sendproof._salt()),
                                                      new.route, new.destination, new.operation, bytes);
    return new;
end $_$;
CREATE FUNCTION sendproof._adopt(lossless_failover boolean) RETURNS boolean
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select sendproof._refuse_old_release();
    select sendproof._adopt_v010(lossless_failover);
$$;
CREATE FUNCTION sendproof._adopt_lineage(lossless_failover boolean) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    was sendproof.installation;
begin
    perform sendproof._install();
    select * into was from sendproof.installation for no key update;
    if was.lineage = sendproof._lineage() then
        return null;
    end if;
    perform sendproof._require_handover();
    update sendproof.installation set lineage = sendproof._lineage(), lossless_once = false;
    if was.lineage <> '' and (lossless_failover or was.lossless_once) then
        return false;
    end if;
    -- Positions will be used again, so no cursor from before may pass.
    update sendproof.feed_bounds set epoch = default;
    return true;
end $$;
CREATE FUNCTION sendproof._adopt_v010(lossless_failover boolean) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    was sendproof.installation;
begin
    select * into was from sendproof.installation for no key update;
    if was.lineage = sendproof._lineage() then
        return null;
    end if;
    update sendproof.installation set lineage = sendproof._lineage(), lossless_once = false;
    return was.lineage = '' or not (lossless_failover or was.lossless_once);
end $$;
CREATE FUNCTION sendproof._announce(lossless boolean) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    update sendproof.installation set lossless_once = lossless, lineage = case when lossless then lineage else '' end
$$;
CREATE FUNCTION sendproof._append(intent_id uuid[], seq integer[], at timestamp with time zone[], state text[], reason text[], attempt integer[], verdict text[], source text[], evidence text[], http_status integer[], receipt text[], route_version text[], contradiction boolean[], hash bytea[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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
CREATE FUNCTION sendproof._approve_intent(intent uuid, until timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    p   sendproof.progress;
    was text;
begin
    perform sendproof._check_expiry(until);
    p := sendproof._lock_in(intent, '{pending,queued,held,unresolved}');
    if p.id is null then
        return false;
    end if;
    was := p.state;
    p.approval := 'intent:' || intent;
    insert into sendproof.approvals (approval, route, destination, fingerprint, expires_at, approved_by, approved_at, used_by)
    select p.approval, route, destination, fingerprint, until, sendproof._actor(), clock_timestamp(), id
    from sendproof.outbox where id = intent
    on conflict (approval) do update
    set expires_at = excluded.expires_at, approved_by = excluded.approved_by, approved_at = excluded.approved_at;
    if was = 'held' and p.reason in ('approval_required', 'approval_expired') then
        p.state := 'pending';
        p.reason := 'approved';
        p.due_at := case when p.position is null or p.position < 0 then greatest(clock_timestamp(), p.since) end;
    end if;
    perform sendproof._step(p, was, 'approver',
                            'approved until ' || to_char(until at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'));
    return true;
end $$;
CREATE FUNCTION sendproof._as_text(payload anyelement) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select case when num_nulls(payload) = 0 then concat(payload) end
$$;
CREATE FUNCTION sendproof._begin(actor text, route text DEFAULT NULL::text, alone boolean DEFAULT false, OUT now timestamp with time zone, OUT owner text, OUT same_lineage boolean, OUT paused boolean, OUT has_gates boolean) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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
CREATE FUNCTION sendproof._cancel_v010(intent uuid) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    p   sendproof.progress := sendproof._lock_in(intent, '{pending,queued,held}');
    was text := p.state;
begin
    if p.id is null or sendproof._is_restore_pending() then
        return false;
    end if;
    p.state := 'cancelled';
    p.reason := 'requested';
    perform sendproof._step(p, was, 'host');
    return true;
end $$;
CREATE TABLE sendproof.gates (
    route text NOT NULL COLLATE pg_catalog."C",
    line text NOT NULL COLLATE pg_catalog."C",
    rate_at timestamp with time zone,
    quiet_until timestamp with time zone,
    failures integer NOT NULL,
    trips integer NOT NULL,
    probe_at timestamp with time zone,
    probe uuid,
    release_at timestamp with time zone,
    room integer NOT NULL,
    released_up_to uuid,
    updated_at timestamp with time zone NOT NULL
)
WITH (fillfactor='50', autovacuum_vacuum_scale_factor='0.02');
CREATE FUNCTION sendproof._cause(gate sendproof.gates) RETURNS text
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select case
        when gate.quiet_until > now() then 'retry_after'
        when gate.probe_at is not null then 'breaker'
        -- A rate that is not used up has half a second of turns saved.
        when gate.line = 'route' then case when gate.rate_at > now() - interval '400 ms' then 'rate' end
        when gate.release_at is null then null
        when gate.line = 'cap' then 'max_unresolved'
        when gate.failures > 0 and gate.release_at > now() + interval '1 s' then 'breaker'
        when gate.rate_at > now() - interval '1 s' then 'destination_rate'
        else 'slow_destination'
    end
$$;
CREATE FUNCTION sendproof._check_expiry(expires_at timestamp with time zone) RETURNS void
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select sendproof._refuse('22023', 'an approval needs an expires_at between the years 1970 and 9999')
    where expires_at is null or expires_at not between '1970-01-01Z' and '9999-01-01Z'
$$;
CREATE FUNCTION sendproof._check_policy(not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, approval text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select case
        when not_before >= '9999-01-01Z' then 'not_before must be before the year 9999'
        when expires_at < '1970-01-01Z' or expires_at >= '9999-01-01Z' and isfinite(expires_at)
            then 'expires_at must be between the years 1970 and 9999'
        when max_attempts < 1 then 'max_attempts must be at least 1'
        when octet_length(approval) not between 1 and 512 then 'approval must be 1 to 512 bytes'
    end
$$;
CREATE FUNCTION sendproof._chores(alive interval, judge_routes boolean, most integer) RETURNS TABLE(id uuid, chore text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    at     timestamptz := clock_timestamp();
    served text[] := array(select unnest(routes) from sendproof.processes where seen_at > at - alive);
begin
    -- A claim is forgotten once none of its attempts is under way.
    delete from sendproof.claims
    where ctid = any (array(
        select c.ctid from sendproof.claims c
        where c.lapses_at <= at
          and not exists (select from sendproof._records r where r.id = any (c.ids) and r.state = 'attempted' and r.claim = c.claim)
        limit most for update skip locked));
    return query
    (select s.id, 'expire' from sendproof.open_intents s
     where s.expires_at <= at and s.state in ('pending', 'held') order by s.expires_at limit most)
    union all
    (select r.id, 'lapse'
     from sendproof.claims c,
          lateral (select l.id from sendproof._records l
                   where l.id = any (c.ids) and l.state = 'attempted' and l.claim = c.claim offset 0) r
     where c.lapses_at <= at limit most)
    union all
    (select old.id, 'time_out'
     from sendproof.routes r, unnest('{false,true}'::boolean[]) flag (is_restored),
          lateral (select d.id from sendproof.details d
                   where d.route = r.name and d.is_restored = flag.is_restored
                     and d.unresolved_at <= at - make_interval(secs => (r.rules #>> '{abandon_after,secs}')::float8)
                   limit most) old
     where r.rules #>> '{abandon_after,secs}' is not null limit most)
    union all
    (select found.id, 'recheck'
     from (select distinct unnest(served)) r (route),
          lateral (select s.id from sendproof.open_intents s
                   where s.route = r.route collate "C" and s.wait_key = 'held/route' order by s.wait_rank limit most) found
     limit most)
    union all
    -- The keys of pending intents all sort after those of the held, so a backlog that is held is not read again.
    (select lost.id, 'strand'
     from unnest(case when judge_routes then sendproof._open_routes() end) r (route),
          lateral (select s.id from sendproof.open_intents s
                   where s.route = r.route collate "C" and s.wait_key >= 'ready/' and s.state = 'pending' limit most) lost
     where r.route <> all (served) limit most);
end $$;
CREATE FUNCTION sendproof._content_fingerprint(salt bytea, route text, destination text, operation text, payload bytea) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select sha256(salt || convert_to(array_to_json(case when operation is null then array[route, destination]
                                                        else array[route, destination, operation] end)::text, 'UTF8') || payload)
$$;
CREATE TABLE sendproof.outbox (
    id uuid NOT NULL,
    created_at timestamp with time zone NOT NULL,
    not_before timestamp with time zone,
    expires_at timestamp with time zone,
    max_attempts integer,
    route text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    destination text,
    ordering_key text,
    sender text,
    sender_evidence text,
    approval text,
    created_by text NOT NULL,
    fingerprint bytea NOT NULL,
    headers jsonb,
    payload text,
    payload_bytes bytea,
    prepared boolean,
    priority integer,
    tenant text COLLATE pg_catalog."C",
    operation text,
    after uuid,
    seed bytea,
    is_erased boolean
);
CREATE FUNCTION sendproof._seed(o sendproof.outbox) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select coalesce(o.seed, sendproof._link(o.fingerprint, array[
        o.id::text, sendproof._micros(o.created_at)::text, o.created_by, o.route, o.scope, o.key, o.destination, o.sender,
        o.sender_evidence]))
$$;
CREATE TABLE sendproof.closed_intents (
    id uuid NOT NULL,
    closed_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    claimed_at timestamp with time zone,
    endpoint bigint,
    seq integer NOT NULL,
    attempts integer NOT NULL,
    http_status integer,
    receipt text,
    route text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    hash bytea NOT NULL,
    route_version text,
    claimed_by text,
    permit text,
    CONSTRAINT is_closed CHECK ((state = ANY ('{acknowledged,confirmed,undelivered,failed,cancelled,abandoned}'::text[]))),
    CONSTRAINT usual_history_is_whole CHECK (((claimed_by IS NULL) OR ((state = 'acknowledged'::text) AND (seq = 3) AND (attempts = 1))))
);
CREATE TABLE sendproof.dependents (
    id uuid NOT NULL,
    prerequisite uuid NOT NULL,
    route text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE sendproof.details (
    id uuid NOT NULL,
    route text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    due_at timestamp with time zone,
    expires_at timestamp with time zone,
    max_attempts integer,
    approval text,
    spent integer NOT NULL,
    times_unresolved integer NOT NULL,
    first_attempt_at timestamp with time zone,
    http_status integer,
    claim bigint,
    deadline_at timestamp with time zone,
    endpoint bigint,
    unrefused integer[],
    unrefused_since timestamp with time zone,
    unrefused_until timestamp with time zone,
    unresolved_at timestamp with time zone,
    replay_at timestamp with time zone,
    lookup_at timestamp with time zone,
    is_ordered_replay boolean NOT NULL,
    is_refused_early boolean NOT NULL,
    is_restored boolean NOT NULL,
    was_restored boolean NOT NULL,
    dispute text,
    CONSTRAINT doubt_is_sticky CHECK (((unrefused IS NULL) OR (state <> ALL ('{pending,held,failed,cancelled}'::text[])))),
    CONSTRAINT doubt_names_its_attempts CHECK (((state <> ALL ('{attempted,unresolved,abandoned}'::text[])) OR (COALESCE(cardinality(unrefused), 0) > 0))),
    CONSTRAINT only_an_attempt_has_a_deadline CHECK (((state = 'attempted'::text) = (deadline_at IS NOT NULL))),
    CONSTRAINT only_doubt_has_an_age CHECK (((state = 'unresolved'::text) = (unresolved_at IS NOT NULL))),
    CONSTRAINT only_doubt_is_replayed CHECK (((replay_at IS NULL) OR (state = 'unresolved'::text))),
    CONSTRAINT only_what_waits_is_due CHECK (((state = ANY ('{pending,held}'::text[])) = (due_at IS NOT NULL)))
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE sendproof.open_intents (
    id uuid NOT NULL,
    wait_rank bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    route text NOT NULL COLLATE pg_catalog."C",
    wait_key text NOT NULL COLLATE pg_catalog."C",
    updated_at timestamp with time zone NOT NULL,
    seq integer NOT NULL,
    attempts integer NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    hash bytea,
    route_version text,
    claimed_by text,
    permit text,
    claim bigint,
    deadline_at timestamp with time zone,
    endpoint bigint,
    expires_at timestamp with time zone,
    ordering_key text COLLATE pg_catalog."C",
    place bigint,
    repeat_cleared boolean,
    repeat_group uuid
)
WITH (fillfactor='38', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='10000');
CREATE VIEW sendproof._records AS
 SELECT s.id,
    s.route,
    s.state,
    s.reason,
    s.seq,
    COALESCE(s.hash, sendproof._seed(o.*)) AS hash,
    s.updated_at,
    COALESCE(s.since, o.created_at) AS since,
    s.wait_key,
    s.wait_rank,
    COALESCE(o.priority, 5) AS priority,
    o.tenant,
    o.ordering_key,
    s.place,
    ((o.payload IS NOT NULL) OR (o.payload_bytes IS NOT NULL)) AS has_payload,
    COALESCE(s.repeat_cleared, false) AS repeat_cleared,
    s.repeat_group,
    s.attempts,
    s.route_version,
    s.receipt,
        CASE
            WHEN (d.id IS NULL) THEN NULLIF(o.expires_at, 'infinity'::timestamp with time zone)
            ELSE d.expires_at
        END AS expires_at,
        CASE
            WHEN (d.id IS NULL) THEN o.max_attempts
            ELSE d.max_attempts
        END AS max_attempts,
        CASE
            WHEN (d.id IS NULL) THEN o.approval
            ELSE d.approval
        END AS approval,
    COALESCE(d.due_at,
        CASE
            WHEN (s.seq = 1) THEN s.since
            ELSE NULL::timestamp with time zone
        END) AS due_at,
    COALESCE(d.spent, s.attempts) AS spent,
    COALESCE(d.times_unresolved, 0) AS times_unresolved,
    COALESCE(d.first_attempt_at, s.claimed_at) AS first_attempt_at,
    COALESCE(d.http_status, s.http_status) AS http_status,
    COALESCE(d.claim, s.claim) AS claim,
    COALESCE(d.deadline_at, s.deadline_at) AS deadline_at,
    COALESCE(d.endpoint, s.endpoint) AS endpoint,
    COALESCE(d.unrefused,
        CASE
            WHEN (s.claimed_by IS NOT NULL) THEN ARRAY[1]
            ELSE NULL::integer[]
        END) AS unrefused,
    COALESCE(d.unrefused_since, s.claimed_at) AS unrefused_since,
    COALESCE(d.unrefused_until, s.claimed_until) AS unrefused_until,
    d.unresolved_at,
    d.replay_at,
    d.lookup_at,
    COALESCE(d.is_ordered_replay, false) AS is_ordered_replay,
    COALESCE(d.is_refused_early, false) AS is_refused_early,
    COALESCE(d.is_restored, false) AS is_restored,
    COALESCE(d.was_restored, false) AS was_restored,
    d.dispute,
        CASE
            WHEN (o.after IS NOT NULL) THEN ( SELECT w.prerequisite
               FROM sendproof.dependents w
              WHERE (w.id = s.id))
            ELSE NULL::uuid
        END AS prerequisite,
    COALESCE(o.is_erased, false) AS is_erased
   FROM ((( SELECT open_intents.id,
            open_intents.route,
            open_intents.state,
            open_intents.reason,
            open_intents.seq,
            open_intents.hash,
            open_intents.updated_at,
            open_intents.since,
            open_intents.wait_key,
            open_intents.wait_rank,
            open_intents.place,
            open_intents.repeat_cleared,
            open_intents.repeat_group,
            open_intents.attempts,
            open_intents.route_version,
            NULL::text AS receipt,
            NULL::integer AS http_status,
            open_intents.claimed_by,
                CASE
                    WHEN (open_intents.claimed_by IS NOT NULL) THEN open_intents.updated_at
                    ELSE NULL::timestamp with time zone
                END AS claimed_at,
            open_intents.deadline_at AS claimed_until,
            open_intents.claim,
            open_intents.deadline_at,
            open_intents.endpoint
           FROM sendproof.open_intents
        UNION ALL
         SELECT closed_intents.id,
            closed_intents.route,
            closed_intents.state,
            closed_intents.reason,
            closed_intents.seq,
            closed_intents.hash,
            closed_intents.updated_at,
            NULL::timestamp with time zone,
            NULL::text,
            NULL::bigint,
            NULL::bigint,
            NULL::boolean,
            NULL::uuid,
            closed_intents.attempts,
            closed_intents.route_version,
            closed_intents.receipt,
            closed_intents.http_status,
            closed_intents.claimed_by,
            closed_intents.claimed_at,
                CASE
                    WHEN (closed_intents.claimed_by IS NOT NULL) THEN closed_intents.closed_at
                    ELSE NULL::timestamp with time zone
                END AS "case",
            NULL::bigint,
            NULL::timestamp with time zone,
            closed_intents.endpoint
           FROM sendproof.closed_intents) s
     JOIN sendproof.outbox o ON ((o.id = s.id)))
     LEFT JOIN sendproof.details d ON ((d.id = s.id)));
CREATE FUNCTION sendproof._contradict(r sendproof._records, source text, evidence text, attempt integer, status text, receipt text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    if source = 'witness' and r.dispute = status then
        return 'unchanged';
    end if;
    r.dispute := status;
    perform sendproof._write_step(r, source, evidence, attempt, status, receipt, true);
    return 'contradiction';
end $$;
CREATE FUNCTION sendproof._dispatch(of_route text, window_size integer, republish_after interval, may_stream boolean, INOUT pending_floor timestamp with time zone, INOUT queued_floor timestamp with time zone, OUT ids uuid[], OUT republished integer, OUT busy boolean, OUT window_full boolean, OUT release_in double precision) RETURNS record
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select sendproof._refuse_old_release();
    select * from sendproof._dispatch_v010(of_route, window_size, republish_after, may_stream, pending_floor, queued_floor);
$$;
CREATE FUNCTION sendproof._dispatch_v010(of_route text, window_size integer, republish_after interval, may_stream boolean, INOUT pending_floor timestamp with time zone, INOUT queued_floor timestamp with time zone, OUT ids uuid[], OUT republished integer, OUT busy boolean, OUT window_full boolean, OUT release_in double precision) RETURNS record
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
declare
    at          timestamptz := clock_timestamp();
    seen        record;
    room        integer;
    picked      uuid[];
    tids        tid[];
    last_due    timestamptz;
    dues        timestamptz[];
    streamed_to timestamptz;
    ahead       integer;
begin
    ids := '{}';
    republished := 0;
    window_full := false;
    busy := false;
    if not pg_try_advisory_xact_lock(1936748080, hashtext(of_route)) then
        return;
    end if;
    -- One statement, since on most polls it finds that there is nothing to do.
    select r.paused_at is not null as paused, (r.rules ->> 'window')::integer as window_size,
           exists (select from sendproof.wakeups where route = of_route) as has_wakeups,
           exists (select from sendproof.streams where route = of_route) as has_stream,
           (select min(release_at) from sendproof.gates where route = of_route and release_at is not null) as release_at,
           exists (select from sendproof.progress
                   where route = of_route and state = 'unresolved' and due_at <= at) as has_replays,
           queued.count, coalesce(queued.first_due, at) as first_due
    into seen
    from (select count(*), min(due_at) as first_due from sendproof.progress
          where route = of_route and state = 'queued' and due_at >= coalesce(queued_floor, '-infinity')) queued
    left join sendproof.routes r on r.name = of_route;
    if seen.paused then
        return;
    end if;
    window_size := least(window_size, seen.window_size);
    room := window_size - seen.count;
    queued_floor := seen.first_due;
    if seen.has_stream then
        select * into pending_floor, streamed_to, ahead from sendproof._follow_stream(of_route, at, pending_floor);
        room := room - ahead;
    end if;
    if seen.has_wakeups then
        busy := sendproof._wake(of_route);
        at := clock_timestamp();
    end if;
    if seen.count > 0 and seen.first_due < at then
        with overdue as (
            update sendproof.progress set due_at = clock_timestamp() + republish_after
            where id = any (array(select id from sendproof.progress
                                  where route = of_route and state = 'queued' and due_at between queued_floor and at
                                  order by due_at limit window_size for no key update skip locked))
            returning id
        )
        select coalesce(array_agg(id), '{}'), count(*) into ids, republished from overdue;
    end if;
    if seen.release_at <= at then
        picked := sendproof._release(of_route, at, room + window_size, at + republish_after);
        room := room - cardinality(picked);
        ids := ids || picked;
    else
        release_in := extract(epoch from seen.release_at - at);
    end if;
    if seen.has_replays then
        picked := array(select id from sendproof.progress where route = of_route and state = 'unresolved' and due_at <= at
                        order by due_at limit window_size / 4 for no key update skip locked);
        update sendproof.progress set due_at = at + republish_after where id = any (picked);
        ids := ids || picked;
    end if;
    -- Waiting for a quarter of the window keeps batches large under load.
    window_full := room < window_size / 4;
    if window_full then
        return;
    end if;
    last_due := coalesce(streamed_to + interval '1 us', pending_floor, '-infinity');
    if may_stream then
        select array_agg(id), array_agg(due_at) into picked, dues
        from (select id, due_at from sendproof.progress
              where route = of_route and state = 'pending' and due_at between last_due and at
              order by due_at limit room) due;
        -- Only a backlog is streamed, and never a part of the intents that are due at one moment.
        if cardinality(picked) = room and array_position(dues, dues[room]) > room / 2 + 1 then
            room := array_position(dues, dues[room]) - 1;
            insert into sendproof.streams values (of_route, dues[room], null, at)
            on conflict (route) do update set up_to = excluded.up_to;
            ids := ids || picked[:room];
            pending_floor := coalesce(pending_floor, dues[1]);
            window_full := true;
            return;
        end if;
    end if;
    select array_agg(id), array_agg(ctid), max(due_at) into picked, tids, last_due
    from (select id, ctid, due_at from sendproof.progress
          where route = of_route and state = 'pending' and due_at between last_due and at
          order by due_at limit room for no key update skip locked) due;
    if picked is not null then
        update sendproof.progress set state = 'queued', due_at = at + republish_after where ctid = any (tids);
        ids := ids || picked;
    end if;
    window_full := coalesce(cardinality(picked) = room, false);
    -- Once caught up it trails the clock, so that hosts' ordinary transactions are seen at once.
    pending_floor := case when streamed_to is not null then pending_floor when window_full then last_due
                          else greatest(pending_floor, at - interval '250 ms') end;
end $$;
CREATE FUNCTION sendproof._enter(r sendproof._records, state text, reason text) RETURNS sendproof._records
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    r.state := state;
    r.reason := reason;
    r.due_at := case when state = 'pending' then coalesce(r.due_at, greatest(clock_timestamp(), r.since)) end;
    r.wait_key := 'wait/time';
    r.wait_rank := sendproof._micros(clock_timestamp());
    r.deadline_at := null;
    r.unresolved_at := null;
    r.replay_at := null;
    r.lookup_at := null;
    r.is_ordered_replay := false;
    r.is_refused_early := false;
    if state in ('pending', 'failed', 'cancelled') then
        r.unrefused := null;
        r.unrefused_since := null;
        r.unrefused_until := null;
        r.claim := null;
        r.endpoint := null;
        r.is_restored := false;
    end if;
    return r;
end $$;
CREATE FUNCTION sendproof._erase_old_payloads(after interval, most integer) RETURNS integer
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    before  timestamptz := clock_timestamp() - after;
    batches tid[] := sendproof._first_closings(before, true, most);
    due     uuid[] := array(select unnest(ids) from sendproof.closings where ctid = any (batches));
    erased  uuid[];
    busy    uuid[];
begin
    -- Only a failed intent can be reopened meanwhile, so only those are locked.
    select coalesce(array_agg(id) filter (where is_free), '{}'), array_agg(id) filter (where is_free is null)
    into erased, busy
    from (select c.id, case when c.state <> 'failed' then true
                            else (select true from sendproof.closed_intents l where l.id = c.id for update skip locked) end
          from sendproof.closed_intents c where c.id = any (due) and c.closed_at <= before offset 0) closed (id, is_free);
    update sendproof.outbox set payload = null, payload_bytes = null, headers = null
    where id = any (erased) and num_nonnulls(payload, payload_bytes, headers) > 0;
    delete from sendproof.excerpts where intent_id = any (erased);
    delete from sendproof.replies where intent_id = any (erased);
    update sendproof.closings set is_erased = true where ctid = any (batches);
    perform sendproof._look_again(busy);
    return cardinality(due);
end $$;
CREATE FUNCTION sendproof._erase_payloads(after interval, most integer) RETURNS integer
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
declare
    before timestamptz := clock_timestamp() - after;
    ids    uuid[] := array(
        select old.id
        from unnest(sendproof._routes()) r (route),
             unnest('{acknowledged,confirmed,undelivered,failed,cancelled,abandoned}'::text[]) s (state),
             lateral (select p.id from sendproof.progress p
                      where p.route = r.route collate "C" and p.state = s.state collate "C" and p.due_at <= before
                      order by p.due_at limit most for no key update skip locked) old
        limit most);
begin
    update sendproof.progress set due_at = null where id = any (ids);
    update sendproof.outbox set payload = null, payload_bytes = null, headers = null where id = any (ids);
    delete from sendproof.excerpts where intent_id = any (ids);
    return cardinality(ids);
end $$;
CREATE FUNCTION sendproof._facts(ids uuid[], repeats_within interval) RETURNS TABLE(id uuid, has_key boolean, sender text, has_sender_evidence boolean, destination text, fingerprint bytea, created_at timestamp with time zone, approval_fits boolean, approval_expires_at timestamp with time zone, approved_by text, approved_at timestamp with time zone, used_by uuid, first_id uuid, first_state text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
begin
    return query
    select o.id, o.key is not null, nullif(o.sender, ''), coalesce(o.sender_evidence <> '', false), o.destination,
           o.fingerprint, o.created_at,
           a.route = o.route collate "C" and a.destination is not distinct from o.destination
               and coalesce(a.fingerprint = o.fingerprint, true),
           a.expires_at, a.approved_by, a.approved_at, a.used_by, first.id, first.state::text
    from sendproof.outbox o
    left join lateral (select * from sendproof.approvals a
                       where a.approval = (select p.approval from sendproof.progress p where p.id = o.id) collate "C"
                       offset 0) a on true
    left join lateral (select p.id, p.state
                       from sendproof.firsts f,
                            lateral (select * from sendproof.progress p where p.id = f.intent_id offset 0) p
                       where repeats_within is not null and f.fingerprint = o.fingerprint and f.intent_id <> o.id
                         and f.created_at between o.created_at - repeats_within and o.created_at + repeats_within
                         and p.repeat_cleared and p.state not in ('failed', 'cancelled')
                       order by sendproof._is_open(p.state), p.id limit 1) first on true
    where o.id = any (ids);
end $$;
CREATE FUNCTION sendproof._feed_end() RETURNS text
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return concat((select epoch from sendproof.feed_bounds), '.',
                  (select position from sendproof.feed where position is not null order by position desc limit 1));
end $$;
CREATE FUNCTION sendproof._fingerprint(salt bytea, route text, destination text, payload bytea) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select sha256(salt || convert_to(array_to_json(array[route, destination])::text, 'UTF8') || payload)
$$;
CREATE FUNCTION sendproof._first_closings(before timestamp with time zone, only_unerased boolean, most integer) RETURNS tid[]
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    closing    record;
    found_rows tid[] := '{}';
    oldest     refcursor;
begin
    if only_unerased then
        open oldest for select ctid, cardinality(ids) as size from sendproof.closings
                        where not is_erased and at <= before order by at for update skip locked;
    else
        open oldest for select ctid, cardinality(ids) as size from sendproof.closings
                        where at <= before order by at for update skip locked;
    end if;
    while most > 0 loop
        fetch oldest into closing;
        exit when not found;
        found_rows := found_rows || closing.ctid;
        most := most - closing.size;
    end loop;
    close oldest;
    return found_rows;
end $$;
CREATE FUNCTION sendproof._follow_stream(of_route text, at timestamp with time zone, INOUT pending_floor timestamp with time zone, OUT up_to timestamp with time zone, OUT ahead integer) RETURNS record
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    stream    sendproof.streams;
    first_due timestamptz;
begin
    select * into stream from sendproof.streams where route = of_route;
    select count(*), min(due_at) into ahead, first_due from sendproof.progress
    where route = of_route and state = 'pending' and due_at between coalesce(pending_floor, '-infinity') and stream.up_to;
    pending_floor := coalesce(first_due, stream.up_to);
    if ahead = 0 or first_due = stream.oldest and stream.moved_at < at - interval '500 ms' then
        delete from sendproof.streams where route = of_route;
        ahead := 0;
        return;
    end if;
    up_to := stream.up_to;
    if first_due is distinct from stream.oldest then
        update sendproof.streams set oldest = first_due, moved_at = at where route = of_route;
    end if;
end $$;
CREATE FUNCTION sendproof._follow_up(ids uuid[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
begin
    with moved as materialized (
        select p.* from unnest(ids) i (id), lateral (select * from sendproof.progress where id = i.id offset 0) p
    ), woken as (
        insert into sendproof.wakeups (route, ordering_key, first_id)
        select route, ordering_key, null::uuid from moved
        where ordering_key is not null and (position is null or position > 0)
        union all
        select route, null, id from moved
        where repeat_cleared and (state = 'unresolved' or not sendproof._is_open(state))
    )
    insert into sendproof.outbox (prepared, route, scope, key, sender, payload)
    select false, r.rules #>> '{notify,route}', 'sendproof.notify', m.id || ':' || m.seq, 'sendproof',
           json_build_object('id', m.id, 'scope', o.scope, 'key', o.key, 'state', m.state, 'reason', m.reason,
                             'receipt', m.receipt, 'route', m.route, 'seq', m.seq)::text
    from moved m
    join sendproof.routes r on r.name = m.route and r.rules #> '{notify,on}' ? m.state,
    lateral (select scope, key from sendproof.outbox where id = m.id offset 0) o
    -- A notification sets off no other, whatever the routes say, so none can loop.
    where o.scope <> 'sendproof.notify'
    on conflict do nothing;
end $$;
CREATE FUNCTION sendproof._forget_gate(of_route text, destination text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    gate text collate "C" := 'wait/to/' || destination;
begin
    delete from sendproof.gates where route = of_route and line = 'to:' || destination;
    if exists (select from sendproof.route_gates where route = of_route and wait_key = gate) then
        perform pg_advisory_xact_lock(1936748081, hashtext(of_route));
        delete from sendproof.route_gates
        where route = of_route and wait_key = gate
          and not exists (select from sendproof.open_intents s where s.route = of_route and s.wait_key = gate);
    end if;
end $$;
CREATE FUNCTION sendproof._forward_approve(approval text, route text, destination text, expires_at timestamp with time zone, payload anycompatible DEFAULT NULL::text) RETURNS void
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    select sendproof.approve($1, $2, $3, $4, $5)
$_$;
CREATE FUNCTION sendproof._forward_cancel(id uuid) RETURNS boolean
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    select sendproof.cancel($1)
$_$;
CREATE FUNCTION sendproof._forward_resolve(id uuid, status text, evidence text, attempt integer DEFAULT NULL::integer, receipt text DEFAULT NULL::text, OUT result text, OUT state text) RETURNS record
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    select * from sendproof.resolve($1, $2, $3, $4, $5)
$_$;
CREATE FUNCTION sendproof._forward_send(route text, payload anycompatible, destination text DEFAULT NULL::text, key text DEFAULT NULL::text, scope text DEFAULT NULL::text, on_conflict text DEFAULT 'error'::text, reopen_failed boolean DEFAULT false, headers jsonb DEFAULT NULL::jsonb, not_before timestamp with time zone DEFAULT NULL::timestamp with time zone, expires_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, ordering_key text DEFAULT NULL::text, sender text DEFAULT NULL::text, sender_evidence text DEFAULT NULL::text, approval text DEFAULT NULL::text, OUT id uuid, OUT result text, OUT state text) RETURNS record
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    select * from sendproof.send($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
$_$;
CREATE FUNCTION sendproof._give_positions(most integer) RETURNS integer
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    has_dependents boolean;
    batch          record;
    numbered       integer := 0;
begin
    -- A later step of an intent has a higher number, since it was written after the earlier one had committed.
    for batch in
        select ctid, at, number, ids from sendproof.feed where position is null order by number limit most for update skip locked
    loop
        update sendproof.feed set position = nextval('sendproof.feed_positions') where ctid = batch.ctid;
        numbered := numbered + 1;
        has_dependents := coalesce(has_dependents, (select true from sendproof.dependents order by id limit 1), false);
        if has_dependents then
            insert into sendproof.wakeups (route, prerequisite)
            select distinct d.route, d.prerequisite from sendproof.dependents d
            where d.prerequisite = any (coalesce(batch.ids, (select c.ids from sendproof.closings c
                                                             where c.at = batch.at and c.number = batch.number)));
        end if;
    end loop;
    return numbered;
end $$;
CREATE FUNCTION sendproof._give_up_key(intent uuid) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    r sendproof._records;
begin
    -- The API names the intent that it has found to be its caller's own. The key may have passed on since.
    if nullif(current_setting('sendproof.replaceable', true), '')::uuid <> intent then
        return false;
    end if;
    -- Asked before the lock too, which would stay with the host's transaction.
    if exists (select from sendproof._all_records where id = intent and attempts > 0) then
        return false;
    end if;
    perform sendproof._require_no_restore_pending();
    r := sendproof._lock_intent(intent, null, '{pending,queued,held,failed,cancelled}');
    if r.id is null or r.attempts > 0 or r.was_restored then
        return false;
    end if;
    perform sendproof._seal(intent);
    update sendproof.outbox set key = null where id = intent and key is not null;
    if found then
        perform sendproof._write_step(case when sendproof._is_open(r.state) then sendproof._enter(r, 'cancelled', 'replaced') else r end,
                                      'host', 'its key has passed to another intent');
    end if;
    return true;
end $$;
CREATE FUNCTION sendproof._grant(role text, db_user text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
declare
    privilege text;
begin
    if not exists (select from pg_roles where rolname = db_user) then
        perform sendproof._refuse('42704', format('there is no database user %L', db_user), 'CREATE ROLE makes one.');
    end if;
    if db_user = (select pg_get_userbyid(nspowner) from pg_namespace where nspname = 'sendproof') then
        perform sendproof._refuse('22023', format('%L owns the schema, so no role can limit it', db_user));
    end if;
    if role is null then
        execute format('revoke all on all tables in schema sendproof from %1$I;
                        revoke all on all functions in schema sendproof from %1$I;
                        revoke all on schema sendproof from %1$I', db_user);
        delete from sendproof.grants g where g.db_user = _grant.db_user;
        return;
    end if;
    for privilege in select sendproof._privileges(role) loop
        execute format('grant %s to %I', privilege, db_user);
    end loop;
    insert into sendproof.grants values (db_user, role) on conflict do nothing;
end $_$;
CREATE FUNCTION sendproof._hand_over() RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    update sendproof.installation set is_handed_over = true where not is_handed_over;
    if not found then
        return false;
    end if;
    delete from sendproof.processes where failures is null;
    insert into sendproof.route_gates (route, wait_key, rate_at, quiet_until, failures, trips, opened_by, probe_at, updated_at)
    select route, regexp_replace('wait/' || line, '^wait/to:', 'wait/to/'), rate_at, quiet_until, failures, trips,
           case when probe_at is not null then 'failures' end, probe_at, updated_at
    from sendproof.gates where line <> 'cap';
    return true;
end $$;
CREATE FUNCTION sendproof._has_unnumbered_changes() RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return (select true from sendproof.feed where position is null order by position limit 1) is not null;
end $$;
CREATE FUNCTION sendproof._hear_acceptance(r sendproof._records, source text, evidence text, attempt integer, status text, receipt text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    is_final boolean := r.state in ('confirmed', 'undelivered');
    against  boolean := r.state in ('pending', 'held', 'failed', 'cancelled');
begin
    if is_final and status not in ('acknowledged', r.state) then
        return sendproof._contradict(r, source, evidence, attempt, status, receipt);
    end if;
    if is_final or r.state = status then
        if r.receipt is not null or receipt is null then
            return 'unchanged';
        end if;
    else
        if against then
            r.unrefused := array[r.attempts];
            r.unrefused_since := r.updated_at;
            r.unrefused_until := r.updated_at;
            r.is_restored := false;
        end if;
        r := sendproof._enter(r, status, 'evidence');
        r.lookup_at := (select clock_timestamp() from sendproof.routes
                        where name = r.route and status = 'acknowledged' and rules #> '{lookup,confirm}' = 'true');
    end if;
    r.receipt := coalesce(r.receipt, receipt);
    perform sendproof._write_step(r, source, evidence, attempt, status, receipt, against);
    return case when against then 'contradiction' else 'recorded' end;
end $$;
CREATE FUNCTION sendproof._hear_refusal(r sendproof._records, source text, evidence text, attempt integer, all_attempts boolean) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    is_accepted boolean := r.state in ('acknowledged', 'confirmed', 'undelivered');
    budget      integer;
begin
    if source = 'witness' and r.was_restored then
        perform sendproof._refuse('SP002', 'a restore may have forgotten attempts and their numbers, '
                                           'so only an operator or a lookup can refuse one');
    elsif source = 'witness' and attempt is null and r.attempts > 1 then
        perform sendproof._refuse('SP002', 'it has had more than one attempt, so a refusal must name its own');
    end if;
    if r.state = 'failed' and r.is_restored and attempt is null then
        r.is_restored := false;
    elsif is_accepted and (attempt is null or r.unrefused = array[attempt]) then
        return sendproof._contradict(r, source, evidence, attempt, 'not_accepted', null);
    elsif all_attempts and r.state = 'unresolved' then
        r.unrefused := '{}';
    elsif all_attempts and r.state = 'attempted' and cardinality(r.unrefused) > 1 then
        r.unrefused := array[r.attempts];
    elsif r.state = 'attempted' and coalesce(attempt, r.attempts) = r.attempts then
        if source = 'operator' then
            perform sendproof._refuse('SP002', format('attempt %s is still under way', r.attempts), 'Wait for its result.');
        elsif r.is_refused_early then
            return 'unchanged';
        end if;
        r.is_refused_early := true;
        attempt := r.attempts;
    else
        if attempt is null and r.state = 'unresolved' then
            if r.times_unresolved > 1 then
                perform sendproof._refuse('SP002', 'it has been unresolved more than once, so a refusal must name its attempt',
                                          format('In doubt: %s.', array_to_string(r.unrefused, ', ')));
            end if;
            attempt := r.unrefused[1];
        end if;
        if r.state = 'abandoned' or not coalesce(attempt = any (r.unrefused), false) then
            perform sendproof._refuse('SP002', format('the refusal is stale: it names no attempt in doubt, and the intent is %s',
                                                      r.state));
        end if;
        r.unrefused := array_remove(r.unrefused, attempt);
    end if;
    if r.unrefused = '{}' then
        budget := least(r.max_attempts,
                        coalesce((select (rules ->> 'max_attempts')::integer from sendproof.routes where name = r.route), 10));
        r := case when r.spent < budget then sendproof._enter(r, 'pending', 'not_accepted')
                  else sendproof._enter(r, 'failed', 'attempts_exhausted') end;
    end if;
    perform sendproof._write_step(r, source, evidence, attempt, 'not_accepted');
    return 'recorded';
end $$;
CREATE FUNCTION sendproof._install() RETURNS void
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    insert into sendproof.installation (salt, lineage)
    select uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()),
           case when exists (select from sendproof.outbox) then '' else sendproof._lineage() end
    on conflict do nothing;
    insert into sendproof.feed_bounds default values on conflict do nothing;
$$;
CREATE FUNCTION sendproof._is_accepted(intent uuid) RETURNS boolean
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select exists (select from sendproof.intents where id = intent and state in ('acknowledged', 'confirmed', 'undelivered'))
$$;
CREATE FUNCTION sendproof._is_handed_over() RETURNS boolean
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select coalesce((select is_handed_over from sendproof.installation), true)
$$;
CREATE FUNCTION sendproof._is_in_old_table(intent uuid) RETURNS boolean
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select not sendproof._is_handed_over() and exists (select from sendproof.progress where id = intent)
$$;
CREATE FUNCTION sendproof._is_open(state text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select state = any ('{pending,queued,held,attempted,unresolved}')
$$;
CREATE FUNCTION sendproof._is_operator() RETURNS boolean
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select current_setting('sendproof.as_witness', true) is distinct from 'on'
       and has_function_privilege(coalesce(nullif(current_setting('role'), 'none'), session_user)::name,
                                  'sendproof.retry(uuid, integer)', 'execute')
$$;
CREATE FUNCTION sendproof._is_restore_pending() RETURNS boolean
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select (select lineage from sendproof.installation) is distinct from sendproof._lineage()
$$;
CREATE FUNCTION sendproof._is_subscribed(patterns text[], event_type text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select exists (select from unnest(patterns) pattern
                   where event_type like translate(replace(pattern, '_', '\_'), '*?', '%_'))
$$;
CREATE FUNCTION sendproof._issue_tickets(of_route text, keys text[], floors bigint[], shares integer[], ticket_size integer, lifetime interval, OUT ids uuid[], OUT counts integer[], OUT last_ranks bigint[]) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    at timestamptz := clock_timestamp();
begin
    with picked as materialized (
        select k.number, head.id, head.wait_rank
        from unnest(keys, floors, shares) with ordinality k (wait_key, floor, share, number),
             lateral (select s.id, s.wait_rank from sendproof.open_intents s
                      where s.route = of_route and s.wait_key = k.wait_key collate "C" and s.wait_rank >= k.floor
                        and s.state <> 'attempted'
                        and s.id not in (select unnest(t.ids) from sendproof.tickets t where t.route = of_route and t.expires_at > at)
                        and (s.xmax = 0 or (select true from sendproof.open_intents l where l.id = s.id for key share skip locked))
                      order by s.wait_rank limit k.share) head
    )
    select (select coalesce(array_agg(p.id), '{}') from picked p),
           array_agg(count order by number), array_agg(last_rank order by number)
    into ids, counts, last_ranks
    from (select number, count(p.id)::integer, max(p.wait_rank) as last_rank
          from (select number, null::uuid as id, null::bigint as wait_rank from generate_series(1, cardinality(keys)) number
                union all
                select * from picked) p
          group by number) each_key;
    insert into sendproof.tickets (route, expires_at, first_id, ids)
    select of_route, at + lifetime, _issue_tickets.ids[first], _issue_tickets.ids[first : first + ticket_size - 1]
    from generate_series(1, cardinality(_issue_tickets.ids), ticket_size) first;
end $$;
CREATE FUNCTION sendproof._keep_gates(of_route text, recovered boolean, lines text[], rate_ats timestamp with time zone[], quiet_untils timestamp with time zone[], all_failures integer[], all_trips integer[], probe_ats timestamp with time zone[], probes uuid[], release_ats timestamp with time zone[], rooms integer[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
begin
    insert into sendproof.gates (route, updated_at, line, rate_at, quiet_until, failures, trips, probe_at, probe, release_at, room)
    select of_route, clock_timestamp(), *
    from unnest(lines, rate_ats, quiet_untils, all_failures, all_trips, probe_ats, probes, release_ats, rooms)
    on conflict (route, line) do update
    set updated_at = excluded.updated_at, rate_at = excluded.rate_at, quiet_until = excluded.quiet_until,
        failures = excluded.failures, trips = excluded.trips, probe_at = excluded.probe_at, probe = excluded.probe,
        release_at = excluded.release_at, room = excluded.room;
    if recovered then
        update sendproof.gates set release_at = clock_timestamp() where route = of_route and release_at > clock_timestamp();
    end if;
end $$;
CREATE FUNCTION sendproof._lineage() RETURNS text
    LANGUAGE sql
    AS $$
    select (pg_catalog.pg_control_system()).system_identifier::text || '/' || sendproof._timeline()
$$;
CREATE FUNCTION sendproof._link(previous bytea, fields text[]) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select sha256(previous || convert_to(array_to_json(fields)::text, 'UTF8'))
$$;
CREATE VIEW sendproof._progress_rows AS
 SELECT id,
    route,
    state,
    reason,
    seq,
    hash,
    updated_at,
    since,
    due_at,
    expires_at,
    first_attempt_at,
    started_at,
    deadline_at,
    lookup_at,
    replay_at,
    endpoint,
    claim,
    "position",
    ordering_key,
    attempts,
    spent,
    max_attempts,
    times_unresolved,
    http_status,
    early_refusal,
    replay_ordered,
    restored,
    repeat_cleared,
    doubts,
    line,
    approval,
    receipt,
    route_version,
    dispute,
    ctid AS tid
   FROM sendproof.progress;
CREATE FUNCTION sendproof._lock(ids uuid[], wait boolean) RETURNS SETOF sendproof._progress_rows
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    is_handed_over boolean := sendproof._is_handed_over();
begin
    if wait then
        perform sendproof._refuse_old_release();
        return query select * from sendproof._progress_rows where id = any (ids) order by id for no key update;
    else
        return query select * from sendproof._progress_rows
                     where id = any (ids) and (not is_handed_over or state || '' = 'attempted') for no key update skip locked;
    end if;
end $$;
CREATE FUNCTION sendproof._lock_approvals(ids uuid[]) RETURNS SETOF uuid
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
begin
    return query
    select p.id from sendproof.progress p
    where p.id = any (ids)
      and (select true from sendproof.approvals a where a.approval = p.approval collate "C")
      and (select true from sendproof.approvals a where a.approval = p.approval collate "C" for update skip locked) is null;
end $$;
CREATE FUNCTION sendproof._lock_ids(ids uuid[], wait boolean) RETURNS uuid[]
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    locked uuid[];
begin
    if not wait then
        locked := array(select id from sendproof.open_intents where id = any (ids) for no key update skip locked);
        if cardinality(locked) = cardinality(ids) then
            return locked;
        end if;
        return locked || array(select id from sendproof.closed_intents where id = any (ids) for no key update skip locked);
    end if;
    perform sendproof._move_from_progress(ids);
    -- An intent that is reopened while we wait for it moves back to the table that we have passed.
    loop
        locked := array(select id from sendproof.open_intents where id = any (ids) order by id for update)
               || array(select id from sendproof.closed_intents where id = any (ids) order by id for update);
        exit when cardinality(locked) = cardinality(ids)
               or not exists (select from sendproof._records where id = any (ids) and id <> all (locked));
    end loop;
    return locked;
end $$;
CREATE FUNCTION sendproof._lock_in(intent uuid, states text[]) RETURNS sendproof.progress
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    p sendproof.progress;
begin
    select * into strict p from sendproof.progress where id = intent and state = any (states) for update;
    return p;
exception when no_data_found then
    return null;
end $$;
CREATE FUNCTION sendproof._lock_intent(intent uuid, step integer, states text[]) RETURNS sendproof._records
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    r sendproof._records;
begin
    if sendproof._is_restore_pending()
       or not exists (select from sendproof._all_records where id = intent and state = any (states)) then
        return null;
    end if;
    select * into strict r from sendproof._lock_records(array[intent], true)
    where state = any (states) and seq = coalesce(step, seq);
    return r;
exception when no_data_found then
    return null;
end $$;
CREATE FUNCTION sendproof._lock_known(ids uuid[], seqs integer[], times timestamp with time zone[]) RETURNS uuid[]
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return array(
        select s.id
        from unnest(ids, seqs, times) known (id, seq, updated_at)
        join sendproof.open_intents s on s.id = known.id and s.seq = known.seq and s.updated_at = known.updated_at
        where s.seq > 1 or s.repeat_group is null
        for no key update of s skip locked);
end $$;
CREATE FUNCTION sendproof._lock_named_approvals(names text[]) RETURNS SETOF text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return query
    select a.approval::text from sendproof.approvals a
    where a.approval = any (names collate "C")
      and (select true from sendproof.approvals l where l.approval = a.approval for update skip locked) is null;
end $$;
CREATE FUNCTION sendproof._lock_records(ids uuid[], wait boolean) RETURNS SETOF sendproof._records
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    locked uuid[] := sendproof._lock_ids(ids, wait);
begin
    return query select * from sendproof._records where id = any (locked);
end $$;
CREATE FUNCTION sendproof._look_again(intents uuid[]) RETURNS void
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    insert into sendproof.closings (at, route, ids)
    select clock_timestamp(), route, array_agg(id) from sendproof.closed_intents where id = any (intents) group by route
$$;
CREATE FUNCTION sendproof._messages(ids uuid[], up_to integer) RETURNS TABLE(id uuid, destination text, headers jsonb, payload bytea)
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    delete from sendproof.tickets where first_id = any (_messages.ids);
    select * from sendproof._messages_v010(ids, up_to) where not sendproof._is_handed_over();
$$;
CREATE FUNCTION sendproof._messages_v010(ids uuid[], up_to integer) RETURNS TABLE(id uuid, destination text, headers jsonb, payload bytea)
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
begin
    return query
    select o.id, o.destination, o.headers,
           case when coalesce(octet_length(o.payload), octet_length(o.payload_bytes)) <= up_to
                then coalesce(o.payload_bytes, convert_to(o.payload, 'UTF8')) end
    from sendproof.outbox o
    where o.id = any (ids);
end $$;
CREATE FUNCTION sendproof._micros(at timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    select (extract(epoch from at) * 1000000)::bigint
$$;
CREATE FUNCTION sendproof._move_batch(most integer, is_restore boolean, INOUT before_id uuid, OUT moved integer) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    ids uuid[];
begin
    if is_restore then
        ids := array(select id from sendproof.progress
                     where id < before_id and state || '' = any ('{pending,queued,held,attempted,unresolved,failed}')
                     order by id desc limit most for update);
    else
        ids := array(
            select open.id
            from unnest(sendproof._routes()) r (route), unnest('{attempted,unresolved,held,queued,pending}'::text[]) s (state),
                 lateral (select id from sendproof.progress p
                          where p.route = r.route collate "C" and p.state = s.state collate "C"
                            and (p.state <> 'attempted' or p.due_at < now())
                          order by p.due_at limit most for update skip locked) open
            limit most);
        if cardinality(ids) > 0 then
            moved := sendproof._move_locked(ids);
            return;
        end if;
        ids := array(select id from sendproof.progress where id < before_id and not sendproof._is_open(state || '')
                     order by id desc limit most for update skip locked);
    end if;
    before_id := ids[cardinality(ids)];
    moved := sendproof._move_locked(ids);
end $$;
CREATE FUNCTION sendproof._move_from_progress(ids uuid[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    if not exists (select from sendproof.progress where id = any (ids)) then
        return;
    end if;
    perform sendproof._require_handover();
    perform sendproof._move_locked(array(select id from sendproof.progress
                                         where id = any (ids) and (state || '' <> 'attempted' or due_at < now())
                                         order by id for update));
    if exists (select from sendproof.progress where id = any (ids)) then
        perform sendproof._refuse('55P03', 'a worker of release 0.1.0 is still making an attempt of this intent',
                                  'Try again when it has ended.');
    end if;
end $$;
CREATE FUNCTION sendproof._move_locked(ids uuid[]) RETURNS integer
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    records sendproof._records[] := array(select row(p.*)::sendproof._records from sendproof._progress_records p
                                          where id = any (ids));
    feed_began timestamptz := (select applied_at from sendproof.migrations where name = '0014_applications');
begin
    perform sendproof._put(records);
    -- Release 0.1.0 writes nothing to the feed.
    perform sendproof._note_changes(array(
        select h from unnest(records) r join sendproof.history h on h.intent_id = r.id
        where r.updated_at >= feed_began and h.at >= feed_began));
    update sendproof.closed_intents c set closed_at = p.due_at
    from sendproof.progress p where p.id = any (ids) and c.id = p.id and p.due_at < c.closed_at;
    delete from sendproof.progress where id = any (ids);
    insert into sendproof.claims (lapses_at, claim, ids)
    select deadline_at + '5 s', claim, array_agg(id) from unnest(records) where state = 'attempted' group by 1, 2
    on conflict (lapses_at, claim) do update set ids = claims.ids || excluded.ids;
    insert into sendproof.wakeups (route, ordering_key)
    select distinct route, ordering_key from unnest(records) where place is not null;
    return cardinality(ids);
end $$;
CREATE FUNCTION sendproof._new_id(micros bigint) RETURNS uuid
    LANGUAGE sql
    AS $$
    select encode(int8send(((micros / 1000) << 16) | 28672 | (micros % 1000 * 4))
                  || substr(uuid_send(gen_random_uuid()), 9), 'hex')::uuid
$$;
CREATE FUNCTION sendproof._news_for_dependents(of_route text, prerequisites uuid[], most integer) RETURNS TABLE(id uuid, prerequisite uuid, state text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return query
    select d.id, p.id, case when sendproof._is_open(p.state) then 'failed' else p.state end
    from (select named.id, (select r.state::text from sendproof._all_records r where r.id = named.id) as state,
                 (select max(h.at) from sendproof.history h join sendproof.history was using (intent_id)
                  where intent_id = named.id and was.seq = h.seq - 1 and was.state = 'failed' and h.state = 'pending') as reopened_at
          from unnest(prerequisites) named (id) offset 0) p
    join sendproof.dependents d on d.prerequisite = p.id and d.route = of_route
    where (sendproof._is_open(p.state) is not true or p.reopened_at is not null)
      -- It has failed for those that were stored before it was reopened, however soon that was.
      and (sendproof._is_open(p.state) is not true or p.reopened_at > (select o.created_at from sendproof.outbox o where o.id = d.id))
      and (p.state in ('acknowledged', 'confirmed', 'undelivered')
           or (select s.state in ('pending', 'held') from sendproof.open_intents s where s.id = d.id))
    limit most;
end $$;
CREATE FUNCTION sendproof._next_in_order(of_route text, ordering_keys text[]) RETURNS TABLE(ordering_key text, id uuid)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return query
    select k.key, head.id
    from unnest(ordering_keys) k (key),
         lateral (select s.id, s.place from sendproof.open_intents s
                  where s.route = of_route and s.ordering_key = k.key collate "C" order by s.place nulls first limit 1) head
    where head.place is not null;
end $$;
CREATE FUNCTION sendproof._note_batch(of_route text, new_claim bigint, new_lapses_at timestamp with time zone, claimed uuid[], ended_claims bigint[], ended_lapses_at timestamp with time zone[], finished_tickets uuid[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    if claimed <> '{}' then
        insert into sendproof.claims (lapses_at, claim, ids) values (new_lapses_at, new_claim, claimed);
    end if;
    if ended_claims <> '{}' then
        delete from sendproof.claims c using unnest(ended_lapses_at, ended_claims) e (lapses_at, claim)
        where c.lapses_at = e.lapses_at and c.claim = e.claim;
    end if;
    if finished_tickets <> '{}' then
        delete from sendproof.tickets
        where ctid = any (array(select ctid from sendproof.tickets
                                where route = of_route and expires_at > now() and first_id = any (finished_tickets)
                                for update skip locked));
    end if;
end $$;
CREATE TABLE sendproof.history (
    intent_id uuid NOT NULL,
    at timestamp with time zone NOT NULL,
    seq integer NOT NULL,
    attempt integer,
    http_status integer,
    contradiction boolean NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    owner text NOT NULL,
    verdict text,
    source text,
    evidence text,
    receipt text,
    route_version text,
    hash bytea NOT NULL
);
CREATE FUNCTION sendproof._note_changes(steps sendproof.history[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    insert into sendproof.feed (at, number, ids, seqs)
    select min(s.at), nextval('sendproof.closings_number_seq'), array_agg(s.intent_id order by s.seq, s.intent_id),
           array_agg(s.seq order by s.seq, s.intent_id)
    from unnest(steps) s,
         lateral (select coalesce((select h.state from sendproof.history h where h.intent_id = s.intent_id and h.seq = s.seq - 1),
                                  'pending') offset 0) was (state)
    where not sendproof._is_open(s.state) or not sendproof._is_open(was.state)
       or s.state in ('held', 'unresolved') and s.state <> was.state
    having count(*) > 0;
end $$;
CREATE FUNCTION sendproof._note_endpoint() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    if new.rules -> 'endpoint' is distinct from old.rules -> 'endpoint' then
        new.endpoint_since := clock_timestamp();
    end if;
    return new;
end $$;
CREATE FUNCTION sendproof._note_endpoint_health(ids uuid[], targets bigint[], failing timestamp with time zone[], reasons text[]) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    with changed as (
        update sendproof.endpoints e
        set failing_since = n.failing_since, disabled_reason = n.reason,
            updated_at = case when n.reason is null then e.updated_at else clock_timestamp() end
        from unnest(ids, targets, failing, reasons) n (id, target, failing_since, reason)
        where e.id = any (ids) and e.id = n.id and e.target = n.target and e.disabled_reason is null
        returning e.id, e.route, e.tenant, n.reason
    )
    insert into sendproof.outbox (prepared, route, scope, sender, payload)
    select false, r.rules #>> '{notify,route}', 'sendproof.notify', 'sendproof',
           json_build_object('type', 'endpoint.disabled', 'endpoint', c.id, 'route', c.route, 'tenant', c.tenant,
                             'reason', c.reason)::text
    from changed c join sendproof.routes r on r.name = c.route
    where c.reason is not null and r.rules #>> '{notify,route}' is not null
$$;
CREATE FUNCTION sendproof._note_rulings(of_route text, used_approvals text[], users uuid[], fingerprints bytea[], created timestamp with time zone[], firsts uuid[], awaited_firsts uuid[], awaited_groups uuid[], awaited_approvals text[], seen timestamp with time zone[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    update sendproof.approvals a set used_by = u.id
    from unnest(used_approvals, users) u (approval, id) where a.approval = u.approval collate "C";
    insert into sendproof.firsts select * from unnest(fingerprints, created, firsts) on conflict do nothing;
    insert into sendproof.wakeups (route, first_id, repeat_group, approval, seen)
    select of_route, id, repeat_group, null, null from unnest(awaited_firsts, awaited_groups) f (id, repeat_group)
    union
    select of_route, null, null, approval, at from unnest(awaited_approvals, seen) a (approval, at);
end $$;
CREATE FUNCTION sendproof._notify(ids uuid[], seqs integer[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    insert into sendproof.outbox (prepared, route, scope, key, sender, payload)
    select false, r.rules #>> '{notify,route}', 'sendproof.notify', s.id || ':' || s.seq, 'sendproof',
           json_build_object('id', s.id, 'scope', o.scope, 'key', o.key, 'state', t.state, 'reason', t.reason,
                             'receipt', (select receipt from sendproof.closed_intents c where c.id = s.id),
                             'route', o.route, 'seq', s.seq)::text
    from unnest(ids, seqs) s (id, seq),
         lateral (select route, scope, key from sendproof.outbox where id = s.id offset 0) o
    join sendproof.routes r on r.name = o.route,
         lateral (select state, reason from sendproof.transitions where intent_id = s.id and seq = s.seq offset 0) t
    where r.rules #> '{notify,on}' ? t.state
      and t.state <> (select state from sendproof.transitions where intent_id = s.id and seq = s.seq - 1)
      -- A notification sets off no other, whatever the routes say, so none can loop.
      and o.scope <> 'sendproof.notify'
    on conflict do nothing;
end $$;
CREATE FUNCTION sendproof._number_changes(most integer) RETURNS integer
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    if not pg_try_advisory_xact_lock(1936748082, 0) then
        return 0;
    end if;
    return sendproof._give_positions(most);
end $$;
CREATE FUNCTION sendproof._open_gates(of_route text, most integer, try_again interval) RETURNS TABLE(wait_key text, room integer)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    at   timestamptz := clock_timestamp();
    gate record;
begin
    for gate in
        select g.wait_key, g.room from sendproof.route_gates g where g.route = of_route and g.release_at <= at
        order by g.release_at limit 500 for update skip locked
    loop
        update sendproof.route_gates g
        set room = 0,
            release_at = (select at + try_again from sendproof.open_intents s
                          where s.route = of_route and s.wait_key = gate.wait_key and s.state <> 'attempted' limit 1)
        where g.route = of_route and g.wait_key = gate.wait_key;
        wait_key := gate.wait_key;
        room := least(greatest(gate.room, 1), most);
        return next;
        most := most - room;
        exit when most <= 0;
    end loop;
end $$;
CREATE FUNCTION sendproof._open_routes() RETURNS text[]
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
    with recursive found (route) as (
        (select route from sendproof.open_intents order by route limit 1)
        union all
        select (select s.route from sendproof.open_intents s where s.route > found.route order by s.route limit 1)
        from found where found.route is not null
    )
    select coalesce(array_agg(route), '{}') from found where route is not null
$$;
CREATE FUNCTION sendproof._overdue(alive interval, judge_routes boolean, most integer) RETURNS TABLE(id uuid, chore text)
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select sendproof._refuse_old_release();
    select * from sendproof._overdue_v010(alive, judge_routes, most);
$$;
CREATE FUNCTION sendproof._overdue_v010(alive interval, judge_routes boolean, most integer) RETURNS TABLE(id uuid, chore text)
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
declare
    at     timestamptz := clock_timestamp();
    served text[] := array(select unnest(routes) from sendproof.processes where seen_at > at - alive);
    known  text[] := sendproof._routes();
begin
    return query
    (select old.id, 'expire'
     from unnest('{pending,queued,held}'::text[]) s (state),
          lateral (select p.id from sendproof.progress p
                   where p.state = s.state collate "C" and p.expires_at <= at order by p.expires_at limit most) old
     limit most)
    union all
    (select due.id, c.chore
     from unnest(known) r (route),
          (values ('attempted', 'lapse'), ('held', 'recheck')) c (state, chore),
          lateral (select p.id from sendproof.progress p
                   where p.route = r.route collate "C" and p.state = c.state collate "C" and p.due_at <= at
                   order by p.due_at limit most) due
     limit most)
    union all
    (select found.id, 'recheck'
     from unnest(known) r (route),
          lateral (select p.id from sendproof.progress p
                   where p.route = r.route collate "C" and p.line = 'unknown_route' order by p.id limit most) found
     where r.route = any (served)
     limit most)
    union all
    (select lost.id, 'strand'
     from unnest(known) r (route),
          unnest('{pending,queued}'::text[]) s (state),
          lateral (select p.id from sendproof.progress p
                   where p.route = r.route collate "C" and p.state = s.state collate "C"
                   order by p.due_at limit most) lost
     where judge_routes and r.route <> all (served)
     limit most);
end $$;
CREATE FUNCTION sendproof._policy_facts(ids uuid[], approvals text[], repeats_within interval) RETURNS TABLE(id uuid, has_key boolean, sender text, has_sender_evidence boolean, destination text, operation text, fingerprint bytea, created_at timestamp with time zone, approval_fits boolean, approval_expires_at timestamp with time zone, approved_by text, approved_at timestamp with time zone, used_by uuid, first_id uuid, first_state text, first_group uuid)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return query
    select o.id, o.key is not null, nullif(o.sender, ''), coalesce(o.sender_evidence <> '', false), o.destination,
           o.operation, o.fingerprint, o.created_at,
           a.route = o.route collate "C" and a.destination is not distinct from o.destination
               and coalesce(a.fingerprint = o.fingerprint, true),
           a.expires_at, a.approved_by, a.approved_at, a.used_by, first.id, first.state::text,
           coalesce(first.repeat_group, first.id)
    from unnest(ids, approvals) named (id, approval)
    join sendproof.outbox o on o.id = named.id
    left join sendproof.approvals a on a.approval = named.approval collate "C"
    left join lateral (
        select r.id, r.state, r.repeat_group
        from sendproof.firsts f,
             lateral (select l.id, l.state, l.repeat_group, l.repeat_cleared or l.is_restored as counts
                      from sendproof._all_records l where l.id = f.intent_id offset 0) r
        where repeats_within is not null and f.fingerprint = o.fingerprint and f.intent_id <> o.id
          and f.created_at between o.created_at - repeats_within and o.created_at + repeats_within
          and r.state not in ('failed', 'cancelled') and (r.counts or not sendproof._is_open(r.state))
        order by sendproof._is_open(r.state), r.id limit 1) first on true;
end $$;
CREATE FUNCTION sendproof._poll(names text[], served_keys jsonb[], most_keys integer) RETURNS TABLE(is_paused boolean, tickets_out integer, has_wakeups boolean, release_in double precision, republished integer, keys text[], ranks bigint[])
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    at          timestamptz := clock_timestamp();
    micros      bigint := sendproof._micros(at);
    of_route    text;
    last_served jsonb;
    has_expired boolean;
    has_ready   boolean;
begin
    -- One statement for all of them, since most polls find that there is nothing to do.
    for of_route, last_served, is_paused, tickets_out, has_wakeups, release_in, has_expired, has_ready in
        select r.name, r.served,
               (select paused_at from sendproof.routes where name = r.name) is not null,
               (select coalesce(sum(cardinality(ids)), 0) from sendproof.tickets where route = r.name and expires_at > at),
               coalesce((select true from sendproof.wakeups where route = r.name limit 1),
                        (select true from sendproof.open_intents
                         where route = r.name and wait_key = 'wait/time' and wait_rank <= micros
                           and state <> 'attempted' limit 1), false),
               (select extract(epoch from min(release_at) - at) from sendproof.route_gates
                where route = r.name and release_at is not null),
               r.served is not null and (select true from sendproof.tickets where route = r.name and expires_at <= at limit 1),
               r.served is not null and (select true from sendproof.open_intents
                                         where route = r.name and wait_key >= 'ready/' and wait_key < 'ready0' limit 1)
        from unnest(names, served_keys) r (name, served)
    loop
        republished := 0;
        keys := null;
        ranks := null;
        if has_expired then
            with expired as (
                delete from sendproof.tickets
                where ctid = any (array(select ctid from sendproof.tickets where route = of_route and expires_at <= at
                                        for update skip locked))
                returning ids
            )
            select count(*) into republished from expired, unnest(ids) i (id)
            where (select state <> 'attempted' from sendproof.open_intents where id = i.id);
        end if;
        if has_ready and not is_paused then
            select * into keys, ranks
            from sendproof._ready_keys(of_route, array(select jsonb_array_elements_text(last_served)), most_keys);
        end if;
        return next;
    end loop;
end $$;
CREATE FUNCTION sendproof._privileges(role text) RETURNS SETOF text
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    with listed (roles, privilege, objects) as (values
        ('*', 'usage on schema', 'sendproof'),
        ('*', 'select on', 'intents transitions migrations open_intents closed_intents details closings tickets history '
                           '_all_records _implied_steps reissues contradictions routes processes route_gates grants'),
        ('*', 'select (id, created_at, not_before, expires_at, max_attempts, route, scope, key, destination, ordering_key, '
              'sender, sender_evidence, approval, created_by, fingerprint, priority, tenant, operation, after, seed) on', 'outbox'),
        ('*', 'select (only_row) on', 'installation'),
        ('*', 'execute on function', '_start _open_routes _wait_cause _policy_facts _version _is_operator _timeline '
                                     '_seed _link _micros _ready_key changes _feed_end'),
        ('host operator service', 'execute on function',
         case when to_regproc('sendproof.simulate') is not null then 'simulate test_payload' end),
        ('host operator service',
         'insert (id, created_at, not_before, expires_at, max_attempts, route, scope, key, destination, ordering_key, '
         'sender, sender_evidence, approval, created_by, fingerprint, headers, payload, payload_bytes, priority, tenant, '
         'operation, after) on',
         'outbox'),
        ('host operator service', 'execute on function', 'send derive_key publish'),
        ('host operator service', 'execute on function',
         'put_endpoint lock_endpoint delete_endpoint send_test_event probe_endpoint'),
        ('host operator service', 'select on', 'endpoints'),
        ('service', 'select on', 'deliveries'),
        ('service', 'execute on function', '_note_endpoint_health'),
        ('host approver operator service', 'execute on function', 'cancel'),
        ('approver operator service', 'select on', 'outbox excerpts'),
        ('approver operator service', 'execute on function', 'approve approve_intent'),
        ('witness operator service', 'execute on function', 'resolve'),
        ('operator service', 'execute on function', 'retry release replay pause probe restored erase mark_exported'),
        ('service', 'select, update on', 'details'),
        ('service', 'select, insert, update on', 'routes excerpts firsts replies receipts'),
        ('service', 'select, insert, update, delete on', 'processes route_gates tickets wakeups dependents'),
        ('service', 'execute on function',
         '_adopt_lineage _hand_over _move_batch _lock_records _lock_known _write_json _notify _read_ahead '
         '_store_usual_acceptances _store_usual_claims _note_batch _lock_named_approvals _note_rulings _read_gates '
         '_write_gates _poll _take_dispatch_turn _issue_tickets _open_gates _take_wakeups _next_in_order _waiting_for '
         '_chores _erase_old_payloads _remove_old_records _has_unnumbered_changes _number_changes _news_for_dependents'),
        -- What release 0.1.0 needs until the handover.
        ('*', 'select on', 'progress gates'),
        ('*', 'execute on function', '_begin _routes _cause _facts _forward_send _forward_resolve _forward_cancel _forward_approve'),
        ('service', 'select, update on', 'progress approvals'),
        ('service', 'select, insert, update, delete on', 'gates streams'),
        ('service', 'execute on function',
         '_lock _store _append _follow_up _switch _announce _adopt _approve_intent _store_claims _store_acceptances '
         '_messages _lock_approvals _dispatch _overdue _keep_gates _erase_payloads _remove_records')
    )
    select privilege || ' ' || case when object = 'sendproof' then object else 'sendproof.' || object end
    from listed, unnest(string_to_array(objects, ' ')) object
    where roles = '*' or role = any (string_to_array(roles, ' '))
$$;
CREATE FUNCTION sendproof._put(records sendproof._records[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    -- A place of 0 joins its ordering key at the back.
    merge into sendproof.open_intents t
    using (select *, sendproof._is_open(state) as is_open,
                  case when place = 0 then nextval('sendproof.positions') else place end as new_place
           from unnest(records)) r on t.id = r.id
    when matched and not r.is_open then delete
    when matched then update set
        wait_key = r.wait_key, wait_rank = r.wait_rank, since = r.since, updated_at = r.updated_at, seq = r.seq,
        attempts = r.attempts, state = r.state, reason = r.reason, hash = r.hash, route_version = r.route_version,
        claimed_by = null, permit = null, claim = null, deadline_at = null, endpoint = null, expires_at = r.expires_at,
        place = r.new_place, repeat_cleared = r.repeat_cleared, repeat_group = r.repeat_group
    when not matched and r.is_open then
        insert (id, route, wait_key, wait_rank, since, updated_at, seq, attempts, state, reason, hash, route_version,
                expires_at, ordering_key, place, repeat_cleared, repeat_group)
        values (r.id, r.route, r.wait_key, r.wait_rank, r.since, r.updated_at, r.seq, r.attempts, r.state, r.reason, r.hash,
                r.route_version, r.expires_at, r.ordering_key, r.new_place, r.repeat_cleared, r.repeat_group);
    insert into sendproof.closings (at, route, state, is_erased, ids)
    select min(updated_at), route, first_state, bool_and(first_state is null), array_agg(id)
    from (select r.id, r.route, r.updated_at,
                 case when (select true from sendproof.closed_intents c where c.id = r.id) is null then r.state end
          from unnest(records) r where not sendproof._is_open(r.state)) closing (id, route, updated_at, first_state)
    group by route, first_state, updated_at;
    merge into sendproof.closed_intents t using unnest(records) r on t.id = r.id
    when matched and sendproof._is_open(r.state) then delete
    when matched then update set
        updated_at = r.updated_at, seq = r.seq, state = r.state, reason = r.reason, hash = r.hash, receipt = r.receipt,
        http_status = r.http_status, claimed_at = null, claimed_by = null, permit = null, endpoint = null
    when not matched and not sendproof._is_open(r.state) then
        insert (id, route, closed_at, updated_at, seq, attempts, state, reason, hash, route_version, receipt, http_status)
        values (r.id, r.route, r.updated_at, r.updated_at, r.seq, r.attempts, r.state, r.reason, r.hash, r.route_version,
                r.receipt, r.http_status);
    merge into sendproof.details t using (select * from unnest(records) where seq > 1) r on t.id = r.id
    when matched then update set
        (state, due_at, expires_at, max_attempts, approval, spent, times_unresolved, first_attempt_at, http_status, claim,
         deadline_at, endpoint, unrefused, unrefused_since, unrefused_until, unresolved_at, replay_at, lookup_at,
         is_ordered_replay, is_refused_early, is_restored, was_restored, dispute)
        = (r.state, r.due_at, r.expires_at, r.max_attempts, r.approval, r.spent, r.times_unresolved, r.first_attempt_at,
           r.http_status, r.claim, r.deadline_at, r.endpoint, r.unrefused, r.unrefused_since, r.unrefused_until,
           r.unresolved_at, r.replay_at, r.lookup_at, r.is_ordered_replay, r.is_refused_early, r.is_restored,
           r.was_restored, r.dispute)
    when not matched then insert
        values (r.id, r.route, r.state, r.due_at, r.expires_at, r.max_attempts, r.approval, r.spent, r.times_unresolved,
                r.first_attempt_at, r.http_status, r.claim, r.deadline_at, r.endpoint, r.unrefused, r.unrefused_since,
                r.unrefused_until, r.unresolved_at, r.replay_at, r.lookup_at, r.is_ordered_replay, r.is_refused_early,
                r.is_restored, r.was_restored, r.dispute);
end $$;
CREATE FUNCTION sendproof._read_ahead(ids uuid[], up_to integer) RETURNS TABLE(id uuid, destination text, operation text, headers jsonb, payload bytea, priority integer, route text, is_fresh boolean, since timestamp with time zone, wait_key text, tenant text, ordering_key text, expires_at timestamp with time zone, max_attempts integer, approval text, fingerprint bytea, created_at timestamp with time zone, created_by text, scope text, key text, sender text, sender_evidence text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return query
    select o.id, o.destination, o.operation, o.headers,
           case when coalesce(octet_length(o.payload), octet_length(o.payload_bytes)) <= up_to
                then coalesce(o.payload_bytes, convert_to(o.payload, 'UTF8')) end,
           coalesce(o.priority, 5), o.route::text, coalesce(s.seq = 1 and s.place is null and s.repeat_group is null and o.after is null, false),
           s.since, s.wait_key::text, o.tenant::text, o.ordering_key, s.expires_at, o.max_attempts,
           o.approval, o.fingerprint, o.created_at, o.created_by, o.scope::text, o.key::text, o.sender, o.sender_evidence
    from sendproof.outbox o
    left join sendproof.open_intents s on s.id = o.id
    where o.id = any (ids);
end $$;
CREATE TABLE sendproof.route_gates (
    route text NOT NULL COLLATE pg_catalog."C",
    wait_key text NOT NULL COLLATE pg_catalog."C",
    rate_at timestamp with time zone,
    quiet_until timestamp with time zone,
    failures integer DEFAULT 0 NOT NULL,
    trips integer DEFAULT 0 NOT NULL,
    opened_by text,
    probe_at timestamp with time zone,
    probe uuid,
    healthy_probe uuid,
    healthy_probe_at timestamp with time zone,
    distrusts_healthy boolean DEFAULT false NOT NULL,
    clean_run integer DEFAULT 0 NOT NULL,
    allowance integer DEFAULT 0 NOT NULL,
    release_at timestamp with time zone,
    room integer DEFAULT 0 NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    CONSTRAINT an_open_breaker_probes CHECK (((opened_by IS NULL) = (probe_at IS NULL)))
)
WITH (fillfactor='50', autovacuum_vacuum_scale_factor='0.02');
CREATE FUNCTION sendproof._read_gates(of_route text, wait_keys text[]) RETURNS SETOF sendproof.route_gates
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return query select * from sendproof.route_gates where route = of_route and wait_key = any (wait_keys collate "C");
end $$;
CREATE FUNCTION sendproof._ready_key(priority integer, tenant text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select 'ready/' || chr(48 + coalesce(priority, 5)) || '/' || coalesce(tenant, '')
$$;
CREATE FUNCTION sendproof._ready_keys(of_route text, served text[], most integer, OUT keys text[], OUT ranks bigint[]) RETURNS record
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    first  record;
    prefix text collate "C" := 'ready/';
    after  text collate "C";
begin
    keys := '{}';
    ranks := '{}';
    loop
        select wait_key, wait_rank into first from sendproof.open_intents
        where route = of_route and wait_key >= prefix and wait_key < 'ready0' and state <> 'attempted'
        order by wait_key, wait_rank limit 1;
        exit when not found;
        prefix := left(first.wait_key, 7);
        after := greatest(served[right(prefix, 1)::integer + 1] collate "C", first.wait_key);
        with recursive later (wait_key, wait_rank) as (
            select after, null::bigint
            union all
            select next.* from later,
                 lateral (select s.wait_key, s.wait_rank from sendproof.open_intents s
                          where s.route = of_route and s.wait_key > later.wait_key and s.wait_key < prefix || '0'
                            and s.state <> 'attempted'
                          order by s.wait_key, s.wait_rank limit 1) next
        ), earlier (wait_key, wait_rank) as (
            select first.wait_key, first.wait_rank
            union all
            select next.* from earlier,
                 lateral (select s.wait_key, s.wait_rank from sendproof.open_intents s
                          where s.route = of_route and s.wait_key > earlier.wait_key and s.wait_key <= after
                            and s.state <> 'attempted'
                          order by s.wait_key, s.wait_rank limit 1) next
        ), turns as (
            select * from earlier where served[right(prefix, 1)::integer + 1] collate "C" < first.wait_key and wait_key = first.wait_key
            union all
            select * from later where wait_rank is not null
            union all
            select * from earlier where served[right(prefix, 1)::integer + 1] collate "C" >= first.wait_key
            limit most
        )
        select keys || array_agg(wait_key::text), ranks || array_agg(wait_rank) into keys, ranks from turns;
        prefix := prefix || '0';
    end loop;
end $$;
CREATE FUNCTION sendproof._refuse(code text, message text, hint text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    if hint is null then
        raise exception using errcode = code, message = 'sendproof: ' || message;
    end if;
    raise exception using errcode = code, message = 'sendproof: ' || message, hint = hint;
end $$;
CREATE FUNCTION sendproof._refuse_old_heartbeat() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    perform sendproof._refuse_old_release();
    return new;
end $$;
CREATE FUNCTION sendproof._refuse_old_release() RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select sendproof._refuse('55000', 'a later release has taken over this database, so this process starts nothing new',
                             'Replace it with the later release.')
    where sendproof._is_handed_over()
$$;
CREATE FUNCTION sendproof._refute(p sendproof.progress, evidence text, attempt integer) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    was      text := p.state;
    accepted boolean := p.state in ('acknowledged', 'confirmed', 'undelivered');
    budget   integer;
begin
    if was = 'failed' and p.restored and attempt is null then
        p.restored := false;
        perform sendproof._step(p, was, 'operator', evidence, null, 'not_accepted');
        return 'recorded';
    end if;
    if accepted and (attempt is null or coalesce(p.doubts, array[p.attempts]) = array[attempt]) then
        p.dispute := 'not_accepted';
        perform sendproof._step(p, was, 'operator', evidence, attempt, 'not_accepted', null, true);
        return 'contradiction';
    end if;
    if was = 'attempted' and coalesce(attempt, p.attempts) = p.attempts then
        perform sendproof._refuse('SP002', format('attempt %s is still under way', p.attempts), 'Wait for its result.');
    end if;
    if attempt is null and was = 'unresolved' then
        if p.times_unresolved > 1 then
            perform sendproof._refuse('SP002', 'it has been unresolved more than once, so a refusal must name its attempt',
                                      format('In doubt: %s.', array_to_string(p.doubts, ', ')));
        end if;
        attempt := p.doubts[1];
    end if;
    if was = 'abandoned' or not coalesce(attempt = any (p.doubts), false) then
        perform sendproof._refuse('SP002', format('the refusal is stale: it names no attempt in doubt, and the intent is %s', was));
    end if;
    p.doubts := nullif(array_remove(p.doubts, attempt), '{}');
    if p.doubts is null and was = 'unresolved' then
        budget := least(p.max_attempts,
                        coalesce((select (rules ->> 'max_attempts')::integer from sendproof.routes where name = p.route), 10));
        p.lookup_at := null;
        p.restored := false;
        if p.spent < budget then
            p.state := 'pending';
            p.reason := 'not_accepted';
            p.due_at := case when p.position is null or p.position < 0 then clock_timestamp() end;
        else
            p.state := 'failed';
            p.reason := 'attempts_exhausted';
        end if;
    end if;
    perform sendproof._step(p, was, 'operator', evidence, attempt, 'not_accepted');
    return 'recorded';
end $$;
CREATE FUNCTION sendproof._regrant() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
declare
    grantee text;
begin
    execute coalesce(current_setting('sendproof.own_grants', true), '');
    revoke all on all functions in schema sendproof from public;
    revoke all on all tables in schema sendproof from public;
    for grantee in
        select distinct pg_get_userbyid(given.grantee)
        from pg_default_acl d, aclexplode(d.defaclacl) given
        where pg_get_userbyid(d.defaclrole) = current_user and given.grantee not in (0, d.defaclrole)
    loop
        execute format('revoke all on all tables in schema sendproof from %1$I;
                        revoke all on all functions in schema sendproof from %1$I', grantee);
    end loop;
    -- A role may have had rights that it no longer has.
    for grantee in select distinct g.db_user from sendproof.grants g join pg_roles r on r.rolname = g.db_user loop
        execute format('revoke all on all functions in schema sendproof from %I', grantee);
    end loop;
    perform sendproof._grant(g.role, g.db_user)
    from sendproof.grants g
    join pg_roles r on r.rolname = g.db_user
    where has_schema_privilege(r.oid, 'sendproof', 'usage');
end $_$;
CREATE FUNCTION sendproof._release(of_route text, at timestamp with time zone, most integer, republish_at timestamp with time zone) RETURNS uuid[]
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    gate   record;
    picked uuid[];
    ids    uuid[] := '{}';
begin
    for gate in
        select line, room from sendproof.gates where route = of_route and release_at <= at
        order by release_at limit 500 for update skip locked
    loop
        exit when cardinality(ids) >= most;
        picked := array(select id from sendproof.progress where route = of_route and line = gate.line
                        order by id limit greatest(gate.room, 1) for no key update skip locked);
        update sendproof.progress
        set line = null, due_at = republish_at, state = case when state = 'pending' then 'queued' else state end
        where id = any (picked);
        update sendproof.gates
        set room = 0, released_up_to = greatest(released_up_to, picked[cardinality(picked)]),
            release_at = (select at + interval '500 ms' from sendproof.progress
                          where route = of_route and line = gate.line order by id limit 1)
        where route = of_route and line = gate.line;
        ids := ids || picked;
    end loop;
    return ids;
end $$;
CREATE FUNCTION sendproof._remove_old_changes(before timestamp with time zone, most integer) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    last_position bigint;
begin
    with gone as (
        delete from sendproof.feed
        where ctid = any (array(select ctid from sendproof.feed where at <= before and position + 0 is not null
                                order by at limit most for update skip locked))
        returning position
    )
    select max(position) into last_position from gone;
    update sendproof.feed_bounds set removed_up_to = last_position where removed_up_to < last_position;
    return least(before, (select at - interval '1 microsecond' from sendproof.feed order by at limit 1));
end $$;
CREATE FUNCTION sendproof._remove_old_events(before timestamp with time zone, most integer) RETURNS integer
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    with removed as (
        delete from sendproof.events
        where ctid = any (array(
            select e.ctid from sendproof.events e
            where e.created_at <= before and (select true from sendproof.outbox o where o.id = any (e.ids) limit 1) is null
            order by e.created_at limit most for update skip locked))
        returning 1
    )
    select count(*)::integer from removed
$$;
CREATE FUNCTION sendproof._remove_old_records(after interval, most integer, after_export boolean DEFAULT false) RETURNS integer
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    before  timestamptz := sendproof._remove_old_changes(
        least(clock_timestamp() - after,
              (select min(at) - interval '1 microsecond' from sendproof.closings where after_export and not is_exported)),
        2 * most);
    batches tid[] := sendproof._first_closings(before, false, most);
    due     uuid[] := array(select unnest(ids) from sendproof.closings where ctid = any (batches));
    removed uuid[];
begin
    with closed as (
        delete from sendproof.closed_intents c
        where c.id = any (due) and c.updated_at <= before
          and (c.xmax = 0 or (select true from sendproof.closed_intents l where l.id = c.id for update skip locked))
        returning c.id
    ), stored as (
        delete from sendproof.outbox o using closed where o.id = closed.id returning o.id, o.fingerprint, o.created_at
    ), first as (
        delete from sendproof.firsts f using stored
        where f.fingerprint = stored.fingerprint and f.created_at = stored.created_at and f.intent_id = stored.id
    )
    select coalesce(array_agg(id), '{}') into removed from stored;
    delete from sendproof.details where id = any (removed);
    delete from sendproof.dependents where id = any (removed);
    delete from sendproof.history where intent_id = any (removed);
    delete from sendproof.reissues where intent_id = any (removed);
    delete from sendproof.excerpts where intent_id = any (removed);
    delete from sendproof.replies where intent_id = any (removed);
    delete from sendproof.receipts where intent_id = any (removed);
    delete from sendproof.deliveries where intent_id = any (removed);
    delete from sendproof.closings where ctid = any (batches);
    -- What stays was locked, or has had a later step. Either way its payload may still be waiting to be erased.
    if cardinality(removed) < cardinality(due) then
        perform sendproof._look_again(array(select id from sendproof.closed_intents where id = any (due)));
    end if;
    -- An approval outlasts the intent that used it, or it could be used again.
    delete from sendproof.approvals
    where approval = any (array(
        select a.approval from sendproof.approvals a
        where a.expires_at <= before and (select true from sendproof.outbox o where o.id = a.used_by) is null
        order by a.expires_at limit most for update skip locked));
    return greatest(cardinality(due), sendproof._remove_old_events(before, most));
end $$;
CREATE FUNCTION sendproof._remove_records(after interval, behind uuid, most integer) RETURNS uuid
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
declare
    before timestamptz := clock_timestamp() - after;
    -- An id starts with its time, and nothing closes before it is stored.
    newest uuid := rpad(lpad(to_hex(greatest(sendproof._micros(before) / 1000, 0)), 12, '0'), 32, 'f');
    ids    uuid[] := array(
        select id from sendproof.progress
        where id > behind and id <= newest and updated_at <= before and not sendproof._is_open(state || '')
        order by id limit most for update skip locked);
    gone   record;
begin
    for gone in delete from sendproof.outbox where id = any (ids) returning id, fingerprint, created_at loop
        delete from sendproof.firsts
        where fingerprint = gone.fingerprint and created_at = gone.created_at and intent_id = gone.id;
    end loop;
    delete from sendproof.progress where id = any (ids);
    delete from sendproof.history where intent_id = any (ids);
    delete from sendproof.reissues where intent_id = any (ids);
    delete from sendproof.excerpts where intent_id = any (ids);
    -- An approval outlasts the intent that used it, or it could be used again.
    delete from sendproof.approvals
    where approval = any (array(
        select a.approval from sendproof.approvals a
        where a.expires_at <= before and (select true from sendproof.progress p where p.id = a.used_by) is null
        order by a.expires_at limit most for update skip locked));
    return ids[most];
end $$;
CREATE FUNCTION sendproof._reopen(intent uuid, not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, approval text) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    p sendproof.progress;
begin
    -- After a restore, "never accepted" would be a guess.
    if (select lineage from sendproof.installation) = sendproof._lineage()
       and not (select restored from sendproof.progress where id = intent) then
        p := sendproof._lock_in(intent, '{failed}');
    end if;
    if p.restored is not false then
        return false;
    end if;
    p.state := 'pending';
    p.reason := 'reopened';
    p.spent := 0;
    p.repeat_cleared := false;
    p.since := greatest(clock_timestamp(), not_before);
    p.expires_at := nullif(expires_at, 'infinity');
    p.max_attempts := max_attempts;
    p.approval := coalesce(approval, p.approval);
    p.position := case when p.ordering_key is not null then nextval('sendproof.positions') end;
    p.due_at := case when p.ordering_key is null then p.since end;
    perform sendproof._step(p, 'failed', 'host');
    return true;
end $$;
CREATE FUNCTION sendproof._reopen_for_host(intent uuid, not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, approval text) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    r sendproof._records;
begin
    if sendproof._is_in_old_table(intent) then
        return sendproof._reopen(intent, not_before, expires_at, max_attempts, approval);
    end if;
    r := sendproof._lock_intent(intent, null, '{failed}');
    if r.is_restored is not false or r.is_erased then
        return false;
    end if;
    r.expires_at := nullif(expires_at, 'infinity');
    r.max_attempts := max_attempts;
    r.approval := coalesce(approval, r.approval);
    perform sendproof._start_again(r, greatest(clock_timestamp(), not_before), 'host');
    return true;
end $$;
CREATE FUNCTION sendproof._require_handover() RETURNS void
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select sendproof._refuse('55000', 'release 0.1.0 still serves this database',
                             'Start a relay or a worker of this release first.')
    where not sendproof._is_handed_over()
$$;
CREATE FUNCTION sendproof._require_no_restore_pending() RETURNS void
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select sendproof._refuse('55000', 'the database was restored or failed over, and no relay has dealt with that yet')
    where sendproof._is_restore_pending()
$$;
CREATE FUNCTION sendproof._resolve_v010(intent uuid, status text, evidence text, attempt integer, receipt text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    p sendproof.progress;
begin
    select * into strict p from sendproof.progress where id = intent for update;
    if status = 'abandoned' and p.state = 'unresolved' then
        p.state := 'abandoned';
        p.reason := 'requested';
        p.lookup_at := null;
        perform sendproof._step(p, 'unresolved', 'operator', evidence);
        return 'recorded';
    elsif status = 'abandoned' or p.attempts = 0 and not p.restored then
        perform sendproof._refuse('SP002', format('it is %s, so it cannot be resolved as %s', p.state, status));
    end if;
    return case when status = 'not_accepted' then sendproof._refute(p, evidence, attempt)
                else sendproof._accept(p, status, evidence, attempt, receipt) end;
end $$;
CREATE FUNCTION sendproof._routes() RETURNS text[]
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
    with recursive found (route) as (
        (select route from sendproof.progress order by route limit 1)
        union all
        select (select p.route from sendproof.progress p where p.route > found.route order by p.route limit 1)
        from found where found.route is not null
    )
    select coalesce(array_agg(route), '{}') from found where route is not null
$$;
CREATE FUNCTION sendproof._salt() RETURNS bytea
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    if not exists (select from sendproof.installation) then
        if exists (select from sendproof.outbox) and not exists (select from sendproof.installation) then
            perform sendproof._refuse('55000', 'the table sendproof.installation was emptied; run `sendproof migrate`');
        end if;
        perform sendproof._install();
    end if;
    return (select salt from sendproof.installation);
end $$;
CREATE FUNCTION sendproof._seal(intent uuid) RETURNS void
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    update sendproof.outbox o set seed = sendproof._seed(o) where o.id = intent and o.seed is null
$$;
CREATE FUNCTION sendproof._start(actor text, route text DEFAULT NULL::text, alone boolean DEFAULT false, OUT now timestamp with time zone, OUT owner text, OUT is_restore_pending boolean, OUT is_paused boolean, OUT has_gates boolean) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    if pg_is_in_recovery() then
        perform sendproof._refuse('25006', 'this server is a read-only standby');
    end if;
    perform set_config('sendproof.actor', actor, true),
            set_config('idle_in_transaction_session_timeout', '10s', true),
            set_config('lock_timeout', '12s', true),
            case when current_setting('synchronous_commit') in ('off', 'local')
                 then set_config('synchronous_commit', 'on', true) end,
            case when alone then pg_advisory_xact_lock(1936748081, hashtext(route))
                 else pg_advisory_xact_lock_shared(1936748081, hashtext(route)) end;
    select clock_timestamp(), sendproof._actor(),
           (select lineage from sendproof.installation) is distinct from sendproof._lineage(),
           exists (select from sendproof.routes r where r.name = _start.route and r.paused_at is not null),
           exists (select from sendproof.route_gates g where g.route = _start.route)
    into now, owner, is_restore_pending, is_paused, has_gates;
end $$;
CREATE FUNCTION sendproof._start_again(r sendproof._records, due_at timestamp with time zone, source text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    r.since := due_at;
    r.spent := 0;
    r.place := case when r.ordering_key is not null then 0 end;
    perform sendproof._write_step(sendproof._enter(r, 'pending', 'reopened'), source);
end $$;
CREATE FUNCTION sendproof._step(p sendproof.progress, was text, source text, evidence text DEFAULT NULL::text, attempt integer DEFAULT NULL::integer, verdict text DEFAULT NULL::text, receipt text DEFAULT NULL::text, contradiction boolean DEFAULT false) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
begin
    p.seq := p.seq + 1;
    p.updated_at := clock_timestamp();
    p.hash := sendproof._link(p.hash, array[
        p.seq::text, sendproof._micros(p.updated_at)::text, p.state, p.reason, attempt::text, sendproof._actor(),
        verdict, source, evidence, null, receipt, null, contradiction::text]);
    if p.state <> was then
        p.line := null;
        p.replay_at := null;
        p.replay_ordered := false;
    end if;
    if sendproof._is_open(was) and not sendproof._is_open(p.state) then
        p.due_at := p.updated_at;
        p.position := null;
    end if;
    insert into sendproof.history (intent_id, seq, at, state, reason, attempt, owner, verdict, source, evidence,
                                   receipt, contradiction, hash)
    values (p.id, p.seq, p.updated_at, p.state, p.reason, attempt, sendproof._actor(), verdict, source, evidence,
            receipt, contradiction, p.hash);
    update sendproof.progress t
    set state = p.state, reason = p.reason, seq = p.seq, updated_at = p.updated_at, hash = p.hash, since = p.since,
        due_at = p.due_at, expires_at = p.expires_at, lookup_at = p.lookup_at, replay_at = p.replay_at,
        position = p.position, spent = p.spent, max_attempts = p.max_attempts, early_refusal = p.early_refusal,
        replay_ordered = p.replay_ordered, restored = p.restored, repeat_cleared = p.repeat_cleared,
        doubts = p.doubts, line = p.line, approval = p.approval, receipt = p.receipt, dispute = p.dispute
    where t.id = p.id;
    if contradiction then
        insert into sendproof.contradictions values (p.route, p.updated_at);
    end if;
    if p.state <> was then
        perform sendproof._follow_up(array[p.id]);
    end if;
end $$;
CREATE FUNCTION sendproof._store(tid tid[], state text[], reason text[], seq integer[], hash bytea[], updated_at timestamp with time zone[], since timestamp with time zone[], due_at timestamp with time zone[], expires_at timestamp with time zone[], first_attempt_at timestamp with time zone[], started_at timestamp with time zone[], deadline_at timestamp with time zone[], lookup_at timestamp with time zone[], replay_at timestamp with time zone[], endpoint bigint[], claim bigint[], place bigint[], attempts integer[], spent integer[], times_unresolved integer[], http_status integer[], early_refusal boolean[], replay_ordered boolean[], restored boolean[], repeat_cleared boolean[], doubts text[], line text[], receipt text[], route_version text[], dispute text[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET jit TO 'off'
    AS $$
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
CREATE FUNCTION sendproof._store_acceptances(tids tid[], hashes bytea[], receipts text[], at timestamp with time zone, status integer, look_up timestamp with time zone) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET jit TO 'off'
    AS $$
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
CREATE FUNCTION sendproof._store_claims(tids tid[], hashes bytea[], permits text[], at timestamp with time zone, deadline timestamp with time zone, due timestamp with time zone, to_endpoint bigint, token bigint, version text, cleared boolean) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET jit TO 'off'
    AS $$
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
CREATE FUNCTION sendproof._store_usual_acceptances(ids uuid[], claims bigint[], hashes bytea[], statuses integer[], receipts text[], at timestamp with time zone) RETURNS uuid[]
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    stored uuid[];
begin
    if ids = '{}' then
        return ids;
    end if;
    with gone as (
        delete from sendproof.open_intents s
        using (select unnest(ids), unnest(claims), unnest(hashes), unnest(statuses), unnest(receipts))
              n (id, claim, hash, status, receipt)
        where s.id = n.id and s.claim = n.claim and s.seq = 2
          and (s.xmax = 0 or (select true from sendproof.open_intents l where l.id = s.id for update skip locked))
        returning s.id, s.route, s.updated_at, s.endpoint, s.route_version, s.claimed_by, s.permit, s.ordering_key,
                  s.repeat_group, n.hash, n.status, n.receipt
    ), closed as (
        insert into sendproof.closed_intents (id, route, state, reason, seq, attempts, closed_at, updated_at, claimed_at,
                                              endpoint, route_version, claimed_by, permit, hash, http_status, receipt)
        select g.id, g.route, 'acknowledged', 'accepted', 3, 1, at, at, g.updated_at,
               g.endpoint, g.route_version, g.claimed_by, g.permit, g.hash, g.status, g.receipt
        from gone g
    ), woken as (
        insert into sendproof.wakeups (route, ordering_key, first_id, repeat_group)
        select g.route, g.ordering_key, null::uuid, null::uuid from gone g where g.ordering_key is not null
        union all
        -- The caller has the route's lock alone, so no repeat can start to wait unseen.
        select g.route, null, g.id, g.repeat_group from gone g
        where g.repeat_group is not null
          and (select true from sendproof.open_intents w
               where w.route = g.route and w.wait_key = 'wait/repeat/' || g.repeat_group limit 1)
    ), closing as (
        insert into sendproof.closings as c (at, route, state, ids)
        select at, min(g.route), 'acknowledged', array_agg(g.id) from gone g having count(*) > 0
        returning c.number, c.ids
    ), noted as (
        insert into sendproof.feed (at, number) select at, c.number from closing c
    )
    select c.ids into stored from closing c;
    return coalesce(stored, '{}');
end $$;
CREATE FUNCTION sendproof._store_usual_claims(ids uuid[], hashes bytea[], permits text[], most integer, at timestamp with time zone, deadline timestamp with time zone, to_endpoint bigint, token bigint, version text, watches_repeats boolean, own_endpoints bigint[]) RETURNS uuid[]
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    actor  text := sendproof._actor();
    stored uuid[];
begin
    if ids = '{}' then
        return ids;
    end if;
    with claimed as (
        update sendproof.open_intents s
        set state = 'attempted', reason = 'claimed', seq = 2, attempts = 1, hash = n.hash, updated_at = at,
            claimed_by = actor, permit = n.permit, claim = token, deadline_at = deadline, endpoint = coalesce(n.endpoint, to_endpoint),
            route_version = version, repeat_cleared = nullif(watches_repeats, false),
            repeat_group = case when watches_repeats then coalesce(s.repeat_group, s.id) end
        from (select unnest(ids), unnest(hashes), unnest(permits), unnest(own_endpoints) limit greatest(most, 0))
            n (id, hash, permit, endpoint)
        where s.id = n.id and s.seq = 1
          and (s.xmax = 0 or (select true from sendproof.open_intents l where l.id = s.id for no key update skip locked))
        returning s.id
    )
    select coalesce(array_agg(id), '{}') into stored from claimed;
    return stored;
end $$;
CREATE FUNCTION sendproof._switch(route text, paused boolean) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    insert into sendproof.routes as r (name, paused_at, switched_by)
    values (route, case when paused then clock_timestamp() end, sendproof._actor())
    on conflict (name) do update set paused_at = excluded.paused_at, switched_by = excluded.switched_by
    where (r.paused_at is not null) <> paused
$$;
CREATE FUNCTION sendproof._take_dispatch_turn(route text) RETURNS void
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select pg_advisory_xact_lock(1936748080, hashtext(route))
$$;
CREATE FUNCTION sendproof._take_wakeups(of_route text, most integer) RETURNS TABLE(ordering_key text, first_id uuid, repeat_group uuid, approval text, prerequisite uuid)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    has_old_holds boolean := exists (select from sendproof.progress p where p.route = of_route and p.state = 'held');
begin
    return query
    with taken as (
        delete from sendproof.wakeups
        where ctid = any (array(
            select w.ctid from sendproof.wakeups w
            where w.route = of_route
              and case when w.ordering_key is null
                       then not has_old_holds and (select true from sendproof.progress p where p.id = coalesce(w.first_id, w.prerequisite)) is null
                       else (select true from sendproof.progress p where p.route = of_route and p.ordering_key = w.ordering_key
                                                                     and p.position is not null limit 1) is null end
            limit most for update skip locked))
        returning *
    )
    select distinct t.ordering_key::text, t.first_id, coalesce(t.repeat_group, t.first_id), t.approval, t.prerequisite from taken t
    -- An approval is news unless it was last given when the hold saw it.
    where t.approval is null
       or t.seen is distinct from (select a.approved_at from sendproof.approvals a where a.approval = t.approval collate "C");
end $$;
CREATE FUNCTION sendproof._timeline() RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    return left(pg_walfile_name(pg_current_wal_lsn()), 8);
exception when feature_not_supported or object_not_in_prerequisite_state or insufficient_privilege then
    return 'unknown';
end $$;
CREATE FUNCTION sendproof._track() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    since timestamptz := greatest(new.created_at, new.not_before);
    place bigint;
    waits boolean := false;
begin
    -- It takes no lock on the prerequisite, so a relay looks once more after the commit.
    if new.after is not null and not sendproof._is_accepted(new.after) then
        waits := true;
        insert into sendproof.dependents (id, prerequisite, route) values (new.id, new.after, new.route);
        insert into sendproof.wakeups (route, prerequisite) values (new.route, new.after);
    end if;
    if new.ordering_key is not null then
        place := nextval('sendproof.positions');
        insert into sendproof.wakeups (route, ordering_key) values (new.route, new.ordering_key);
    end if;
    insert into sendproof.open_intents (id, route, state, reason, seq, attempts, since, updated_at, expires_at,
                                        ordering_key, place, wait_rank, wait_key)
    select new.id, new.route, 'pending', 'stored', 1, 0, since, new.created_at, nullif(new.expires_at, 'infinity'),
           new.ordering_key, place, sendproof._micros(since),
           case when waits then 'wait/prerequisite'
                when place is not null then 'wait/order'
                when since > new.created_at then 'wait/time'
                else sendproof._ready_key(new.priority, new.tenant) end
    from sendproof.installation where is_handed_over;
    if not found then
        perform sendproof._track_v010(new);
    end if;
    return null;
end $$;
CREATE FUNCTION sendproof._track_v010(o sendproof.outbox) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    since timestamptz := greatest(o.created_at, o.not_before);
begin
    -- That release would ignore these, and make the route's usual call at once.
    if o.operation is not null or o.after is not null then
        perform sendproof._require_handover();
    end if;
    insert into sendproof.progress (id, route, state, reason, updated_at, since, due_at, expires_at, max_attempts,
                                    ordering_key, position, approval, hash)
    values (o.id, o.route, 'pending', 'stored', o.created_at, since, case when o.ordering_key is null then since end,
            nullif(o.expires_at, 'infinity'), o.max_attempts, o.ordering_key,
            case when o.ordering_key is not null then nextval('sendproof.positions') end, o.approval, sendproof._seed(o));
end $$;
CREATE FUNCTION sendproof._unpark(of_route text, of_line text, in_state text) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    waiting uuid[] := array(select id from sendproof.progress
                            where route = of_route and line = of_line collate "C" and state || '' = in_state order by id);
    moved   integer;
begin
    update sendproof.progress set line = null, due_at = clock_timestamp()
    where id = any (array(select id from sendproof.progress where id = any (waiting) for no key update skip locked))
      and line || '' = of_line;
    get diagnostics moved = row_count;
    return moved = cardinality(waiting);
end $$;
CREATE FUNCTION sendproof._version(OUT migrations integer, OUT functions integer, OUT checksum text) RETURNS record
    LANGUAGE sql IMMUTABLE
    AS $$ select 16, 2, 'acff45abc7f4878c420914fe92462a01718dce86be40f688ab094cd3363d7bf5' $$;
CREATE FUNCTION sendproof._wait_cause(gate sendproof.route_gates) RETURNS text
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select case
        when gate.quiet_until > now() then 'retry_after'
        when gate.opened_by = 'account' then 'account'
        when gate.opened_by is not null then 'breaker'
        -- A rate that is not used up has half a second of turns saved.
        when gate.wait_key = 'wait/route' then case when gate.rate_at > now() - interval '400 ms' then 'rate' end
        when gate.release_at is null then null
        when gate.wait_key = 'wait/cap' then 'max_unresolved'
        when gate.failures > 0 and gate.release_at > now() + interval '1 s' then 'breaker'
        when gate.rate_at > now() - interval '1 s' then 'destination_rate'
        else 'slow_destination'
    end
$$;
CREATE FUNCTION sendproof._waiting_for(of_route text, keys text[], limits integer[], last_ranks bigint[]) RETURNS TABLE(number integer, id uuid)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return query
    select k.number::integer, head.id
    from unnest(keys, limits, last_ranks) with ordinality k (wait_key, most, last_rank, number),
         lateral (select s.id from sendproof.open_intents s
                  where s.route = of_route and s.wait_key = k.wait_key collate "C" and s.wait_rank <= k.last_rank
                    and s.state <> 'attempted'
                    and (k.wait_key <> 'wait/time' or s.xmax = 0
                         or (select true from sendproof.open_intents l where l.id = s.id for no key update skip locked))
                  order by s.wait_rank limit k.most) head;
end $$;
CREATE FUNCTION sendproof._wake(of_route text) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    keys     text[];
    firsts   uuid[];
    approved text[];
    first    record;
    given    text;
begin
    with woken as (
        delete from sendproof.wakeups
        where ctid = any (array(select ctid from sendproof.wakeups where route = of_route limit 2000))
        returning *
    )
    select array_agg(ordering_key) filter (where ordering_key is not null),
           array_agg(first_id) filter (where first_id is not null),
           array_agg(approval) filter (where approval is not null and seen is distinct from
               (select a.approved_at from sendproof.approvals a where a.approval = woken.approval collate "C"))
    into keys, firsts, approved
    from woken;
    if keys is not null then
        with heads as materialized (
            select head.id, k.key
            from (select unnest(keys) group by 1) k (key),
                 lateral (select id, position from sendproof.progress
                          where route = of_route and ordering_key = k.key collate "C" and position is not null
                          order by position limit 1) head
            where head.position > 0
        ), granted as (
            update sendproof.progress
            set position = -position,
                due_at = case when state = 'pending' then greatest(since, clock_timestamp()) else due_at end
            where id = any (array(select id from sendproof.progress where id = any (array(select id from heads))
                                  for no key update skip locked))
              and position + 0 > 0
            returning id
        )
        insert into sendproof.wakeups (route, ordering_key)
        select of_route, key from heads where id not in (select id from granted);
    end if;
    for first in
        select f.id, l.line, l.state
        from (select unnest(firsts) group by 1) f (id),
             -- One that was reopened since has given up its place.
             lateral (select coalesce((select state from sendproof.progress where id = f.id and repeat_cleared),
                                      'failed')) s (state),
             lateral (values ('first:' || f.id, 'pending', not sendproof._is_open(s.state)),
                             ('watch:' || f.id, 'pending', not sendproof._is_open(s.state) or s.state = 'unresolved'),
                             ('first:' || f.id, 'held', s.state in ('failed', 'cancelled'))) l (line, state, moves)
        where l.moves and (select true from sendproof.progress p
                           where p.route = of_route and p.line = l.line collate "C" order by p.id limit 1)
    loop
        if not sendproof._unpark(of_route, first.line, first.state) then
            insert into sendproof.wakeups (route, first_id) values (of_route, first.id);
        end if;
    end loop;
    foreach given in array coalesce(approved, '{}') loop
        if not sendproof._unpark(of_route, 'approval:' || given, 'held') then
            insert into sendproof.wakeups (route, approval) values (of_route, given);
        end if;
    end loop;
    return keys is not null or firsts is not null;
end $$;
CREATE FUNCTION sendproof._warn_of_unknown_route(route text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    if exists (select from sendproof.routes where rules is not null) then
        raise warning using message = format('sendproof: no process has ever had the route %L', route),
                            hint = 'Check its spelling. The intent is held until a process has that route.';
    end if;
end $$;
CREATE FUNCTION sendproof._write(records sendproof._records[], steps sendproof.history[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    ids uuid[] := array(select id from unnest(records));
begin
    insert into sendproof.history (intent_id, at, seq, attempt, http_status, contradiction, state, reason, owner, verdict,
                                   source, evidence, receipt, route_version, hash)
    select * from sendproof._implied_steps where intent_id = any (ids)
    union all
    select intent_id, at, seq, attempt, http_status, contradiction, state, reason, owner, verdict,
           source, evidence, receipt, route_version, hash
    from unnest(steps);
    perform sendproof._put(records);
    perform sendproof._note_changes(steps);
    with stepped as materialized (
        select * from unnest(records) where id = any (array(select intent_id from unnest(steps)))
    ), counted as (
        insert into sendproof.contradictions (route, at)
        select r.route, s.at from unnest(steps) s, stepped r where s.contradiction and r.id = s.intent_id
    )
    insert into sendproof.wakeups (route, ordering_key, first_id, repeat_group, prerequisite)
    select route, ordering_key, null::uuid, null::uuid, null::uuid from stepped
    where ordering_key is not null and (place is not null or not sendproof._is_open(state))
    union all
    select route, null, id, repeat_group, null from stepped where repeat_group is not null and state <> 'attempted'
    union all
    select route, null, null, null, prerequisite from stepped where prerequisite is not null and state = 'pending';
    if exists (select from sendproof.routes
               where name = any (array(select route from unnest(records))) and rules #> '{notify,on}' is not null) then
        perform sendproof._notify(array_agg(intent_id), array_agg(seq)) from unnest(steps);
    end if;
end $$;
CREATE FUNCTION sendproof._write_gates(of_route text, gates json, has_recovered boolean) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    insert into sendproof.route_gates
    select * from json_populate_recordset(
        json_populate_record(null::sendproof.route_gates, json_build_object('route', of_route, 'updated_at', now())), gates)
    on conflict (route, wait_key) do update
    set (rate_at, quiet_until, failures, trips, opened_by, probe_at, probe, healthy_probe, healthy_probe_at,
         distrusts_healthy, clean_run, allowance, release_at, room, updated_at)
      = (excluded.rate_at, excluded.quiet_until, excluded.failures, excluded.trips, excluded.opened_by, excluded.probe_at,
         excluded.probe, excluded.healthy_probe, excluded.healthy_probe_at, excluded.distrusts_healthy, excluded.clean_run,
         excluded.allowance, excluded.release_at, excluded.room, excluded.updated_at);
    if has_recovered then
        update sendproof.route_gates set release_at = now() where route = of_route and release_at > now();
    end if;
end $$;
CREATE FUNCTION sendproof._write_json(records json, steps json) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    perform sendproof._write(array(select json_populate_recordset(null::sendproof._records, records)),
                             array(select json_populate_recordset(null::sendproof.history, steps)));
end $$;
CREATE FUNCTION sendproof._write_step(r sendproof._records, source text, evidence text DEFAULT NULL::text, attempt integer DEFAULT NULL::integer, verdict text DEFAULT NULL::text, receipt text DEFAULT NULL::text, contradiction boolean DEFAULT false) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    step sendproof.history;
begin
    r.seq := r.seq + 1;
    r.updated_at := clock_timestamp();
    r.hash := sendproof._link(r.hash, array[
        r.seq::text, sendproof._micros(r.updated_at)::text, r.state, r.reason, attempt::text, sendproof._actor(),
        verdict, source, evidence, null, receipt, null, contradiction::text]);
    select r.id, r.updated_at, r.seq, attempt, null, contradiction, r.state, r.reason, sendproof._actor(), verdict, source,
           evidence, receipt, null, r.hash
    into step;
    perform sendproof._write(array[r], array[step]);
end $$;
CREATE FUNCTION sendproof.approve(approval text, route text, destination text, expires_at timestamp with time zone, payload anycompatible DEFAULT NULL::text, operation text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    bytes bytea;
begin
    if coalesce(octet_length(approval), 0) not between 1 and 512 or approval like 'intent:%' then
        perform sendproof._refuse('22023', 'approval must be 1 to 512 bytes, and not start with "intent:"');
    end if;
    if coalesce(octet_length(route), 0) not between 1 and 100 or octet_length(destination) > 1024 then
        perform sendproof._refuse('22023', 'route must be 1 to 100 bytes, and destination at most 1024');
    end if;
    if operation is not null and payload is null then
        perform sendproof._refuse('22023', 'an approval that names an operation must name the payload too');
    end if;
    perform sendproof._check_expiry(expires_at);
    if pg_typeof(payload) = 'bytea'::regtype then
        bytes := payload;
    else
        bytes := convert_to(sendproof._as_text(payload), 'UTF8');
    end if;
    insert into sendproof.approvals as known (approval, route, destination, fingerprint, expires_at, approved_by, approved_at)
    select approve.approval, approve.route, approve.destination,
           sendproof._content_fingerprint(sendproof._salt(), approve.route, approve.destination, approve.operation, bytes),
           approve.expires_at, sendproof._actor(), clock_timestamp()
    on conflict on constraint approvals_pkey do update
    set expires_at = excluded.expires_at, approved_by = excluded.approved_by, approved_at = excluded.approved_at
    where (known.route, known.destination, known.fingerprint)
          is not distinct from (excluded.route, excluded.destination, excluded.fingerprint);
    if not found then
        perform sendproof._refuse('SP001', format('approval %L is taken, for another route, destination or payload', approval),
                                  'Give each approval a name of its own.');
    end if;
    insert into sendproof.wakeups (route, approval) values (route, approval);
end $$;
CREATE FUNCTION sendproof.approve_intent(id uuid, expires_at timestamp with time zone, seq integer DEFAULT NULL::integer) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    r sendproof._records;
begin
    perform sendproof._check_expiry(expires_at);
    r := sendproof._lock_intent(id, seq, '{pending,held,unresolved}');
    if r.id is null then
        return false;
    end if;
    r.approval := 'intent:' || id;
    insert into sendproof.approvals (approval, route, destination, fingerprint, expires_at, approved_by, approved_at, used_by)
    select r.approval, o.route, o.destination, o.fingerprint, approve_intent.expires_at, sendproof._actor(),
           clock_timestamp(), o.id
    from sendproof.outbox o where o.id = r.id
    on conflict (approval) do update
    set expires_at = excluded.expires_at, approved_by = excluded.approved_by, approved_at = excluded.approved_at;
    if r.state = 'held' and r.reason in ('approval_required', 'approval_expired') then
        r := sendproof._enter(r, 'pending', 'approved');
    end if;
    perform sendproof._write_step(r, 'approver',
                                  'approved until ' || to_char(expires_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'));
    return true;
end $$;
CREATE FUNCTION sendproof.cancel(id uuid, seq integer DEFAULT NULL::integer) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    r sendproof._records;
begin
    if sendproof._is_in_old_table(id) then
        return sendproof._cancel_v010(id);
    end if;
    r := sendproof._lock_intent(id, seq, '{pending,held}');
    if r.id is null then
        return false;
    end if;
    perform sendproof._write_step(sendproof._enter(r, 'cancelled', 'requested'), 'host');
    return true;
end $$;
CREATE FUNCTION sendproof.changes(after text DEFAULT NULL::text, max integer DEFAULT 100) RETURNS TABLE(cursor text, id uuid, route text, tenant text, scope text, key text, seq integer, state text, reason text, receipt text, at timestamp with time zone)
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $_$
#variable_conflict use_column
declare
    parts    text[] := regexp_match(changes.after, '^([0-9a-f]{8})\.(\d{1,18})\.(\d{1,9})$');
    bounds   sendproof.feed_bounds;
    earliest bigint;
    skipped  integer := coalesce(parts[3]::integer, 0);
    room     integer := changes.max;
    batch    record;
    prefix   text;
begin
    if room is null or room not between 1 and 10000 then
        perform sendproof._refuse('22023', 'max must be from 1 to 10000');
    elsif changes.after is not null and parts is null then
        perform sendproof._refuse('22023', 'the cursor is malformed', 'Pass the last cursor that you read, or null at first.');
    elsif exists (select from sendproof.installation) and sendproof._is_restore_pending() then
        perform sendproof._refuse('55000', 'this server is a standby, or was restored and no relay has dealt with that yet');
    end if;
    select * into bounds from sendproof.feed_bounds;
    earliest := coalesce(parts[2]::bigint + (skipped = 0)::integer, bounds.removed_up_to + 1);
    if parts is not null and (parts[1] is distinct from bounds.epoch
                              or parts[2]::bigint > (select last_value from sendproof.feed_positions)) then
        perform sendproof._refuse('SP003', 'the cursor is from before a restore, or from another database',
                                  'Start again from null, and compare your records with sendproof.intents.');
    elsif earliest <= bounds.removed_up_to then
        perform sendproof._refuse('SP003', 'the cursor is too old: retention has removed changes that came after it',
                                  'Start again from null, and compare your records with sendproof.intents.');
    end if;
    for batch in
        select f.position, f.seqs,
               coalesce(f.ids, (select c.ids from sendproof.closings c where c.at = f.at and c.number = f.number)) as ids
        from sendproof.feed f where f.position >= earliest order by f.position limit room + 1
    loop
        prefix := bounds.epoch || '.' || batch.position || '.';
        if batch.position > earliest then
            skipped := 0;
        end if;
        return query
        select prefix || (skipped + n.place) % cardinality(batch.ids), o.id, o.route::text, o.tenant::text, o.scope::text,
               o.key::text, coalesce(n.seq, 3), coalesce(h.state, c.state::text), coalesce(h.reason, c.reason),
               case when h.state is null or h.state in ('acknowledged', 'confirmed', 'undelivered') then c.receipt end,
               coalesce(h.at, c.closed_at)
        from unnest(batch.ids[skipped + 1 : skipped + room], batch.seqs[skipped + 1 : skipped + room])
             with ordinality n (id, seq, place)
        join sendproof.outbox o on o.id = n.id
        left join sendproof.closed_intents c on c.id = n.id
        left join lateral (select l.state, l.reason, l.at from sendproof.history l
                           where c.claimed_by is null and l.intent_id = n.id and l.seq = coalesce(n.seq, 3) offset 0) h on true
        order by n.place;
        room := room - greatest(coalesce(cardinality(batch.ids), 0) - skipped, 0);
        exit when room <= 0;
    end loop;
end $_$;
CREATE FUNCTION sendproof.delete_endpoint(id uuid) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    delete from sendproof.endpoints e where e.id = delete_endpoint.id
$$;
CREATE FUNCTION sendproof.derive_key(scope text, sender text, event_time timestamp with time zone, payload anycompatible, bucket interval DEFAULT '00:01:00'::interval) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    bytes bytea;
begin
    if event_time is null or not isfinite(event_time) or payload is null then
        perform sendproof._refuse('22023', 'derive_key needs a payload and a finite event_time');
    end if;
    if bucket is null or bucket <= '0' or date_trunc('month', bucket) <> '0' then
        perform sendproof._refuse('22023', 'bucket must be a positive interval, in days or less');
    end if;
    if pg_typeof(payload) = 'bytea'::regtype then
        bytes := payload;
    else
        bytes := convert_to(sendproof._as_text(payload), 'UTF8');
    end if;
    return 'derived-' || encode(sha256(bytes || sendproof._link(sendproof._salt(), array[
        scope, sender, sendproof._micros(date_bin(bucket, event_time, '1970-01-01Z'))::text])), 'hex');
end $$;
CREATE FUNCTION sendproof.erase(id uuid, seq integer DEFAULT NULL::integer) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    r         sendproof._records := sendproof._lock_intent(id, seq, '{pending,held,attempted,unresolved,acknowledged,'
                                                                    'confirmed,undelivered,failed,cancelled,abandoned}');
    recipient text := (select o.destination from sendproof.outbox o where o.id = erase.id);
begin
    perform sendproof._require_no_restore_pending();
    if r.id is null or r.is_erased and r.state not in ('pending', 'held') then
        return false;
    end if;
    perform sendproof._seal(r.id);
    update sendproof.outbox o set payload = null, payload_bytes = null, headers = null, destination = null, is_erased = true
    where o.id = r.id;
    delete from sendproof.excerpts where intent_id = r.id;
    delete from sendproof.replies where intent_id = r.id;
    delete from sendproof.deliveries where intent_id = r.id;
    delete from sendproof.approvals a
    where a.approval = any (array[r.approval, (select o.approval from sendproof.outbox o where o.id = r.id)] collate "C")
      and a.destination = recipient and coalesce(a.used_by, r.id) = r.id;
    if r.state in ('pending', 'held') then
        r := sendproof._enter(r, 'cancelled', 'erased');
    elsif r.state = 'unresolved' then
        r.replay_at := null;
        r.is_ordered_replay := false;
        r.wait_key := 'doubt';
    elsif r.state = 'attempted' then
        r.wait_key := 'attempt';
    end if;
    perform sendproof._write_step(r, 'operator', 'its payload and destination are erased');
    perform sendproof._forget_gate(r.route, recipient);
    return true;
end $$;
CREATE FUNCTION sendproof.lock_endpoint(id uuid) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    perform from sendproof.endpoints e where e.id = lock_endpoint.id for update;
end $$;
CREATE FUNCTION sendproof.mark_exported(times timestamp with time zone[], numbers bigint[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    update sendproof.closings c set is_exported = true
    from unnest(times, numbers) n (at, number)
    where c.at = n.at and c.number = n.number and not c.is_exported;
end $$;
CREATE FUNCTION sendproof.pause(route text, paused boolean DEFAULT true) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select pg_advisory_xact_lock(1936748081, hashtext(route));
    insert into sendproof.routes as r (name, paused_at, switched_by)
    values (route, case when paused then clock_timestamp() end, sendproof._actor())
    on conflict (name) do update set paused_at = excluded.paused_at, switched_by = excluded.switched_by
    where (r.paused_at is not null) <> paused;
    delete from sendproof.tickets t where t.route = pause.route and paused;
$$;
CREATE FUNCTION sendproof.probe(route text) RETURNS integer
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select pg_advisory_xact_lock(1936748081, hashtext(route));
    update sendproof.route_gates g set release_at = clock_timestamp() where g.route = probe.route and release_at is not null;
    with hastened as (
        update sendproof.route_gates g set probe_at = clock_timestamp()
        where g.route = probe.route and probe_at is not null
        returning 1
    )
    select count(*)::integer from hastened;
$$;
CREATE FUNCTION sendproof.probe_endpoint(route text, id uuid) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
begin
    if exists (select from sendproof.route_gates g where g.route = route and wait_key = 'wait/to/' || id) then
        perform pg_advisory_xact_lock(1936748081, hashtext(route));
        update sendproof.route_gates g
        set probe_at = case when probe_at is not null then clock_timestamp() end,
            release_at = case when release_at is not null then clock_timestamp() end
        where g.route = route and wait_key = 'wait/to/' || id;
    end if;
end $$;
CREATE FUNCTION sendproof.publish(route text, tenant text, event_type text, payload anycompatible, key text DEFAULT NULL::text, sender text DEFAULT NULL::text, sender_evidence text DEFAULT NULL::text) RETURNS TABLE(id uuid, endpoint uuid, result text, state text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
#variable_conflict use_column
declare
    as_text  text := case when pg_typeof(publish.payload) <> 'bytea'::regtype then sendproof._as_text(publish.payload) end;
    as_bytes bytea;
    bytes    bytea;
    kind     text := (select r.rules ->> 'kind' from sendproof.routes r where r.name = publish.route);
    problem  text;
    print    bytea;
    first    sendproof.events;
    stored   uuid[];
begin
    if pg_typeof(publish.payload) = 'bytea'::regtype then
        as_bytes := publish.payload;
    end if;
    bytes := coalesce(as_bytes, convert_to(as_text, 'UTF8'));
    -- Checked here, so that a fault shows even while nobody subscribes.
    problem := case
        when coalesce(octet_length(publish.route), 0) not between 1 and 100 then 'route is required, and at most 100 bytes'
        when kind <> 'webhooks' then format('the route %L is not of the webhooks kind; use sendproof.send', publish.route)
        when coalesce(octet_length(publish.tenant), 0) not between 1 and 512 then 'tenant must be 1 to 512 bytes'
        when coalesce(event_type, '') collate "C" !~ '^[A-Za-z0-9_.:/-]{1,100}$'
            then 'event_type must be 1 to 100 letters, digits or any of _ . : / -'
        when bytes is null then 'payload is required'
        when octet_length(bytes) > 1048576
            then 'the payload is ' || octet_length(bytes) || ' bytes, over the limit of 1 MiB (1048576)'
        when octet_length(publish.key) not between 1 and 900 then 'key must be 1 to 900 bytes, or null for none'
    end;
    if problem is not null then
        perform sendproof._refuse('22023', problem);
    elsif kind is null then
        perform sendproof._warn_of_unknown_route(publish.route);
    end if;
    -- It goes round again if retention removed the first event between the two statements.
    while publish.key is not null loop
        print := sendproof._content_fingerprint(sendproof._salt(), publish.route, publish.tenant, event_type, bytes);
        insert into sendproof.events values (publish.route, publish.tenant, publish.key, print, clock_timestamp(), '{}')
        on conflict do nothing;
        exit when found;
        select * into first from sendproof.events e
        where e.route = publish.route and e.tenant = publish.tenant and e.key = publish.key;
        continue when not found;
        if first.fingerprint <> print then
            perform sendproof._refuse('SP001', format('key %L is taken by an event with another type or payload', publish.key),
                                      'Give each event of a tenant its own key.');
        end if;
        return query select i.id, i.destination::uuid, 'already_stored', i.state::text
                     from sendproof.intents i where i.id = any (first.ids) order by i.id;
        return;
    end loop;
    with intents as (
        insert into sendproof.outbox (route, tenant, operation, payload, payload_bytes, destination, key, sender, sender_evidence)
        select publish.route, publish.tenant, event_type, as_text, as_bytes, e.id::text, publish.key || ':' || e.id,
               publish.sender, publish.sender_evidence
        from sendproof.endpoints e
        where e.route = publish.route and e.tenant = publish.tenant and e.disabled_reason is null
          and sendproof._is_subscribed(e.event_types, event_type)
        returning id, destination
    ), listed as (
        insert into sendproof.deliveries select id, destination::uuid from intents returning intent_id
    )
    select array_agg(intent_id) into stored from listed;
    if publish.key is not null and stored is not null then
        update sendproof.events e set ids = stored
        where e.route = publish.route and e.tenant = publish.tenant and e.key = publish.key;
    end if;
    return query select d.intent_id, d.endpoint, 'stored', 'pending'
                 from sendproof.deliveries d where d.intent_id = any (stored) order by d.intent_id;
end $_$;
CREATE FUNCTION sendproof.put_endpoint(endpoint jsonb) RETURNS text
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    insert into sendproof.endpoints as e
    select id, route, tenant, url, description, event_types, rate, deduplicates_ms,
           case when deduplicates_ms is not null then sendproof._actor() end, hashtextextended(gen_random_uuid()::text, 0),
           sealed, header_names, failing_since, disabled_reason, created_at, updated_at
    from jsonb_populate_record(null::sendproof.endpoints, endpoint)
    on conflict (id) do update
    set (url, description, event_types, rate, deduplicates_ms, sealed, header_names, failing_since, disabled_reason, updated_at)
          = (excluded.url, excluded.description, excluded.event_types, excluded.rate, excluded.deduplicates_ms, excluded.sealed,
             excluded.header_names, excluded.failing_since, excluded.disabled_reason, excluded.updated_at),
        declared_by = case when excluded.deduplicates_ms = e.deduplicates_ms then e.declared_by else excluded.declared_by end,
        target = case when (excluded.url, excluded.deduplicates_ms) is not distinct from (e.url, e.deduplicates_ms)
                      then e.target else excluded.target end
    returning declared_by
$$;
CREATE FUNCTION sendproof.release(id uuid, seq integer DEFAULT NULL::integer) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    r         sendproof._records := sendproof._lock_intent(id, seq, '{held}');
    is_repeat boolean := r.reason = 'repeat';
begin
    if r.id is null then
        return false;
    end if;
    r.repeat_cleared := r.repeat_cleared or is_repeat;
    perform sendproof._write_step(sendproof._enter(r, 'pending', 'released'), 'operator',
                                  case when is_repeat then 'the repeat is waived' end);
    return true;
end $$;
CREATE FUNCTION sendproof.replay(id uuid, seq integer DEFAULT NULL::integer) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    r sendproof._records := sendproof._lock_intent(id, seq, '{unresolved}');
begin
    if r.id is null or r.is_ordered_replay or not r.has_payload or r.expires_at <= clock_timestamp() then
        return false;
    end if;
    r.is_ordered_replay := true;
    r.replay_at := clock_timestamp();
    r.wait_key := 'wait/time';
    r.wait_rank := sendproof._micros(r.replay_at);
    perform sendproof._write_step(r, 'operator', 'a replay is ordered, and the risk of a duplicate accepted');
    return true;
end $$;
CREATE FUNCTION sendproof.resolve(id uuid, status text, evidence text, attempt integer DEFAULT NULL::integer, receipt text DEFAULT NULL::text, all_attempts boolean DEFAULT false, seq integer DEFAULT NULL::integer, OUT result text, OUT state text) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    r      sendproof._records;
    source text := case when sendproof._is_operator() then 'operator' else 'witness' end;
begin
    if status is null or status not in ('acknowledged', 'confirmed', 'undelivered', 'not_accepted', 'abandoned') then
        perform sendproof._refuse('22023', 'status must be acknowledged, confirmed, undelivered, not_accepted or abandoned');
    end if;
    if evidence is null or evidence !~ '\S' or octet_length(evidence) > 4096 then
        perform sendproof._refuse('22023', 'evidence is required, and at most 4096 bytes', 'Say what you saw, and where.');
    end if;
    if octet_length(receipt) > 1024 then
        perform sendproof._refuse('22023', 'receipt is over the limit of 1024 bytes');
    end if;
    if all_attempts and (status <> 'not_accepted' or attempt is not null) then
        perform sendproof._refuse('22023', 'all_attempts goes with not_accepted, and with no attempt');
    end if;
    if source = 'witness' and (status = 'abandoned' or all_attempts) then
        perform sendproof._refuse('42501', 'only an operator can abandon an intent, or refuse all of its attempts');
    end if;
    if status = 'not_accepted' then
        perform sendproof._require_no_restore_pending();
    end if;
    if sendproof._is_in_old_table(id) and source = 'operator' and not all_attempts then
        result := sendproof._resolve_v010(id, status, evidence, attempt, nullif(receipt, ''));
        select i.state into state from sendproof.intents i where i.id = resolve.id;
        return;
    end if;
    select * into r from sendproof._lock_records(array[id], true);
    if not found then
        perform sendproof._refuse('P0002', format('there is no intent %s', id));
    end if;
    if r.seq <> resolve.seq then
        result := 'moved';
    elsif status = 'abandoned' then
        if r.state <> 'unresolved' then
            perform sendproof._refuse('SP002', format('only an unresolved intent can be abandoned, and this one is %s', r.state));
        end if;
        perform sendproof._write_step(sendproof._enter(r, 'abandoned', 'requested'), 'operator', evidence);
        result := 'recorded';
    elsif r.attempts = 0 and not r.was_restored then
        perform sendproof._refuse('SP002', 'it was never attempted, so there is nothing to give evidence of');
    elsif status <> 'not_accepted' then
        result := sendproof._hear_acceptance(r, source, evidence, attempt, status, nullif(receipt, ''));
    elsif attempt not between 1 and r.attempts then
        perform sendproof._refuse('SP002', format('there is no attempt %s: the latest is %s', attempt, r.attempts));
    else
        result := sendproof._hear_refusal(r, source, evidence, attempt, all_attempts);
    end if;
    state := coalesce((select s.state from sendproof.open_intents s where s.id = resolve.id),
                      (select s.state from sendproof.closed_intents s where s.id = resolve.id));
end $$;
CREATE FUNCTION sendproof.restored(lossless boolean DEFAULT false) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    update sendproof.installation set lossless_once = lossless, lineage = case when lossless then lineage else '' end
$$;
CREATE FUNCTION sendproof.retry(id uuid, seq integer DEFAULT NULL::integer) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    r sendproof._records := sendproof._lock_intent(id, seq, '{failed}');
begin
    if r.id is null or r.is_restored or not r.has_payload or r.expires_at <= clock_timestamp() then
        return false;
    end if;
    perform sendproof._start_again(r, clock_timestamp(), 'operator');
    return true;
end $$;
CREATE FUNCTION sendproof.send(route text, payload anycompatible, destination text DEFAULT NULL::text, key text DEFAULT NULL::text, scope text DEFAULT NULL::text, on_conflict text DEFAULT 'error'::text, reopen_failed boolean DEFAULT false, headers jsonb DEFAULT NULL::jsonb, not_before timestamp with time zone DEFAULT NULL::timestamp with time zone, expires_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, ordering_key text DEFAULT NULL::text, sender text DEFAULT NULL::text, sender_evidence text DEFAULT NULL::text, approval text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, tenant text DEFAULT NULL::text, operation text DEFAULT NULL::text, after uuid DEFAULT NULL::uuid, OUT id uuid, OUT result text, OUT state text) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_column
declare
    as_text  text := case when pg_typeof(send.payload) <> 'bytea'::regtype then sendproof._as_text(send.payload) end;
    as_bytes bytea;
    same     boolean;
    at       timestamptz := clock_timestamp();
    -- Cheaper than `_micros`, and as exact for a time of this century.
    micros   bigint := date_part('epoch', at) * 1000000;
    our_salt bytea;
    is_known boolean;
begin
    -- The usual call, well inside every limit, goes without the triggers. They would cost the host's transaction
    -- half as much again. Anything else, a known key included, goes the whole way below.
    select salt, exists (select from sendproof.routes r where r.name = send.route and r.rules is not null)
    into our_salt, is_known from sendproof.installation where is_handed_over;
    if not is_known then
        perform sendproof._warn_of_unknown_route(left(send.route, 100));
    end if;
    if our_salt is not null
       and num_nonnulls(headers, not_before, expires_at, max_attempts, ordering_key, approval, priority, tenant, operation, after) = 0
       and octet_length(route) between 1 and 100 and key is distinct from '' and coalesce(scope, route) not in ('', 'sendproof.notify')
       and octet_length(concat(key, scope, destination, sender, sender_evidence)) <= 512
       and octet_length(as_text) <= 1048576 and on_conflict in ('error', 'keep_first', 'replace')
    then
        insert into sendproof.outbox (prepared, id, created_at, created_by, route, scope, key, destination, sender,
                                      sender_evidence, payload, fingerprint)
        values (true, sendproof._new_id(micros), at, sendproof._actor(), send.route, coalesce(send.scope, send.route),
                send.key, send.destination, send.sender, send.sender_evidence, as_text,
                sendproof._fingerprint(our_salt, send.route, send.destination, convert_to(as_text, 'UTF8')))
        on conflict (scope, key) do nothing
        returning id, 'stored', 'pending' into send.id, result, send.state;
        if found then
            insert into sendproof.open_intents (id, route, state, reason, seq, attempts, since, updated_at, wait_key, wait_rank)
            values (send.id, send.route, 'pending', 'stored', 1, 0, at, at, sendproof._ready_key(null, null), micros);
            return;
        end if;
    end if;
    if send.on_conflict not in ('error', 'keep_first', 'replace') then
        perform sendproof._refuse('22023', 'on_conflict must be ''error'', ''keep_first'' or ''replace''');
    end if;
    if pg_typeof(send.payload) = 'bytea'::regtype then
        as_bytes := send.payload;
    end if;
    -- It goes round again if the first intent has given up its key, or retention removed it between the two statements.
    result := 'stored';
    loop
        insert into sendproof.outbox (route, payload, payload_bytes, destination, key, scope, headers, not_before,
                                      expires_at, max_attempts, ordering_key, sender, sender_evidence, approval,
                                      priority, tenant, operation, after)
        values (send.route, as_text, as_bytes, send.destination, send.key, send.scope, send.headers, send.not_before,
                send.expires_at, send.max_attempts, send.ordering_key, send.sender, send.sender_evidence, send.approval,
                send.priority, send.tenant, send.operation, send.after)
        on conflict (scope, key) do nothing
        returning id into send.id;
        if found then
            state := 'pending';
            return;
        end if;
        select o.id, (select i.state from sendproof.intents i where i.id = o.id),
               o.fingerprint = sendproof._content_fingerprint(sendproof._salt(), send.route, send.destination, send.operation,
                                                              coalesce(as_bytes, convert_to(as_text, 'UTF8')))
        into send.id, send.state, same
        from sendproof.outbox o
        where o.scope = coalesce(send.scope, send.route) and o.key = send.key;
        continue when not found;
        exit when same or send.on_conflict is distinct from 'replace' or not sendproof._give_up_key(send.id);
        result := 'replaced';
    end loop;
    if not same and coalesce(send.on_conflict, 'error') = 'error' then
        perform sendproof._refuse('SP001',
            format('key %L in scope %L is taken by an intent with another route, destination, operation or payload',
                   send.key, coalesce(send.scope, send.route)),
            'To fan one event out, give each message its own key, such as the event id and the destination. '
            'To keep the first without an error, pass on_conflict => ''keep_first''.');
    end if;
    result := case when same then 'already_stored' else 'conflict' end;
    if same and send.reopen_failed and send.state = 'failed' then
        if sendproof._reopen_for_host(send.id, send.not_before, send.expires_at, send.max_attempts, send.approval) then
            -- Retention may have erased the payload. This call brought the same bytes.
            update sendproof.outbox set payload = as_text, payload_bytes = as_bytes, headers = send.headers
            where id = send.id and payload is null and payload_bytes is null;
            result := 'reopened';
        end if;
        select i.state into send.state from sendproof.intents i where i.id = send.id;
    end if;
    insert into sendproof.reissues values (send.id, clock_timestamp(), send.result, sendproof._actor());
end $$;
CREATE FUNCTION sendproof.send_test_event(id uuid) RETURNS uuid
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    with intent as (
        insert into sendproof.outbox (route, tenant, operation, destination, priority, max_attempts, payload)
        select route, tenant, 'sendproof.test', id::text, 0, 1,
               json_build_object('type', 'sendproof.test', 'timestamp', clock_timestamp(), 'data', json_build_object())::text
        from sendproof.endpoints where id = send_test_event.id
        returning id
    )
    insert into sendproof.deliveries select id, send_test_event.id from intent returning intent_id
$$;
CREATE VIEW sendproof._progress_records AS
 SELECT p.id,
    p.route,
        CASE
            WHEN (p.state = 'queued'::text) THEN 'pending'::text
            ELSE p.state
        END AS state,
    p.reason,
    p.seq,
    p.hash,
    p.updated_at,
    p.since,
    (
        CASE
            WHEN (p.state = 'attempted'::text) THEN 'attempt'::text
            WHEN ((p.state = 'unresolved'::text) AND (p.replay_at IS NULL)) THEN 'doubt'::text
            WHEN ((p.state = 'held'::text) AND (p.due_at IS NULL)) THEN
            CASE
                WHEN (p.line = 'unknown_route'::text) THEN 'held/route'::text
                WHEN (p.line ~~ 'approval:%'::text) THEN ('held/approval/'::text || substr(p.line, 10))
                WHEN (p.line ~~ 'first:%'::text) THEN ('held/repeat/'::text || substr(p.line, 7))
                ELSE 'held'::text
            END
            WHEN (p."position" > 0) THEN 'wait/order'::text
            WHEN ((p.state = 'queued'::text) OR ((p.state = 'pending'::text) AND (p.due_at <= now()))) THEN sendproof._ready_key(o.priority, o.tenant)
            ELSE 'wait/time'::text
        END COLLATE "C") AS wait_key,
    sendproof._micros(
        CASE
            WHEN (p.state = 'pending'::text) THEN COALESCE(p.due_at, p.since)
            ELSE p.updated_at
        END) AS wait_rank,
    COALESCE(o.priority, 5) AS priority,
    o.tenant,
    o.ordering_key,
        CASE
            WHEN (p."position" > 0) THEN p."position"
            ELSE NULL::bigint
        END AS place,
    ((o.payload IS NOT NULL) OR (o.payload_bytes IS NOT NULL)) AS has_payload,
    p.repeat_cleared,
        CASE
            WHEN p.repeat_cleared THEN p.id
            ELSE NULL::uuid
        END AS repeat_group,
    p.attempts,
    p.route_version,
    p.receipt,
    p.expires_at,
    p.max_attempts,
    p.approval,
        CASE
            WHEN (p.state = 'pending'::text) THEN COALESCE(p.due_at, p.since)
            WHEN (p.state = ANY (ARRAY['queued'::text, 'held'::text])) THEN p.since
            ELSE NULL::timestamp with time zone
        END AS due_at,
    p.spent,
    p.times_unresolved,
    p.first_attempt_at,
    p.http_status,
        CASE
            WHEN s.has_unrefused THEN p.claim
            ELSE NULL::bigint
        END AS claim,
        CASE
            WHEN (p.state = 'attempted'::text) THEN p.deadline_at
            ELSE NULL::timestamp with time zone
        END AS deadline_at,
        CASE
            WHEN s.has_unrefused THEN p.endpoint
            ELSE NULL::bigint
        END AS endpoint,
        CASE
            WHEN (p.state = 'attempted'::text) THEN (p.doubts || p.attempts)
            WHEN s.has_unrefused THEN COALESCE(p.doubts, ARRAY[p.attempts])
            ELSE NULL::integer[]
        END AS unrefused,
        CASE
            WHEN s.has_unrefused THEN COALESCE(p.started_at, p.since)
            ELSE NULL::timestamp with time zone
        END AS unrefused_since,
        CASE
            WHEN s.has_unrefused THEN COALESCE(p.deadline_at, p.updated_at)
            ELSE NULL::timestamp with time zone
        END AS unrefused_until,
        CASE
            WHEN (p.state = 'unresolved'::text) THEN p.updated_at
            ELSE NULL::timestamp with time zone
        END AS unresolved_at,
        CASE
            WHEN (p.state = 'unresolved'::text) THEN p.replay_at
            ELSE NULL::timestamp with time zone
        END AS replay_at,
    p.lookup_at,
    p.replay_ordered AS is_ordered_replay,
    p.early_refusal AS is_refused_early,
    p.restored AS is_restored,
    (p.restored OR ((p.times_unresolved > 0) AND (EXISTS ( SELECT
           FROM sendproof.history h
          WHERE ((h.intent_id = p.id) AND (h.reason = 'database_restored'::text)))))) AS was_restored,
    p.dispute,
    NULL::uuid AS prerequisite,
    false AS is_erased
   FROM (sendproof.progress p
     JOIN sendproof.outbox o ON ((o.id = p.id))),
    LATERAL ( SELECT (p.state <> ALL ('{pending,queued,held,failed,cancelled}'::text[])) AS "?column?") s(has_unrefused);
CREATE VIEW sendproof._all_records AS
 SELECT _records.id,
    _records.route,
    _records.state,
    _records.reason,
    _records.seq,
    _records.hash,
    _records.updated_at,
    _records.since,
    _records.wait_key,
    _records.wait_rank,
    _records.priority,
    _records.tenant,
    _records.ordering_key,
    _records.place,
    _records.has_payload,
    _records.repeat_cleared,
    _records.repeat_group,
    _records.attempts,
    _records.route_version,
    _records.receipt,
    _records.expires_at,
    _records.max_attempts,
    _records.approval,
    _records.due_at,
    _records.spent,
    _records.times_unresolved,
    _records.first_attempt_at,
    _records.http_status,
    _records.claim,
    _records.deadline_at,
    _records.endpoint,
    _records.unrefused,
    _records.unrefused_since,
    _records.unrefused_until,
    _records.unresolved_at,
    _records.replay_at,
    _records.lookup_at,
    _records.is_ordered_replay,
    _records.is_refused_early,
    _records.is_restored,
    _records.was_restored,
    _records.dispute,
    _records.prerequisite,
    _records.is_erased
   FROM sendproof._records
UNION ALL
 SELECT _progress_records.id,
    _progress_records.route,
    _progress_records.state,
    _progress_records.reason,
    _progress_records.seq,
    _progress_records.hash,
    _progress_records.updated_at,
    _progress_records.since,
    _progress_records.wait_key,
    _progress_records.wait_rank,
    _progress_records.priority,
    _progress_records.tenant,
    _progress_records.ordering_key,
    _progress_records.place,
    _progress_records.has_payload,
    _progress_records.repeat_cleared,
    _progress_records.repeat_group,
    _progress_records.attempts,
    _progress_records.route_version,
    _progress_records.receipt,
    _progress_records.expires_at,
    _progress_records.max_attempts,
    _progress_records.approval,
    _progress_records.due_at,
    _progress_records.spent,
    _progress_records.times_unresolved,
    _progress_records.first_attempt_at,
    _progress_records.http_status,
    _progress_records.claim,
    _progress_records.deadline_at,
    _progress_records.endpoint,
    _progress_records.unrefused,
    _progress_records.unrefused_since,
    _progress_records.unrefused_until,
    _progress_records.unresolved_at,
    _progress_records.replay_at,
    _progress_records.lookup_at,
    _progress_records.is_ordered_replay,
    _progress_records.is_refused_early,
    _progress_records.is_restored,
    _progress_records.was_restored,
    _progress_records.dispute,
    _progress_records.prerequisite,
    _progress_records.is_erased
   FROM sendproof._progress_records;
CREATE VIEW sendproof._implied_steps AS
 SELECT open_intents.id AS intent_id,
    open_intents.updated_at AS at,
    2 AS seq,
    1 AS attempt,
    NULL::integer AS http_status,
    false AS contradiction,
    'attempted'::text AS state,
    'claimed'::text AS reason,
    open_intents.claimed_by AS owner,
    NULL::text AS verdict,
    'policy'::text AS source,
    open_intents.permit AS evidence,
    NULL::text AS receipt,
    open_intents.route_version,
    open_intents.hash
   FROM sendproof.open_intents
  WHERE (open_intents.claimed_by IS NOT NULL)
UNION ALL
 SELECT c.id AS intent_id,
    c.claimed_at AS at,
    2 AS seq,
    1 AS attempt,
    NULL::integer AS http_status,
    false AS contradiction,
    'attempted'::text AS state,
    'claimed'::text AS reason,
    c.claimed_by AS owner,
    NULL::text AS verdict,
    'policy'::text AS source,
    c.permit AS evidence,
    NULL::text AS receipt,
    c.route_version,
    ( SELECT sendproof._link(sendproof._seed(o.*), ARRAY['2'::text, (sendproof._micros(c.claimed_at))::text, 'attempted'::text, 'claimed'::text, '1'::text, c.claimed_by, NULL::text, 'policy'::text, c.permit, NULL::text, NULL::text, c.route_version, 'false'::text]) AS _link
           FROM sendproof.outbox o
          WHERE (o.id = c.id)) AS hash
   FROM sendproof.closed_intents c
  WHERE (c.claimed_by IS NOT NULL)
UNION ALL
 SELECT closed_intents.id AS intent_id,
    closed_intents.closed_at AS at,
    3 AS seq,
    1 AS attempt,
    closed_intents.http_status,
    false AS contradiction,
    'acknowledged'::text AS state,
    'accepted'::text AS reason,
    closed_intents.claimed_by AS owner,
    'acknowledged'::text AS verdict,
    'provider'::text AS source,
    NULL::text AS evidence,
    closed_intents.receipt,
    NULL::text AS route_version,
    closed_intents.hash
   FROM sendproof.closed_intents
  WHERE (closed_intents.claimed_by IS NOT NULL);
CREATE TABLE sendproof.approvals (
    approval text NOT NULL COLLATE pg_catalog."C",
    route text NOT NULL,
    destination text,
    fingerprint bytea,
    expires_at timestamp with time zone NOT NULL,
    approved_by text NOT NULL,
    approved_at timestamp with time zone NOT NULL,
    used_by uuid
);
CREATE TABLE sendproof.claims (
    lapses_at timestamp with time zone NOT NULL,
    claim bigint NOT NULL,
    ids uuid[] NOT NULL
)
WITH (toast_tuple_target='8160', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');
ALTER TABLE ONLY sendproof.claims ALTER COLUMN ids SET STORAGE EXTERNAL;
CREATE TABLE sendproof.closings (
    at timestamp with time zone NOT NULL,
    number bigint NOT NULL,
    is_erased boolean DEFAULT false NOT NULL,
    route text NOT NULL COLLATE pg_catalog."C",
    state text COLLATE pg_catalog."C",
    ids uuid[] NOT NULL,
    is_exported boolean DEFAULT false NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY sendproof.closings ALTER COLUMN ids SET STORAGE EXTERNAL;
ALTER TABLE sendproof.closings ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sendproof.closings_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sendproof.contradictions (
    route text NOT NULL,
    at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY sendproof.contradictions REPLICA IDENTITY FULL;
CREATE TABLE sendproof.deliveries (
    intent_id uuid NOT NULL,
    endpoint uuid NOT NULL
);
CREATE TABLE sendproof.endpoints (
    id uuid NOT NULL,
    route text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    url text NOT NULL,
    description text,
    event_types text[] NOT NULL,
    rate text,
    deduplicates_ms bigint,
    declared_by text,
    target bigint NOT NULL,
    sealed bytea NOT NULL,
    header_names text[] NOT NULL,
    failing_since timestamp with time zone,
    disabled_reason text,
    created_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL
);
CREATE TABLE sendproof.events (
    route text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    fingerprint bytea NOT NULL,
    created_at timestamp with time zone NOT NULL,
    ids uuid[] NOT NULL
);
CREATE TABLE sendproof.excerpts (
    intent_id uuid NOT NULL,
    excerpt text NOT NULL
);
CREATE TABLE sendproof.feed (
    at timestamp with time zone NOT NULL,
    number bigint NOT NULL,
    "position" bigint,
    ids uuid[],
    seqs integer[]
)
WITH (toast_tuple_target='8160', autovacuum_vacuum_scale_factor='0.02');
CREATE TABLE sendproof.feed_bounds (
    only_row boolean DEFAULT true NOT NULL,
    epoch text DEFAULT "left"((gen_random_uuid())::text, 8) NOT NULL,
    removed_up_to bigint DEFAULT 0 NOT NULL,
    CONSTRAINT feed_bounds_only_row_check CHECK (only_row)
);
CREATE SEQUENCE sendproof.feed_positions
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE sendproof.firsts (
    fingerprint bytea NOT NULL,
    created_at timestamp with time zone NOT NULL,
    intent_id uuid NOT NULL
);
CREATE TABLE sendproof.grants (
    db_user text NOT NULL,
    role text NOT NULL
);
CREATE TABLE sendproof.installation (
    only_row boolean DEFAULT true NOT NULL,
    salt bytea NOT NULL,
    lineage text NOT NULL,
    lossless_once boolean DEFAULT false NOT NULL,
    is_handed_over boolean DEFAULT true NOT NULL,
    CONSTRAINT installation_only_row_check CHECK (only_row)
);
CREATE TABLE sendproof.replies (
    intent_id uuid NOT NULL,
    reply jsonb NOT NULL
);
CREATE TABLE sendproof.tickets (
    route text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp with time zone NOT NULL,
    first_id uuid NOT NULL,
    ids uuid[] NOT NULL
)
WITH (toast_tuple_target='8160', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');
ALTER TABLE ONLY sendproof.tickets ALTER COLUMN ids SET STORAGE EXTERNAL;
CREATE VIEW sendproof.intents AS
 SELECT s.id,
    s.route,
    o.scope,
    o.key,
    o.destination,
        CASE
            WHEN ((s.state = 'pending'::text) AND (s.id IN ( SELECT unnest(tickets.ids) AS unnest
               FROM sendproof.tickets
              WHERE (tickets.expires_at > now())))) THEN 'queued'::text
            ELSE s.state
        END AS state,
    s.reason,
    s.attempts,
    NULL::text AS receipt,
    encode(o.fingerprint, 'hex'::text) AS fingerprint,
    o.sender,
    o.sender_evidence,
        CASE
            WHEN (d.id IS NULL) THEN o.approval
            ELSE d.approval
        END AS approval,
    s.route_version,
    o.created_at,
    s.updated_at,
    s.ordering_key,
    s.expires_at,
    d.http_status,
    s.seq,
    COALESCE(o.priority, 5) AS priority,
    o.tenant,
    o.operation,
    NULL::jsonb AS reply,
    o.after
   FROM ((sendproof.open_intents s
     JOIN sendproof.outbox o ON ((o.id = s.id)))
     LEFT JOIN sendproof.details d ON ((d.id = s.id)))
UNION ALL
 SELECT s.id,
    s.route,
    o.scope,
    o.key,
    o.destination,
    s.state,
    s.reason,
    s.attempts,
    s.receipt,
    encode(o.fingerprint, 'hex'::text) AS fingerprint,
    o.sender,
    o.sender_evidence,
        CASE
            WHEN (d.id IS NULL) THEN o.approval
            ELSE d.approval
        END AS approval,
    s.route_version,
    o.created_at,
    s.updated_at,
    (o.ordering_key COLLATE "C") AS ordering_key,
        CASE
            WHEN (d.id IS NULL) THEN NULLIF(o.expires_at, 'infinity'::timestamp with time zone)
            ELSE d.expires_at
        END AS expires_at,
    s.http_status,
    s.seq,
    COALESCE(o.priority, 5) AS priority,
    o.tenant,
    o.operation,
    ( SELECT replies.reply
           FROM sendproof.replies
          WHERE (replies.intent_id = s.id)) AS reply,
    o.after
   FROM ((sendproof.closed_intents s
     JOIN sendproof.outbox o ON ((o.id = s.id)))
     LEFT JOIN sendproof.details d ON ((d.id = s.id)))
UNION ALL
 SELECT s.id,
    s.route,
    o.scope,
    o.key,
    o.destination,
    s.state,
    s.reason,
    s.attempts,
    s.receipt,
    encode(o.fingerprint, 'hex'::text) AS fingerprint,
    o.sender,
    o.sender_evidence,
    s.approval,
    s.route_version,
    o.created_at,
    s.updated_at,
    s.ordering_key,
    s.expires_at,
    s.http_status,
    s.seq,
    COALESCE(o.priority, 5) AS priority,
    o.tenant,
    o.operation,
    NULL::jsonb AS reply,
    o.after
   FROM (sendproof.progress s
     JOIN sendproof.outbox o ON ((o.id = s.id)));
CREATE TABLE sendproof.migrations (
    version integer NOT NULL,
    name text NOT NULL,
    checksum text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE SEQUENCE sendproof.positions
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE sendproof.processes (
    id uuid NOT NULL,
    name text NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    routes text[] NOT NULL,
    versions text[] NOT NULL,
    concurrency integer[] NOT NULL,
    failures text[]
);
CREATE TABLE sendproof.receipts (
    intent_id uuid NOT NULL,
    route text NOT NULL COLLATE pg_catalog."C",
    receipt text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE sendproof.reissues (
    intent_id uuid NOT NULL,
    at timestamp with time zone NOT NULL,
    result text NOT NULL,
    owner text NOT NULL
);
ALTER TABLE ONLY sendproof.reissues REPLICA IDENTITY FULL;
CREATE TABLE sendproof.routes (
    name text NOT NULL COLLATE pg_catalog."C",
    rules jsonb,
    paused_at timestamp with time zone,
    switched_by text,
    endpoint_since timestamp with time zone DEFAULT '-infinity'::timestamp with time zone
);
CREATE TABLE sendproof.streams (
    route text NOT NULL COLLATE pg_catalog."C",
    up_to timestamp with time zone NOT NULL,
    oldest timestamp with time zone,
    moved_at timestamp with time zone NOT NULL
)
WITH (fillfactor='20');
CREATE VIEW sendproof.transitions AS
 SELECT outbox.id AS intent_id,
    1 AS seq,
    outbox.created_at AS at,
    'pending'::text AS state,
    'stored'::text AS reason,
    NULL::integer AS attempt,
    outbox.created_by AS owner,
    NULL::text AS verdict,
    NULL::text AS source,
    NULL::text AS evidence,
    NULL::integer AS http_status,
    NULL::text AS receipt,
    NULL::text AS route_version,
    false AS contradiction,
    NULL::text AS hash
   FROM sendproof.outbox
UNION ALL
 SELECT history.intent_id,
    history.seq,
    history.at,
    history.state,
    history.reason,
    history.attempt,
    history.owner,
    history.verdict,
    history.source,
    history.evidence,
    history.http_status,
    history.receipt,
    history.route_version,
    history.contradiction,
    encode(history.hash, 'hex'::text) AS hash
   FROM sendproof.history
UNION ALL
 SELECT _implied_steps.intent_id,
    _implied_steps.seq,
    _implied_steps.at,
    _implied_steps.state,
    _implied_steps.reason,
    _implied_steps.attempt,
    _implied_steps.owner,
    _implied_steps.verdict,
    _implied_steps.source,
    _implied_steps.evidence,
    _implied_steps.http_status,
    _implied_steps.receipt,
    _implied_steps.route_version,
    _implied_steps.contradiction,
    encode(_implied_steps.hash, 'hex'::text) AS hash
   FROM sendproof._implied_steps;
CREATE TABLE sendproof.wakeups (
    route text NOT NULL COLLATE pg_catalog."C",
    ordering_key text COLLATE pg_catalog."C",
    first_id uuid,
    approval text,
    seen timestamp with time zone,
    repeat_group uuid,
    prerequisite uuid
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');
ALTER TABLE ONLY sendproof.wakeups REPLICA IDENTITY FULL;
INSERT INTO sendproof.claims VALUES ('2026-12-31 09:51:49.246513+00', -3996914342065230084, '{01a2cb83-1155-7d24-b795-de8b42275bc9}');
INSERT INTO sendproof.closed_intents VALUES ('01a2cb83-0e0d-7604-8649-e06cdad0e29f', '2026-12-31 09:51:33.412948+00', '2026-12-31 09:51:33.412948+00', NULL, NULL, 2, 0, NULL, NULL, 'orders', 'cancelled', 'requested', '\x33a8eb860bd10eea83fd08958231386f3b6175d05ee88bd17289bc69260e0349', NULL, NULL, NULL);
INSERT INTO sendproof.closed_intents VALUES ('01a2cb83-1007-73a4-8d30-a69299cfe499', '2026-12-31 09:51:33.967795+00', '2026-12-31 09:51:33.967795+00', '2026-12-31 09:51:33.928047+00', 7678764238995457943, 3, 1, 200, 'receipt-1', 'orders', 'acknowledged', 'accepted', '\x6afc804703e41f51da69c16059535e2895b07b7b98a9cd8c41c3c2b2239f3370', 'a44829111b7966df', 'worker release-host:18378 via postgres', '{"allow":{"approval":false}}');
INSERT INTO sendproof.closed_intents VALUES ('01a2cb83-100d-71a0-84a8-452d688abce8', '2026-12-31 09:51:33.967795+00', '2026-12-31 09:51:33.967795+00', NULL, NULL, 3, 1, 400, NULL, 'orders', 'failed', 'rejected', '\x5e1d37d94445713ce9f54fab0f188be70ab99a3686ea8950396780985ea1d623', 'a44829111b7966df', NULL, NULL);
INSERT INTO sendproof.closed_intents VALUES ('01a2cb83-1009-78b8-938e-53f3e2a937e8', '2026-12-31 09:51:33.967795+00', '2026-12-31 09:51:34.072525+00', NULL, NULL, 4, 1, 200, 'receipt-1', 'orders', 'confirmed', 'evidence', '\x145be6afcfeb65c72392bf6b178ba3638e68f9c1136982ba0e6d8398323a6a5b', 'a44829111b7966df', NULL, NULL);
INSERT INTO sendproof.closed_intents VALUES ('01a2cb83-100b-75f8-a57a-2607fafa6dd0', '2026-12-31 09:51:33.967795+00', '2026-12-31 09:51:34.139139+00', NULL, NULL, 4, 1, 200, 'receipt-1', 'orders', 'undelivered', 'evidence', '\xb2ed03c54a351ba1a67e72c970b3132993ed34bb5bb5184048a5d0fa00cb078e', 'a44829111b7966df', NULL, NULL);
INSERT INTO sendproof.closed_intents VALUES ('01a2cb83-1012-7e10-9d9e-3fb92b90b27a', '2026-12-31 09:51:34.214094+00', '2026-12-31 09:51:34.214094+00', NULL, NULL, 4, 1, 500, NULL, 'orders', 'abandoned', 'requested', '\x2d62382ad9f3dd2fd73ab754df25a3ab46f66b9d9119e258745e4aa7dfaa0c0d', 'a44829111b7966df', NULL, NULL);
INSERT INTO sendproof.closings OVERRIDING SYSTEM VALUE VALUES ('2026-12-31 09:51:33.412948+00', 1, false, 'orders', 'cancelled', '{01a2cb83-0e0d-7604-8649-e06cdad0e29f}', false);
INSERT INTO sendproof.closings OVERRIDING SYSTEM VALUE VALUES ('2026-12-31 09:51:33.967795+00', 4, false, 'orders', 'acknowledged', '{01a2cb83-1007-73a4-8d30-a69299cfe499,01a2cb83-1009-78b8-938e-53f3e2a937e8,01a2cb83-100b-75f8-a57a-2607fafa6dd0}', false);
INSERT INTO sendproof.closings OVERRIDING SYSTEM VALUE VALUES ('2026-12-31 09:51:33.967795+00', 5, false, 'orders', 'failed', '{01a2cb83-100d-71a0-84a8-452d688abce8}', false);
INSERT INTO sendproof.closings OVERRIDING SYSTEM VALUE VALUES ('2026-12-31 09:51:34.072525+00', 8, true, 'orders', NULL, '{01a2cb83-1009-78b8-938e-53f3e2a937e8}', false);
INSERT INTO sendproof.closings OVERRIDING SYSTEM VALUE VALUES ('2026-12-31 09:51:34.139139+00', 10, true, 'orders', NULL, '{01a2cb83-100b-75f8-a57a-2607fafa6dd0}', false);
INSERT INTO sendproof.closings OVERRIDING SYSTEM VALUE VALUES ('2026-12-31 09:51:34.214094+00', 12, false, 'orders', 'abandoned', '{01a2cb83-1012-7e10-9d9e-3fb92b90b27a}', false);
INSERT INTO sendproof.details VALUES ('01a2cb83-0e0d-7604-8649-e06cdad0e29f', 'orders', 'cancelled', NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, false, false, false, NULL);
INSERT INTO sendproof.details VALUES ('01a2cb83-0f8f-7c7c-96f5-22e8d2890565', 'orders', 'held', '2026-12-31 09:51:33.775799+00', NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, false, false, false, NULL);
INSERT INTO sendproof.details VALUES ('01a2cb83-100d-71a0-84a8-452d688abce8', 'orders', 'failed', NULL, NULL, NULL, NULL, 1, 0, '2026-12-31 09:51:33.928047+00', 400, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, false, false, false, NULL);
INSERT INTO sendproof.details VALUES ('01a2cb83-100e-77e8-884b-98ff6bc8d8ac', 'orders', 'unresolved', NULL, NULL, NULL, NULL, 1, 1, '2026-12-31 09:51:33.928047+00', 500, -3253804567354995434, NULL, 7678764238995457943, '{1}', '2026-12-31 09:51:33.928047+00', '2026-12-31 09:51:43.928047+00', '2026-12-31 09:51:33.967795+00', NULL, '2026-12-31 09:51:33.967795+00', false, false, false, false, NULL);
INSERT INTO sendproof.details VALUES ('01a2cb83-1009-78b8-938e-53f3e2a937e8', 'orders', 'confirmed', NULL, NULL, NULL, NULL, 1, 0, '2026-12-31 09:51:33.928047+00', 200, NULL, NULL, 7678764238995457943, '{1}', '2026-12-31 09:51:33.928047+00', '2026-12-31 09:51:33.967795+00', NULL, NULL, NULL, false, false, false, false, NULL);
INSERT INTO sendproof.details VALUES ('01a2cb83-100b-75f8-a57a-2607fafa6dd0', 'orders', 'undelivered', NULL, NULL, NULL, NULL, 1, 0, '2026-12-31 09:51:33.928047+00', 200, NULL, NULL, 7678764238995457943, '{1}', '2026-12-31 09:51:33.928047+00', '2026-12-31 09:51:33.967795+00', NULL, NULL, NULL, false, false, false, false, NULL);
INSERT INTO sendproof.details VALUES ('01a2cb83-1012-7e10-9d9e-3fb92b90b27a', 'orders', 'abandoned', NULL, NULL, NULL, NULL, 1, 1, '2026-12-31 09:51:33.956213+00', 500, 4224993030164777096, NULL, 7678764238995457943, '{1}', '2026-12-31 09:51:33.956213+00', '2026-12-31 09:51:43.956213+00', NULL, NULL, NULL, false, false, false, false, NULL);
INSERT INTO sendproof.excerpts VALUES ('01a2cb83-100e-77e8-884b-98ff6bc8d8ac', 'out of order');
INSERT INTO sendproof.excerpts VALUES ('01a2cb83-1012-7e10-9d9e-3fb92b90b27a', 'out of order');
INSERT INTO sendproof.feed VALUES ('2026-12-31 09:51:33.412948+00', 2, 1, '{01a2cb83-0e0d-7604-8649-e06cdad0e29f}', '{2}');
INSERT INTO sendproof.feed VALUES ('2026-12-31 09:51:33.865794+00', 3, 2, '{01a2cb83-0f8f-7c7c-96f5-22e8d2890565}', '{2}');
INSERT INTO sendproof.feed VALUES ('2026-12-31 09:51:33.967795+00', 4, 3, NULL, NULL);
INSERT INTO sendproof.feed VALUES ('2026-12-31 09:51:33.967795+00', 6, 4, '{01a2cb83-100d-71a0-84a8-452d688abce8,01a2cb83-100e-77e8-884b-98ff6bc8d8ac}', '{3,3}');
INSERT INTO sendproof.feed VALUES ('2026-12-31 09:51:33.989737+00', 7, 5, '{01a2cb83-1012-7e10-9d9e-3fb92b90b27a}', '{3}');
INSERT INTO sendproof.feed VALUES ('2026-12-31 09:51:34.072525+00', 9, 6, '{01a2cb83-1009-78b8-938e-53f3e2a937e8}', '{4}');
INSERT INTO sendproof.feed VALUES ('2026-12-31 09:51:34.139139+00', 11, 7, '{01a2cb83-100b-75f8-a57a-2607fafa6dd0}', '{4}');
INSERT INTO sendproof.feed VALUES ('2026-12-31 09:51:34.214094+00', 13, NULL, '{01a2cb83-1012-7e10-9d9e-3fb92b90b27a}', '{4}');
INSERT INTO sendproof.feed_bounds VALUES (true, 'bf3a6bcb', 0);
INSERT INTO sendproof.history VALUES ('01a2cb83-0e0d-7604-8649-e06cdad0e29f', '2026-12-31 09:51:33.412948+00', 2, NULL, NULL, false, 'cancelled', 'requested', 'postgres', NULL, 'host', NULL, NULL, NULL, '\x33a8eb860bd10eea83fd08958231386f3b6175d05ee88bd17289bc69260e0349');
INSERT INTO sendproof.history VALUES ('01a2cb83-0f8f-7c7c-96f5-22e8d2890565', '2026-12-31 09:51:33.865794+00', 2, NULL, NULL, false, 'held', 'approval_required', 'worker release-host:18378 via postgres', NULL, 'policy', 'it needs an approval, and names none', NULL, 'a44829111b7966df', '\x49ec4f60513a2cdb50b865294147d9af8a89f37dad5c5d464d2fc971899a1117');
INSERT INTO sendproof.history VALUES ('01a2cb83-100d-71a0-84a8-452d688abce8', '2026-12-31 09:51:33.928047+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:18378 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, 'a44829111b7966df', '\xd5ef509ba5dd211b9727599f6af79c30c17dcba0d3a867c18beae3fb8cc4afe0');
INSERT INTO sendproof.history VALUES ('01a2cb83-100e-77e8-884b-98ff6bc8d8ac', '2026-12-31 09:51:33.928047+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:18378 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, 'a44829111b7966df', '\xb859492d5ee54278c7529a9a928795f2df92f82b1b5ad8997b5016d9a29f4ce6');
INSERT INTO sendproof.history VALUES ('01a2cb83-100d-71a0-84a8-452d688abce8', '2026-12-31 09:51:33.967795+00', 3, 1, 400, false, 'failed', 'rejected', 'worker release-host:18378 via postgres', 'not_accepted', 'provider', 'HTTP 400', NULL, NULL, '\x5e1d37d94445713ce9f54fab0f188be70ab99a3686ea8950396780985ea1d623');
INSERT INTO sendproof.history VALUES ('01a2cb83-100e-77e8-884b-98ff6bc8d8ac', '2026-12-31 09:51:33.967795+00', 3, 1, 500, false, 'unresolved', 'ambiguous_reply', 'worker release-host:18378 via postgres', 'unknown', 'provider', 'HTTP 500', NULL, NULL, '\xeac59f259daa6247b9df2c219141fefac902b8608234f68ad180b66f4ce05dab');
INSERT INTO sendproof.history VALUES ('01a2cb83-1012-7e10-9d9e-3fb92b90b27a', '2026-12-31 09:51:33.956213+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:18378 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, 'a44829111b7966df', '\x6708ae5fef3d84a3872811cc7e136195055579bb0c51d60d723a225aa86f02f5');
INSERT INTO sendproof.history VALUES ('01a2cb83-1012-7e10-9d9e-3fb92b90b27a', '2026-12-31 09:51:33.989737+00', 3, 1, 500, false, 'unresolved', 'ambiguous_reply', 'worker release-host:18378 via postgres', 'unknown', 'provider', 'HTTP 500', NULL, NULL, '\xf94b28f7b91a26aa56df63e7c1979d71073698f59457455bde68e1de0668bc5f');
INSERT INTO sendproof.history VALUES ('01a2cb83-1009-78b8-938e-53f3e2a937e8', '2026-12-31 09:51:33.928047+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:18378 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, 'a44829111b7966df', '\x66fd418e16047092a26e9c2d349a8c704943e3596611092036e203fcf69cc8a0');
INSERT INTO sendproof.history VALUES ('01a2cb83-1009-78b8-938e-53f3e2a937e8', '2026-12-31 09:51:33.967795+00', 3, 1, 200, false, 'acknowledged', 'accepted', 'worker release-host:18378 via postgres', 'acknowledged', 'provider', NULL, 'receipt-1', NULL, '\xbad68a370418be092550f66e42f8e49dd6c8a31304fbf150d60060777898c89f');
INSERT INTO sendproof.history VALUES ('01a2cb83-1009-78b8-938e-53f3e2a937e8', '2026-12-31 09:51:34.072525+00', 4, NULL, NULL, false, 'confirmed', 'evidence', 'cli via postgres', 'confirmed', 'operator', 'in the export', NULL, NULL, '\x145be6afcfeb65c72392bf6b178ba3638e68f9c1136982ba0e6d8398323a6a5b');
INSERT INTO sendproof.history VALUES ('01a2cb83-100b-75f8-a57a-2607fafa6dd0', '2026-12-31 09:51:33.928047+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:18378 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, 'a44829111b7966df', '\x5d952c6db4ffb58140ebbe07fddb1f96c62e46a1d26752258f88b90ba8d0410b');
INSERT INTO sendproof.history VALUES ('01a2cb83-100b-75f8-a57a-2607fafa6dd0', '2026-12-31 09:51:33.967795+00', 3, 1, 200, false, 'acknowledged', 'accepted', 'worker release-host:18378 via postgres', 'acknowledged', 'provider', NULL, 'receipt-1', NULL, '\xf429b4a61ff3ad4cc19fd3ac87fbd84f5cb6301f6029edaf56a0734e4e57782b');
INSERT INTO sendproof.history VALUES ('01a2cb83-100b-75f8-a57a-2607fafa6dd0', '2026-12-31 09:51:34.139139+00', 4, NULL, NULL, false, 'undelivered', 'evidence', 'cli via postgres', 'undelivered', 'operator', 'in the export', NULL, NULL, '\xb2ed03c54a351ba1a67e72c970b3132993ed34bb5bb5184048a5d0fa00cb078e');
INSERT INTO sendproof.history VALUES ('01a2cb83-1012-7e10-9d9e-3fb92b90b27a', '2026-12-31 09:51:34.214094+00', 4, NULL, NULL, false, 'abandoned', 'requested', 'cli via postgres', NULL, 'operator', 'in the export', NULL, NULL, '\x2d62382ad9f3dd2fd73ab754df25a3ab46f66b9d9119e258745e4aa7dfaa0c0d');
INSERT INTO sendproof.installation VALUES (true, '\x70f20a1d832d4330a11c5699c53bde1b17b4639ae7c24469a1f2148fcbf50150', '7725403563604440741/00000001', true, true);
INSERT INTO sendproof.migrations VALUES (1, '0001_tables', '0f9a73a6ed511e2f863566d4eb8cd5aa54a6f816e6bd766fa64431601176822f', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (2, '0002_steps', '7c94e0b62c7229b23d970f0db0b354258c3a8fcb67688752ccd88fa94961c2e2', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (3, '0003_enqueue', '206fd379fb0a8282fe3fdf139341e2d8bd98942241fc8541e6896de8668d51ab', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (4, '0004_resolve', '13a7bd3cda35140f86fc0346a3c9c013fbd37b883c8ae73e9cf8cd2e7d881df2', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (5, '0005_ledger', 'eec0ea20e999df470890883231d4f708d57975dce6a05a66fe5645ea2a1af3e6', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (6, '0006_relay', 'be4b21e22921d96679a7e4e44ac8044efe298e2abd03455814343130f6b365df', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (7, '0007_policy', '20c6e955fc23392689588b7440483b1046a0df21d2109d8a1a0f5bc8aa29f78f', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (8, '0008_retention', '4efcaa7f4a90fe8202f8b5f695bba88bfbc4d6d9374bf8f0fe9ebf28bbe31d9a', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (9, '0009_flow', '2cff19bcf19e3bf0c9e7bc8240efcb638059cc655bf6bab2f58d47b6bbc9335f', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (10, '0010_restores', 'c27ab78294df58c995e52bf2062e9b12a4ba20fa4a8fc43c20ec47ca47bed921', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (11, '0011_grants', 'f3722f6aa94058dd0fb7e2fb89b83454f96ec183cea1707d73ca4e5106675730', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (12, '0012_open_and_closed', 'eb0824324c5ee2fd6705ed48e6ca3d23f34343121fb85eb16a4d0bf3c3b66b25', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (13, '0013_hosted_providers', '2aa929ec3037923fb830efa02e0bf77b7ebe9272470612db14437dd42914d501', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (14, '0014_applications', '26e05269c1cd27ddc271f1428851a365b3bc385f82d135a840e73be8b8aae7ec', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (15, '0015_endpoints', '4024c9334015f146d716657c53ad121219f20dd50cd2e9f612b93418eca8ef23', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.migrations VALUES (16, '0016_exports', 'b3c5bd7fc937c3f38a9af378dd696f922c6f5d454d4820e93573d9f98f209a53', '2026-12-31 09:51:33.207125+00');
INSERT INTO sendproof.open_intents VALUES ('01a2cb83-0f8f-7c7c-96f5-22e8d2890565', 1798710693775799, '2026-12-31 09:51:33.775799+00', 'orders', 'held', '2026-12-31 09:51:33.865794+00', 2, 0, 'held', 'approval_required', '\x49ec4f60513a2cdb50b865294147d9af8a89f37dad5c5d464d2fc971899a1117', 'a44829111b7966df', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL);
INSERT INTO sendproof.open_intents VALUES ('01a2cb83-100e-77e8-884b-98ff6bc8d8ac', 1798710693902506, '2026-12-31 09:51:33.902506+00', 'orders', 'doubt', '2026-12-31 09:51:33.967795+00', 3, 1, 'unresolved', 'ambiguous_reply', '\xeac59f259daa6247b9df2c219141fefac902b8608234f68ad180b66f4ce05dab', 'a44829111b7966df', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL);
INSERT INTO sendproof.open_intents VALUES ('01a2cb83-1155-7d24-b795-de8b42275bc9', 1798710694229841, '2026-12-31 09:51:34.229841+00', 'orders', 'ready/5/', '2026-12-31 09:51:34.246513+00', 2, 1, 'attempted', 'claimed', '\xbbe7783fa435fe0d532074ced55dcd2a24a4cf4d4767f25c3dc16982b62c4040', 'a44829111b7966df', 'worker release-host:18378 via postgres', '{"allow":{"approval":false}}', -3996914342065230084, '2026-12-31 09:51:44.246513+00', 7678764238995457943, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.open_intents VALUES ('01a2cb83-117f-7f64-bf74-e77ea55a5997', 1798710694271985, '2026-12-31 09:51:34.271985+00', 'orders', 'ready/5/', '2026-12-31 09:51:34.271985+00', 1, 0, 'pending', 'stored', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.open_intents VALUES ('01a2cb83-119e-7970-945a-0336a54de0b0', 1798710694302604, '2026-12-31 09:51:34.302604+00', 'orders', 'ready/5/', '2026-12-31 09:51:34.302604+00', 1, 0, 'pending', 'stored', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-0e0d-7604-8649-e06cdad0e29f', '2026-12-31 09:51:33.389385+00', NULL, NULL, NULL, 'orders', 'orders', 'cancelled', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x4ee9948f4e4a72d3708d12b9a517207628cb48a28d4e0ef39b6ab7580f1b2e9b', NULL, 'cancelled', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-0f8f-7c7c-96f5-22e8d2890565', '2026-12-31 09:51:33.775799+00', NULL, NULL, NULL, 'orders', 'orders', 'held', 'vault', NULL, NULL, NULL, NULL, 'postgres', '\x32f86047fad4e4b45f9f3385f5df25c60b7ebd249719979def682bb242c24e7d', NULL, 'held', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-1007-73a4-8d30-a69299cfe499', '2026-12-31 09:51:33.895233+00', NULL, NULL, NULL, 'orders', 'orders', 'acknowledged', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x898c6134917a19e289f8f83ffc910e01037c2d646fa816ddf51c13bc629cb4d3', NULL, 'acknowledged', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-1009-78b8-938e-53f3e2a937e8', '2026-12-31 09:51:33.897558+00', NULL, NULL, NULL, 'orders', 'orders', 'confirmed', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x6064b85ae38eb67ef43dfc4b7d2a7c23c4b1a653cddf0f518461066cb73c371e', NULL, 'confirmed', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-100b-75f8-a57a-2607fafa6dd0', '2026-12-31 09:51:33.899382+00', NULL, NULL, NULL, 'orders', 'orders', 'undelivered', NULL, NULL, NULL, NULL, NULL, 'postgres', '\xd43e03f3f561e95f944c2443b2b6c18d41cdcb6228f71d75f2bd462ad7ac62f5', NULL, 'undelivered', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-100d-71a0-84a8-452d688abce8', '2026-12-31 09:51:33.901104+00', NULL, NULL, NULL, 'orders', 'orders', 'failed', NULL, NULL, NULL, NULL, NULL, 'postgres', '\xc24df45ebd8b97b1eec55213d0bd3ce301abda059302901163de70f6d34e2b2c', NULL, 'failed', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-100e-77e8-884b-98ff6bc8d8ac', '2026-12-31 09:51:33.902506+00', NULL, NULL, NULL, 'orders', 'orders', 'unresolved', NULL, NULL, NULL, NULL, NULL, 'postgres', '\xcc7e8175d169d96dcd4d716248bafff6712466d97e1a025d0f5536d75d37fe68', NULL, 'unresolved', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-1012-7e10-9d9e-3fb92b90b27a', '2026-12-31 09:51:33.9069+00', NULL, NULL, NULL, 'orders', 'orders', 'abandoned', NULL, NULL, NULL, NULL, NULL, 'postgres', '\xf36a9d31ad0c95e2281a25d23e8a09d9f2d18937088183d8b90ed123f1b80b0a', NULL, 'abandoned', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-1155-7d24-b795-de8b42275bc9', '2026-12-31 09:51:34.229841+00', NULL, NULL, NULL, 'orders', 'orders', 'attempted', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x0c05240112f7b0467d166fe4471014bf7a9c1326f0338ae72f9c5b05e08b6227', NULL, 'attempted', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-117f-7f64-bf74-e77ea55a5997', '2026-12-31 09:51:34.271985+00', NULL, NULL, NULL, 'orders', 'orders', 'queued', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x6afdb67ec17325d27b6bd80925e4d4714af22a4667c2f668d48718cd952ca71d', NULL, 'queued', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.outbox VALUES ('01a2cb83-119e-7970-945a-0336a54de0b0', '2026-12-31 09:51:34.302604+00', NULL, NULL, NULL, 'orders', 'orders', 'pending', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x93ca09b39d390e72bfc6af6675e05163e52f8b35a16167a28b7cd435a4ea77fd', NULL, 'pending', NULL, true, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sendproof.processes VALUES ('55a1536a-9111-4eeb-88b6-d2594a993b14', 'relay release-host:18369', '2026-12-31 09:51:33.4754+00', '{orders}', '{a44829111b7966df}', '{0}', '{}');
INSERT INTO sendproof.processes VALUES ('6a2f3554-7fc7-43c8-8a02-ab1fc0389028', 'worker release-host:18378', '2026-12-31 09:51:33.751674+00', '{orders}', '{a44829111b7966df}', '{64}', '{}');
INSERT INTO sendproof.routes VALUES ('orders', '{"flow": {"rate": null, "breaker": null, "doubt_share": null, "has_endpoints": false, "max_unresolved": null, "destination_rate": null}, "kind": "http", "allow": [{"approval": true, "destination": "vault"}, {"approval": false}], "lookup": null, "notify": null, "backoff": {"max": "100ms", "initial": "20ms"}, "repeats": null, "require": [], "timeout": {"secs": 10, "nanos": 0}, "version": "a44829111b7966df", "endpoint": 7678764238995457943, "concurrency": 64, "max_attempts": 10, "abandon_after": null, "replay_within": null, "default_operation": null}', NULL, NULL, '2026-12-31 09:51:33.480436+00');
INSERT INTO sendproof.tickets VALUES ('orders', '2026-12-31 09:51:36.239253+00', '01a2cb83-1155-7d24-b795-de8b42275bc9', '{01a2cb83-1155-7d24-b795-de8b42275bc9}');
INSERT INTO sendproof.tickets VALUES ('orders', '2026-12-31 09:51:36.276952+00', '01a2cb83-117f-7f64-bf74-e77ea55a5997', '{01a2cb83-117f-7f64-bf74-e77ea55a5997}');
SELECT pg_catalog.setval('sendproof.closings_number_seq', 13, true);
SELECT pg_catalog.setval('sendproof.feed_positions', 7, true);
SELECT pg_catalog.setval('sendproof.positions', 1, false);
ALTER TABLE ONLY sendproof.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (approval);
ALTER TABLE ONLY sendproof.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (lapses_at, claim);
ALTER TABLE ONLY sendproof.closed_intents
    ADD CONSTRAINT closed_intents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.closings
    ADD CONSTRAINT closings_pkey PRIMARY KEY (at, number);
ALTER TABLE ONLY sendproof.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (intent_id);
ALTER TABLE ONLY sendproof.dependents
    ADD CONSTRAINT dependents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.details
    ADD CONSTRAINT details_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.endpoints
    ADD CONSTRAINT endpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (route, tenant, key);
ALTER TABLE ONLY sendproof.excerpts
    ADD CONSTRAINT excerpts_pkey PRIMARY KEY (intent_id);
ALTER TABLE ONLY sendproof.feed_bounds
    ADD CONSTRAINT feed_bounds_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY sendproof.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (at, number);
ALTER TABLE ONLY sendproof.firsts
    ADD CONSTRAINT firsts_pkey PRIMARY KEY (fingerprint, created_at, intent_id);
ALTER TABLE ONLY sendproof.gates
    ADD CONSTRAINT gates_pkey PRIMARY KEY (route, line);
ALTER TABLE ONLY sendproof.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (db_user, role);
ALTER TABLE ONLY sendproof.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (intent_id, seq);
ALTER TABLE ONLY sendproof.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY sendproof.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY sendproof.open_intents
    ADD CONSTRAINT open_intents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.outbox
    ADD CONSTRAINT outbox_scope_key_key UNIQUE (scope, key);
ALTER TABLE ONLY sendproof.processes
    ADD CONSTRAINT processes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.progress
    ADD CONSTRAINT progress_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (intent_id);
ALTER TABLE ONLY sendproof.replies
    ADD CONSTRAINT replies_pkey PRIMARY KEY (intent_id);
ALTER TABLE ONLY sendproof.route_gates
    ADD CONSTRAINT route_gates_pkey PRIMARY KEY (route, wait_key);
ALTER TABLE ONLY sendproof.routes
    ADD CONSTRAINT routes_pkey PRIMARY KEY (name);
ALTER TABLE ONLY sendproof.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (route);
ALTER TABLE ONLY sendproof.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (route, expires_at, first_id);
CREATE INDEX approvals_by_expiry ON sendproof.approvals USING btree (expires_at);
CREATE INDEX closed_intents_unusual ON sendproof.closed_intents USING btree (state, id) WHERE (state <> 'acknowledged'::text);
CREATE INDEX closings_to_erase ON sendproof.closings USING btree (at) WHERE (NOT is_erased);
CREATE INDEX closings_to_export ON sendproof.closings USING btree (at, number) WHERE (NOT is_exported);
CREATE INDEX deliveries_by_endpoint ON sendproof.deliveries USING btree (endpoint, intent_id);
CREATE INDEX dependents_by_prerequisite ON sendproof.dependents USING btree (prerequisite, route);
CREATE INDEX details_lookups ON sendproof.details USING btree (route, state, lookup_at) WHERE (lookup_at IS NOT NULL);
CREATE INDEX details_unresolved ON sendproof.details USING btree (route, is_restored, unresolved_at) WHERE (unresolved_at IS NOT NULL);
CREATE INDEX endpoints_by_tenant ON sendproof.endpoints USING btree (route, tenant, id);
CREATE INDEX events_by_age ON sendproof.events USING btree (created_at);
CREATE INDEX feed_in_order ON sendproof.feed USING btree ("position");
CREATE INDEX gates_releasing ON sendproof.gates USING btree (route, release_at) WHERE (release_at IS NOT NULL);
CREATE INDEX open_intents_expiring ON sendproof.open_intents USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX open_intents_ordered ON sendproof.open_intents USING btree (route, ordering_key, place NULLS FIRST) WHERE (ordering_key IS NOT NULL);
CREATE INDEX open_intents_waiting ON sendproof.open_intents USING btree (route, wait_key, wait_rank);
CREATE INDEX progress_agenda ON sendproof.progress USING btree (route, state, due_at);
CREATE INDEX progress_expiring ON sendproof.progress USING btree (state, expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX progress_inbox ON sendproof.progress USING btree (id) WHERE (array_position('{held,unresolved}'::text[], state) > 0);
CREATE INDEX progress_lookups ON sendproof.progress USING btree (route, state, lookup_at) WHERE (lookup_at IS NOT NULL);
CREATE INDEX progress_order ON sendproof.progress USING btree (route, ordering_key, "position") WHERE ("position" IS NOT NULL);
CREATE INDEX progress_parked ON sendproof.progress USING btree (route, line, id) WHERE (line IS NOT NULL);
CREATE INDEX receipts_by_route ON sendproof.receipts USING btree (route, receipt);
CREATE INDEX reissues_by_intent ON sendproof.reissues USING btree (intent_id);
CREATE INDEX route_gates_releasing ON sendproof.route_gates USING btree (route, release_at) WHERE (release_at IS NOT NULL);
CREATE INDEX wakeups_by_route ON sendproof.wakeups USING btree (route);
CREATE TRIGGER admit BEFORE INSERT ON sendproof.outbox FOR EACH ROW WHEN ((new.prepared IS NOT TRUE)) EXECUTE FUNCTION sendproof._admit();
CREATE TRIGGER note_endpoint BEFORE INSERT OR UPDATE ON sendproof.routes FOR EACH ROW EXECUTE FUNCTION sendproof._note_endpoint();
CREATE TRIGGER refuse_old_heartbeat BEFORE INSERT ON sendproof.processes FOR EACH ROW WHEN ((new.failures IS NULL)) EXECUTE FUNCTION sendproof._refuse_old_heartbeat();
CREATE TRIGGER track AFTER INSERT ON sendproof.outbox FOR EACH ROW WHEN ((new.prepared IS NOT TRUE)) EXECUTE FUNCTION sendproof._track();
REVOKE ALL ON FUNCTION sendproof._accept(p sendproof.progress, status text, evidence text, attempt integer, receipt text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._actor() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._admit() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._adopt(lossless_failover boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._adopt_lineage(lossless_failover boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._adopt_v010(lossless_failover boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._announce(lossless boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._append(intent_id uuid[], seq integer[], at timestamp with time zone[], state text[], reason text[], attempt integer[], verdict text[], source text[], evidence text[], http_status integer[], receipt text[], route_version text[], contradiction boolean[], hash bytea[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._approve_intent(intent uuid, until timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._as_text(payload anyelement) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._begin(actor text, route text, alone boolean, OUT now timestamp with time zone, OUT owner text, OUT same_lineage boolean, OUT paused boolean, OUT has_gates boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._cancel_v010(intent uuid) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._cause(gate sendproof.gates) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._check_expiry(expires_at timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._check_policy(not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, approval text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._chores(alive interval, judge_routes boolean, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._content_fingerprint(salt bytea, route text, destination text, operation text, payload bytea) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._seed(o sendproof.outbox) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._contradict(r sendproof._records, source text, evidence text, attempt integer, status text, receipt text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._dispatch(of_route text, window_size integer, republish_after interval, may_stream boolean, INOUT pending_floor timestamp with time zone, INOUT queued_floor timestamp with time zone, OUT ids uuid[], OUT republished integer, OUT busy boolean, OUT window_full boolean, OUT release_in double precision) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._dispatch_v010(of_route text, window_size integer, republish_after interval, may_stream boolean, INOUT pending_floor timestamp with time zone, INOUT queued_floor timestamp with time zone, OUT ids uuid[], OUT republished integer, OUT busy boolean, OUT window_full boolean, OUT release_in double precision) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._enter(r sendproof._records, state text, reason text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._erase_old_payloads(after interval, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._erase_payloads(after interval, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._facts(ids uuid[], repeats_within interval) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._feed_end() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._fingerprint(salt bytea, route text, destination text, payload bytea) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._first_closings(before timestamp with time zone, only_unerased boolean, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._follow_stream(of_route text, at timestamp with time zone, INOUT pending_floor timestamp with time zone, OUT up_to timestamp with time zone, OUT ahead integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._follow_up(ids uuid[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._forget_gate(of_route text, destination text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._forward_approve(approval text, route text, destination text, expires_at timestamp with time zone, payload anycompatible) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._forward_cancel(id uuid) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._forward_resolve(id uuid, status text, evidence text, attempt integer, receipt text, OUT result text, OUT state text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._forward_send(route text, payload anycompatible, destination text, key text, scope text, on_conflict text, reopen_failed boolean, headers jsonb, not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, ordering_key text, sender text, sender_evidence text, approval text, OUT id uuid, OUT result text, OUT state text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._give_positions(most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._give_up_key(intent uuid) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._grant(role text, db_user text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._hand_over() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._has_unnumbered_changes() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._hear_acceptance(r sendproof._records, source text, evidence text, attempt integer, status text, receipt text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._hear_refusal(r sendproof._records, source text, evidence text, attempt integer, all_attempts boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._install() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._is_accepted(intent uuid) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._is_handed_over() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._is_in_old_table(intent uuid) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._is_open(state text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._is_operator() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._is_restore_pending() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._is_subscribed(patterns text[], event_type text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._issue_tickets(of_route text, keys text[], floors bigint[], shares integer[], ticket_size integer, lifetime interval, OUT ids uuid[], OUT counts integer[], OUT last_ranks bigint[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._keep_gates(of_route text, recovered boolean, lines text[], rate_ats timestamp with time zone[], quiet_untils timestamp with time zone[], all_failures integer[], all_trips integer[], probe_ats timestamp with time zone[], probes uuid[], release_ats timestamp with time zone[], rooms integer[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lineage() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._link(previous bytea, fields text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock(ids uuid[], wait boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock_approvals(ids uuid[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock_ids(ids uuid[], wait boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock_in(intent uuid, states text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock_intent(intent uuid, step integer, states text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock_known(ids uuid[], seqs integer[], times timestamp with time zone[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock_named_approvals(names text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock_records(ids uuid[], wait boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._look_again(intents uuid[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._messages(ids uuid[], up_to integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._messages_v010(ids uuid[], up_to integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._micros(at timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._move_batch(most integer, is_restore boolean, INOUT before_id uuid, OUT moved integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._move_from_progress(ids uuid[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._move_locked(ids uuid[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._new_id(micros bigint) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._news_for_dependents(of_route text, prerequisites uuid[], most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._next_in_order(of_route text, ordering_keys text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._note_batch(of_route text, new_claim bigint, new_lapses_at timestamp with time zone, claimed uuid[], ended_claims bigint[], ended_lapses_at timestamp with time zone[], finished_tickets uuid[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._note_changes(steps sendproof.history[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._note_endpoint() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._note_endpoint_health(ids uuid[], targets bigint[], failing timestamp with time zone[], reasons text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._note_rulings(of_route text, used_approvals text[], users uuid[], fingerprints bytea[], created timestamp with time zone[], firsts uuid[], awaited_firsts uuid[], awaited_groups uuid[], awaited_approvals text[], seen timestamp with time zone[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._notify(ids uuid[], seqs integer[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._number_changes(most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._open_gates(of_route text, most integer, try_again interval) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._open_routes() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._overdue(alive interval, judge_routes boolean, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._overdue_v010(alive interval, judge_routes boolean, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._policy_facts(ids uuid[], approvals text[], repeats_within interval) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._poll(names text[], served_keys jsonb[], most_keys integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._privileges(role text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._put(records sendproof._records[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._read_ahead(ids uuid[], up_to integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._read_gates(of_route text, wait_keys text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._ready_key(priority integer, tenant text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._ready_keys(of_route text, served text[], most integer, OUT keys text[], OUT ranks bigint[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._refuse(code text, message text, hint text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._refuse_old_heartbeat() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._refuse_old_release() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._refute(p sendproof.progress, evidence text, attempt integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._regrant() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._release(of_route text, at timestamp with time zone, most integer, republish_at timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._remove_old_changes(before timestamp with time zone, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._remove_old_events(before timestamp with time zone, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._remove_old_records(after interval, most integer, after_export boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._remove_records(after interval, behind uuid, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._reopen(intent uuid, not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, approval text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._reopen_for_host(intent uuid, not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, approval text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._require_handover() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._require_no_restore_pending() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._resolve_v010(intent uuid, status text, evidence text, attempt integer, receipt text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._routes() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._salt() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._seal(intent uuid) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._start(actor text, route text, alone boolean, OUT now timestamp with time zone, OUT owner text, OUT is_restore_pending boolean, OUT is_paused boolean, OUT has_gates boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._start_again(r sendproof._records, due_at timestamp with time zone, source text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._step(p sendproof.progress, was text, source text, evidence text, attempt integer, verdict text, receipt text, contradiction boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._store(tid tid[], state text[], reason text[], seq integer[], hash bytea[], updated_at timestamp with time zone[], since timestamp with time zone[], due_at timestamp with time zone[], expires_at timestamp with time zone[], first_attempt_at timestamp with time zone[], started_at timestamp with time zone[], deadline_at timestamp with time zone[], lookup_at timestamp with time zone[], replay_at timestamp with time zone[], endpoint bigint[], claim bigint[], place bigint[], attempts integer[], spent integer[], times_unresolved integer[], http_status integer[], early_refusal boolean[], replay_ordered boolean[], restored boolean[], repeat_cleared boolean[], doubts text[], line text[], receipt text[], route_version text[], dispute text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._store_acceptances(tids tid[], hashes bytea[], receipts text[], at timestamp with time zone, status integer, look_up timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._store_claims(tids tid[], hashes bytea[], permits text[], at timestamp with time zone, deadline timestamp with time zone, due timestamp with time zone, to_endpoint bigint, token bigint, version text, cleared boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._store_usual_acceptances(ids uuid[], claims bigint[], hashes bytea[], statuses integer[], receipts text[], at timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._store_usual_claims(ids uuid[], hashes bytea[], permits text[], most integer, at timestamp with time zone, deadline timestamp with time zone, to_endpoint bigint, token bigint, version text, watches_repeats boolean, own_endpoints bigint[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._switch(route text, paused boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._take_dispatch_turn(route text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._take_wakeups(of_route text, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._timeline() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._track() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._track_v010(o sendproof.outbox) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._unpark(of_route text, of_line text, in_state text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._version(OUT migrations integer, OUT functions integer, OUT checksum text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._wait_cause(gate sendproof.route_gates) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._waiting_for(of_route text, keys text[], limits integer[], last_ranks bigint[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._wake(of_route text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._warn_of_unknown_route(route text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._write(records sendproof._records[], steps sendproof.history[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._write_gates(of_route text, gates json, has_recovered boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._write_json(records json, steps json) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._write_step(r sendproof._records, source text, evidence text, attempt integer, verdict text, receipt text, contradiction boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.approve(approval text, route text, destination text, expires_at timestamp with time zone, payload anycompatible, operation text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.approve_intent(id uuid, expires_at timestamp with time zone, seq integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.cancel(id uuid, seq integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.changes(after text, max integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.delete_endpoint(id uuid) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.derive_key(scope text, sender text, event_time timestamp with time zone, payload anycompatible, bucket interval) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.erase(id uuid, seq integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.lock_endpoint(id uuid) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.mark_exported(times timestamp with time zone[], numbers bigint[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.pause(route text, paused boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.probe(route text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.probe_endpoint(route text, id uuid) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.publish(route text, tenant text, event_type text, payload anycompatible, key text, sender text, sender_evidence text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.put_endpoint(endpoint jsonb) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.release(id uuid, seq integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.replay(id uuid, seq integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.resolve(id uuid, status text, evidence text, attempt integer, receipt text, all_attempts boolean, seq integer, OUT result text, OUT state text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.restored(lossless boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.retry(id uuid, seq integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.send(route text, payload anycompatible, destination text, key text, scope text, on_conflict text, reopen_failed boolean, headers jsonb, not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, ordering_key text, sender text, sender_evidence text, approval text, priority integer, tenant text, operation text, after uuid, OUT id uuid, OUT result text, OUT state text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.send_test_event(id uuid) FROM PUBLIC;
