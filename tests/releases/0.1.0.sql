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
    salt    bytea;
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
    if problem is not null then
        perform sendproof._refuse('22023', problem);
    end if;
    new.created_at := clock_timestamp();
    new.created_by := sendproof._actor();
    new.scope := coalesce(new.scope, new.route);
    micros := sendproof._micros(new.created_at);
    new.id := sendproof._new_id(micros);
    select i.salt into salt from sendproof.installation i;
    new.fingerprint := sendproof._fingerprint(salt, new.route, new.destination, bytes);
    return new;
end $_$;
CREATE FUNCTION sendproof._adopt(lossless_failover boolean) RETURNS boolean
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
CREATE FUNCTION sendproof._dispatch(of_route text, window_size integer, republish_after interval, may_stream boolean, INOUT pending_floor timestamp with time zone, INOUT queued_floor timestamp with time zone, OUT ids uuid[], OUT republished integer, OUT busy boolean, OUT window_full boolean, OUT release_in double precision) RETURNS record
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
CREATE FUNCTION sendproof._fingerprint(salt bytea, route text, destination text, payload bytea) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select sha256(salt || convert_to(array_to_json(array[route, destination])::text, 'UTF8') || payload)
$$;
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
CREATE FUNCTION sendproof._is_open(state text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select state = any ('{pending,queued,held,attempted,unresolved}')
$$;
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
    select (pg_catalog.pg_control_system()).system_identifier::text || '/'
        || pg_catalog.left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()), 8)
$$;
CREATE FUNCTION sendproof._link(previous bytea, fields text[]) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select sha256(previous || convert_to(array_to_json(fields)::text, 'UTF8'))
$$;
CREATE VIEW sendproof._records AS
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
CREATE FUNCTION sendproof._lock(ids uuid[], wait boolean) RETURNS SETOF sendproof._records
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
begin
    if wait then
        return query select * from sendproof._records where id = any (ids) order by id for no key update;
    else
        return query select * from sendproof._records where id = any (ids) for no key update skip locked;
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
CREATE FUNCTION sendproof._messages(ids uuid[], up_to integer) RETURNS TABLE(id uuid, destination text, headers jsonb, payload bytea)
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
CREATE FUNCTION sendproof._new_id(micros bigint) RETURNS uuid
    LANGUAGE sql
    AS $$
    select encode(int8send(((micros / 1000) << 16) | 28672 | (micros % 1000 * 4))
                  || substr(uuid_send(gen_random_uuid()), 9), 'hex')::uuid
$$;
CREATE FUNCTION sendproof._overdue(alive interval, judge_routes boolean, most integer) RETURNS TABLE(id uuid, chore text)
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
CREATE FUNCTION sendproof._privileges(role text) RETURNS SETOF text
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    with listed (roles, privilege, objects) as (values
        ('*', 'usage on schema', 'sendproof'),
        ('*', 'select on', 'intents transitions migrations progress history reissues contradictions routes processes gates grants'),
        ('*', 'select (id, created_at, not_before, expires_at, max_attempts, route, scope, key, destination, '
              'ordering_key, sender, sender_evidence, approval, created_by, fingerprint) on', 'outbox'),
        ('*', 'execute on function', '_begin _routes _cause _facts'),
        ('host operator service',
         'insert (id, created_at, not_before, expires_at, max_attempts, route, scope, key, destination, ordering_key, '
         'sender, sender_evidence, approval, created_by, fingerprint, headers, payload, payload_bytes) on', 'outbox'),
        ('host operator service', 'execute on function', 'send derive_key'),
        ('host approver operator service', 'execute on function', 'cancel'),
        ('approver operator service', 'select on', 'outbox excerpts'),
        ('approver operator service', 'execute on function', 'approve _approve_intent'),
        ('operator service', 'execute on function', 'resolve _lock _store _append _follow_up _switch _announce _adopt'),
        ('service', 'select, update on', 'progress approvals'),
        ('service', 'select, insert, update on', 'routes excerpts firsts'),
        ('service', 'select, insert, update, delete on', 'processes gates streams wakeups'),
        ('service', 'execute on function',
         '_store_claims _store_acceptances _messages _lock_approvals _dispatch _follow_stream _wake _unpark _release _overdue _is_open _keep_gates _erase_payloads _remove_records')
    )
    select privilege || ' ' || case when object = 'sendproof' then object else 'sendproof.' || object end
    from listed, unnest(string_to_array(objects, ' ')) object
    where roles = '*' or role = any (string_to_array(roles, ' '))
$$;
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
CREATE FUNCTION sendproof._switch(route text, paused boolean) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    insert into sendproof.routes as r (name, paused_at, switched_by)
    values (route, case when paused then clock_timestamp() end, sendproof._actor())
    on conflict (name) do update set paused_at = excluded.paused_at, switched_by = excluded.switched_by
    where (r.paused_at is not null) <> paused
$$;
CREATE FUNCTION sendproof._track() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    since timestamptz := greatest(new.created_at, new.not_before);
    place bigint;
    seed  bytea := sendproof._link(new.fingerprint, array[
        new.id::text, sendproof._micros(new.created_at)::text, new.created_by, new.route, new.scope, new.key,
        new.destination, new.sender, new.sender_evidence]);
begin
    if new.ordering_key is not null then
        place := nextval('sendproof.positions');
        insert into sendproof.wakeups (route, ordering_key) values (new.route, new.ordering_key);
    end if;
    insert into sendproof.progress (id, route, state, reason, updated_at, since, due_at, expires_at, max_attempts,
                                    ordering_key, position, approval, hash)
    values (new.id, new.route, 'pending', 'stored', new.created_at, since, case when place is null then since end,
            nullif(new.expires_at, 'infinity'), new.max_attempts, new.ordering_key, place, new.approval, seed);
    return null;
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
CREATE FUNCTION sendproof.approve(approval text, route text, destination text, expires_at timestamp with time zone, payload anycompatible DEFAULT NULL::text) RETURNS void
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
    perform sendproof._check_expiry(expires_at);
    if pg_typeof(payload) = 'bytea'::regtype then
        bytes := payload;
    else
        bytes := convert_to(sendproof._as_text(payload), 'UTF8');
    end if;
    insert into sendproof.approvals as known (approval, route, destination, fingerprint, expires_at, approved_by, approved_at)
    select approve.approval, approve.route, approve.destination,
           sendproof._fingerprint(i.salt, approve.route, approve.destination, bytes), approve.expires_at,
           sendproof._actor(), clock_timestamp()
    from sendproof.installation i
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
CREATE FUNCTION sendproof.cancel(id uuid) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    p   sendproof.progress;
    was text;
begin
    -- After a restore that is not yet dealt with, "never accepted" would be a guess.
    if (select lineage from sendproof.installation) = sendproof._lineage() then
        p := sendproof._lock_in(id, '{pending,queued,held}');
    end if;
    if p.id is null then
        return false;
    end if;
    was := p.state;
    p.state := 'cancelled';
    p.reason := 'requested';
    perform sendproof._step(p, was, 'host');
    return true;
end $$;
CREATE FUNCTION sendproof.derive_key(scope text, sender text, event_time timestamp with time zone, payload anycompatible, bucket interval DEFAULT '00:01:00'::interval) RETURNS text
    LANGUAGE plpgsql STABLE SECURITY DEFINER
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
    return 'derived-' || encode(sha256(bytes || sendproof._link((select salt from sendproof.installation), array[
        scope, sender, sendproof._micros(date_bin(bucket, event_time, '1970-01-01Z'))::text])), 'hex');
end $$;
CREATE FUNCTION sendproof.resolve(id uuid, status text, evidence text, attempt integer DEFAULT NULL::integer, receipt text DEFAULT NULL::text, OUT result text, OUT state text) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    p sendproof.progress;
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
    select * into p from sendproof.progress t where t.id = resolve.id for update;
    if not found then
        perform sendproof._refuse('P0002', format('there is no intent %s', id));
    end if;
    if status = 'abandoned' then
        if p.state <> 'unresolved' then
            perform sendproof._refuse('SP002', format('only an unresolved intent can be abandoned, and this one is %s', p.state));
        end if;
        p.state := 'abandoned';
        p.reason := 'requested';
        p.lookup_at := null;
        perform sendproof._step(p, 'unresolved', 'operator', evidence);
        result := 'recorded';
    elsif p.attempts = 0 and not p.restored then
        perform sendproof._refuse('SP002', 'it was never attempted, so there is nothing to give evidence of');
    elsif attempt not between 1 and p.attempts then
        perform sendproof._refuse('SP002', format('there is no attempt %s: the latest is %s', attempt, p.attempts));
    elsif status = 'not_accepted' then
        result := sendproof._refute(p, evidence, attempt);
    else
        result := sendproof._accept(p, status, evidence, attempt, nullif(receipt, ''));
    end if;
    select t.state into state from sendproof.progress t where t.id = resolve.id;
end $$;
CREATE FUNCTION sendproof.send(route text, payload anycompatible, destination text DEFAULT NULL::text, key text DEFAULT NULL::text, scope text DEFAULT NULL::text, on_conflict text DEFAULT 'error'::text, reopen_failed boolean DEFAULT false, headers jsonb DEFAULT NULL::jsonb, not_before timestamp with time zone DEFAULT NULL::timestamp with time zone, expires_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, ordering_key text DEFAULT NULL::text, sender text DEFAULT NULL::text, sender_evidence text DEFAULT NULL::text, approval text DEFAULT NULL::text, OUT id uuid, OUT result text, OUT state text) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_column
declare
    as_text  text;
    as_bytes bytea;
    same     boolean;
    at       timestamptz;
    micros   bigint;
begin
    if send.on_conflict not in ('error', 'keep_first') then
        perform sendproof._refuse('22023', 'on_conflict must be ''error'' or ''keep_first''');
    end if;
    if pg_typeof(send.payload) = 'bytea'::regtype then
        as_bytes := send.payload;
    else
        as_text := sendproof._as_text(send.payload);
    end if;
    -- The usual call, well inside every limit, in one statement and without the triggers. They would cost the
    -- host's transaction half as much again. Anything else, a known key included, goes the whole way below.
    if num_nonnulls(headers, not_before, expires_at, max_attempts, ordering_key, approval) = 0
       and octet_length(route) between 1 and 100 and key is distinct from '' and coalesce(scope, route) not in ('', 'sendproof.notify')
       and octet_length(concat(key, scope, destination, sender, sender_evidence)) <= 512
       and octet_length(as_text) <= 1048576
    then
        at := clock_timestamp();
        micros := sendproof._micros(at);
        with stored as (
            insert into sendproof.outbox (prepared, id, created_at, created_by, route, scope, key, destination, sender,
                                          sender_evidence, payload, fingerprint)
            values (true, sendproof._new_id(micros), at, sendproof._actor(), send.route, coalesce(send.scope, send.route),
                    send.key, send.destination, send.sender, send.sender_evidence, as_text,
                    sendproof._fingerprint((select salt from sendproof.installation), send.route, send.destination,
                                           convert_to(as_text, 'UTF8')))
            on conflict (scope, key) do nothing
            returning id, fingerprint, created_by, scope
        )
        insert into sendproof.progress (id, route, state, reason, updated_at, since, due_at, hash)
        select id, send.route, 'pending', 'stored', at, at, at,
               sendproof._link(fingerprint, array[id::text, micros::text, created_by, send.route, scope, send.key,
                                                  send.destination, send.sender, send.sender_evidence])
        from stored
        returning id, 'stored', state into send.id, result, send.state;
        if found then
            return;
        end if;
    end if;
    -- It goes round again only if retention removed the first intent between the two statements.
    loop
        insert into sendproof.outbox (route, payload, payload_bytes, destination, key, scope, headers, not_before,
                                      expires_at, max_attempts, ordering_key, sender, sender_evidence, approval)
        values (send.route, as_text, as_bytes, send.destination, send.key, send.scope, send.headers, send.not_before,
                send.expires_at, send.max_attempts, send.ordering_key, send.sender, send.sender_evidence, send.approval)
        on conflict (scope, key) do nothing
        returning id into send.id;
        if found then
            result := 'stored';
            state := 'pending';
            return;
        end if;
        select o.id, (select p.state from sendproof.progress p where p.id = o.id),
               o.fingerprint = sendproof._fingerprint((select salt from sendproof.installation), send.route,
                                                      send.destination, coalesce(as_bytes, convert_to(as_text, 'UTF8')))
        into send.id, send.state, same
        from sendproof.outbox o
        where o.scope = coalesce(send.scope, send.route) and o.key = send.key;
        exit when found;
    end loop;
    if not same and send.on_conflict is distinct from 'keep_first' then
        perform sendproof._refuse('SP001',
            format('key %L in scope %L is taken by an intent with another route, destination or payload',
                   send.key, coalesce(send.scope, send.route)),
            'To fan one event out, give each message its own key, such as the event id and the destination. '
            'To keep the first without an error, pass on_conflict => ''keep_first''.');
    end if;
    result := case when same then 'already_stored' else 'conflict' end;
    if same and send.reopen_failed and send.state = 'failed' then
        if sendproof._reopen(send.id, send.not_before, send.expires_at, send.max_attempts, send.approval) then
            -- Retention may have erased the payload. This call brought the same bytes.
            update sendproof.outbox set payload = as_text, payload_bytes = as_bytes, headers = send.headers
            where id = send.id and payload is null and payload_bytes is null;
            result := 'reopened';
        end if;
        select p.state into send.state from sendproof.progress p where p.id = send.id;
    end if;
    insert into sendproof.reissues values (send.id, clock_timestamp(), send.result, sendproof._actor());
end $$;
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
CREATE TABLE sendproof.contradictions (
    route text NOT NULL,
    at timestamp with time zone NOT NULL
);
CREATE TABLE sendproof.excerpts (
    intent_id uuid NOT NULL,
    excerpt text NOT NULL
);
CREATE TABLE sendproof.firsts (
    fingerprint bytea NOT NULL,
    created_at timestamp with time zone NOT NULL,
    intent_id uuid NOT NULL
);
CREATE TABLE sendproof.grants (
    db_user text NOT NULL,
    role text NOT NULL
);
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
CREATE TABLE sendproof.installation (
    only_row boolean DEFAULT true NOT NULL,
    salt bytea NOT NULL,
    lineage text NOT NULL,
    lossless_once boolean DEFAULT false NOT NULL,
    CONSTRAINT installation_only_row_check CHECK (only_row)
);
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
    prepared boolean
);
CREATE VIEW sendproof.intents AS
 SELECT p.id,
    p.route,
    o.scope,
    o.key,
    o.destination,
    p.state,
    p.reason,
    p.attempts,
    p.receipt,
    encode(o.fingerprint, 'hex'::text) AS fingerprint,
    o.sender,
    o.sender_evidence,
    p.approval,
    p.route_version,
    o.created_at,
    p.updated_at,
    p.ordering_key,
    p.expires_at,
    p.http_status,
    p.seq
   FROM (sendproof.progress p
     JOIN sendproof.outbox o ON ((o.id = p.id)));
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
    concurrency integer[] NOT NULL
);
CREATE TABLE sendproof.reissues (
    intent_id uuid NOT NULL,
    at timestamp with time zone NOT NULL,
    result text NOT NULL,
    owner text NOT NULL
);
CREATE TABLE sendproof.routes (
    name text NOT NULL COLLATE pg_catalog."C",
    rules jsonb,
    paused_at timestamp with time zone,
    switched_by text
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
   FROM sendproof.history;
CREATE TABLE sendproof.wakeups (
    route text NOT NULL COLLATE pg_catalog."C",
    ordering_key text COLLATE pg_catalog."C",
    first_id uuid,
    approval text,
    seen timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');
INSERT INTO sendproof.excerpts VALUES ('01a2ae00-4d56-7db4-b80b-f06f29ef4b9b', 'out of order');
INSERT INTO sendproof.excerpts VALUES ('01a2ae00-4d57-7b98-af49-022c4c54dab7', 'out of order');
INSERT INTO sendproof.history VALUES ('01a2ae00-4cac-7190-9188-8f223f140505', '2026-12-25 16:19:44.946813+00', 2, NULL, NULL, false, 'cancelled', 'requested', 'postgres', NULL, 'host', NULL, NULL, NULL, '\x59dae8424c4a2d6c5ed479aba3b95f87675e662145bdb6075772d408bf951fb8');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d1c-715c-b102-93c4dfd68fc9', '2026-12-25 16:19:45.083099+00', 2, NULL, NULL, false, 'held', 'approval_required', 'worker release-host:21709 via postgres', NULL, 'policy', 'it needs an approval, and names none', NULL, '71d08f0019241571', '\x8b4a15652d8e693fba56541b55818bbafbdba17d4d0432e54725ca8087484928');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d4f-72f0-9ed8-f3e25f9a8c67', '2026-12-25 16:19:45.13332+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:21709 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, '71d08f0019241571', '\x7ff4d7009cf8260194ac90bf7a57d78d88ca110b262c2801f68c2f2a80f2dcf5');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d51-78e4-b9bc-1ddf4fbca0fa', '2026-12-25 16:19:45.13332+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:21709 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, '71d08f0019241571', '\xfed1db818c1d6774420ede29fafd9d00b6317e0a1f12b90ce3f60bf39779b0ec');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d53-7760-a74e-74e0ccca124a', '2026-12-25 16:19:45.13332+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:21709 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, '71d08f0019241571', '\x2ae41c0f32853ecf0d8e32cde4fa12c186ba678fc34aaff7c8e923c411e54df1');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d55-7924-9950-4df6b0e1bc90', '2026-12-25 16:19:45.13332+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:21709 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, '71d08f0019241571', '\x3bdd924b3c0cbfb66d3e633506012597e6d6a5ed9bb3e100fc75dab7aecd3ef9');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d56-7db4-b80b-f06f29ef4b9b', '2026-12-25 16:19:45.13332+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:21709 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, '71d08f0019241571', '\x82e137c7f86ce1e431bba8303522bba5318d543298f383099acc8b750ddaf227');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d57-7b98-af49-022c4c54dab7', '2026-12-25 16:19:45.13332+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:21709 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, '71d08f0019241571', '\x66eee95c277ecafb8173eb61f63131ac2577fed0b943d877abcf3cc4fd8e6ad5');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d55-7924-9950-4df6b0e1bc90', '2026-12-25 16:19:45.14735+00', 3, 1, 400, false, 'failed', 'rejected', 'worker release-host:21709 via postgres', 'not_accepted', 'provider', 'HTTP 400', NULL, NULL, '\x7a1fb615119731e74489a9b3f2770952a373133bd20d91ede8a0c265eb77c898');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d4f-72f0-9ed8-f3e25f9a8c67', '2026-12-25 16:19:45.153527+00', 3, 1, 200, false, 'acknowledged', 'accepted', 'worker release-host:21709 via postgres', 'acknowledged', 'provider', NULL, 'receipt-1', NULL, '\xcf23b7efe0e8077e7dc5b5b5e2dad54491ae7557aaced5763eaba401013ed82d');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d51-78e4-b9bc-1ddf4fbca0fa', '2026-12-25 16:19:45.153527+00', 3, 1, 200, false, 'acknowledged', 'accepted', 'worker release-host:21709 via postgres', 'acknowledged', 'provider', NULL, 'receipt-1', NULL, '\x8b0c95d73bd067e28d490ebb71f396ced5458b41b8d179e5e584f8d5417c45ba');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d53-7760-a74e-74e0ccca124a', '2026-12-25 16:19:45.153527+00', 3, 1, 200, false, 'acknowledged', 'accepted', 'worker release-host:21709 via postgres', 'acknowledged', 'provider', NULL, 'receipt-1', NULL, '\x7ed632efbdc8d583b80184eaa1ef628375a72e5240639fe81e033fbb2699527e');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d56-7db4-b80b-f06f29ef4b9b', '2026-12-25 16:19:45.153527+00', 3, 1, 500, false, 'unresolved', 'ambiguous_reply', 'worker release-host:21709 via postgres', 'unknown', 'provider', 'HTTP 500', NULL, NULL, '\x6bd305b3a30bd01725e718f05e78763f28eba6c31d7864a3d90cecc4f70b887b');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d57-7b98-af49-022c4c54dab7', '2026-12-25 16:19:45.153527+00', 3, 1, 500, false, 'unresolved', 'ambiguous_reply', 'worker release-host:21709 via postgres', 'unknown', 'provider', 'HTTP 500', NULL, NULL, '\x82f85c9556029e5816a8d5304e5dde09715b1647f954d3eb27b5a54ed92f81cd');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d51-78e4-b9bc-1ddf4fbca0fa', '2026-12-25 16:19:45.207595+00', 4, NULL, NULL, false, 'confirmed', 'evidence', 'cli via postgres', 'confirmed', 'operator', 'in the export', NULL, NULL, '\xd2c4af643f88bdaa988920477d2efc2ee9c223dec6bec986d3cb71f12fcf8247');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d53-7760-a74e-74e0ccca124a', '2026-12-25 16:19:45.254511+00', 4, NULL, NULL, false, 'undelivered', 'evidence', 'cli via postgres', 'undelivered', 'operator', 'in the export', NULL, NULL, '\xf04661bfc34061147772cf56c0d147242cfe140627b88798f06013c695fb94ee');
INSERT INTO sendproof.history VALUES ('01a2ae00-4d57-7b98-af49-022c4c54dab7', '2026-12-25 16:19:45.295567+00', 4, NULL, NULL, false, 'abandoned', 'requested', 'cli via postgres', NULL, 'operator', 'in the export', NULL, NULL, '\x96fcb329c582dbffb602983b462a4d013be9e73d0a1426ae9284b5a37b909a7d');
INSERT INTO sendproof.history VALUES ('01a2ae00-4e1e-7448-9adb-61641180562a', '2026-12-25 16:19:45.342856+00', 2, 1, NULL, false, 'attempted', 'claimed', 'worker release-host:21709 via postgres', NULL, 'policy', '{"allow":{"approval":false}}', NULL, '71d08f0019241571', '\x3a9228193d91fc251361ff6df9493426595258642c8ca5ff8448ead38ae95530');
INSERT INTO sendproof.installation VALUES (true, '\xf032d257bc75450f9f87dac1d8baaa462e63a3fac651450cac55b79ae6fd5674', '7723247261223250263/00000001', true);
INSERT INTO sendproof.migrations VALUES (1, '0001_tables', '0f9a73a6ed511e2f863566d4eb8cd5aa54a6f816e6bd766fa64431601176822f', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.migrations VALUES (2, '0002_steps', '7c94e0b62c7229b23d970f0db0b354258c3a8fcb67688752ccd88fa94961c2e2', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.migrations VALUES (3, '0003_enqueue', '206fd379fb0a8282fe3fdf139341e2d8bd98942241fc8541e6896de8668d51ab', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.migrations VALUES (4, '0004_resolve', '13a7bd3cda35140f86fc0346a3c9c013fbd37b883c8ae73e9cf8cd2e7d881df2', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.migrations VALUES (5, '0005_ledger', 'eec0ea20e999df470890883231d4f708d57975dce6a05a66fe5645ea2a1af3e6', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.migrations VALUES (6, '0006_relay', 'be4b21e22921d96679a7e4e44ac8044efe298e2abd03455814343130f6b365df', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.migrations VALUES (7, '0007_policy', '20c6e955fc23392689588b7440483b1046a0df21d2109d8a1a0f5bc8aa29f78f', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.migrations VALUES (8, '0008_retention', '4efcaa7f4a90fe8202f8b5f695bba88bfbc4d6d9374bf8f0fe9ebf28bbe31d9a', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.migrations VALUES (9, '0009_flow', '2cff19bcf19e3bf0c9e7bc8240efcb638059cc655bf6bab2f58d47b6bbc9335f', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.migrations VALUES (10, '0010_restores', 'c27ab78294df58c995e52bf2062e9b12a4ba20fa4a8fc43c20ec47ca47bed921', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.migrations VALUES (11, '0011_grants', 'f3722f6aa94058dd0fb7e2fb89b83454f96ec183cea1707d73ca4e5106675730', '2026-12-25 16:19:44.864977+00');
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4cac-7190-9188-8f223f140505', '2026-12-25 16:19:44.9401+00', NULL, NULL, NULL, 'orders', 'orders', 'cancelled', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x9905ebe1c8c43782891bec882f46878320071ff5dc6cc3309eacfff0412ff6ce', NULL, 'cancelled', NULL, true);
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4d1c-715c-b102-93c4dfd68fc9', '2026-12-25 16:19:45.052087+00', NULL, NULL, NULL, 'orders', 'orders', 'held', 'vault', NULL, NULL, NULL, NULL, 'postgres', '\x3c9634c770ab9cf1333b4562bff9dfe9f4775840066e9271b1990531523ae193', NULL, 'held', NULL, true);
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4d4f-72f0-9ed8-f3e25f9a8c67', '2026-12-25 16:19:45.103188+00', NULL, NULL, NULL, 'orders', 'orders', 'acknowledged', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x9a1106d7aa7022242eba78fdfb138322c9b54172f25f402e06b97363fc73a2d2', NULL, 'acknowledged', NULL, true);
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4d51-78e4-b9bc-1ddf4fbca0fa', '2026-12-25 16:19:45.105569+00', NULL, NULL, NULL, 'orders', 'orders', 'confirmed', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x7a46e1bb62031cc335165f56ca31b825fa0e7b311c46576bd5f0660fade4c8f1', NULL, 'confirmed', NULL, true);
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4d53-7760-a74e-74e0ccca124a', '2026-12-25 16:19:45.107472+00', NULL, NULL, NULL, 'orders', 'orders', 'undelivered', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x404d336144e5b52664fda87b9782a24bfefd07ac6e8984f092b6600ae656a1f7', NULL, 'undelivered', NULL, true);
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4d55-7924-9950-4df6b0e1bc90', '2026-12-25 16:19:45.109585+00', NULL, NULL, NULL, 'orders', 'orders', 'failed', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x93ec6f7fe15811041f316d8d76f9172568249897eb0aef4777d6def450b52fa3', NULL, 'failed', NULL, true);
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4d56-7db4-b80b-f06f29ef4b9b', '2026-12-25 16:19:45.110877+00', NULL, NULL, NULL, 'orders', 'orders', 'unresolved', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x0d942bbad3b8538decb1670661b362f8af39cf0ec5b95d20457cb152d11446aa', NULL, 'unresolved', NULL, true);
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4d57-7b98-af49-022c4c54dab7', '2026-12-25 16:19:45.111742+00', NULL, NULL, NULL, 'orders', 'orders', 'abandoned', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x37e950b4fac36fee774fd70b8e2ef0a3c95dedb482b5beb2917d4124cdc8fff6', NULL, 'abandoned', NULL, true);
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4e1e-7448-9adb-61641180562a', '2026-12-25 16:19:45.310274+00', NULL, NULL, NULL, 'orders', 'orders', 'attempted', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x4e681759c273223a458631983c92de50fb8d3ab7e57a8711301abcf1051aa3d8', NULL, 'attempted', NULL, true);
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4e4e-7000-813d-4dd6c2dabdf9', '2026-12-25 16:19:45.358+00', NULL, NULL, NULL, 'orders', 'orders', 'queued', NULL, NULL, NULL, NULL, NULL, 'postgres', '\xd65304602f7473f71f92a47383447da35cd672e7e8b4715b935d8b66cd8d58f2', NULL, 'queued', NULL, true);
INSERT INTO sendproof.outbox VALUES ('01a2ae00-4e65-7918-9639-1dd164663311', '2026-12-25 16:19:45.381582+00', NULL, NULL, NULL, 'orders', 'orders', 'pending', NULL, NULL, NULL, NULL, NULL, 'postgres', '\x588f0970eb3c1f2c9d644a2c34f62756615bbf9c1b1d7dcc8784d56a007a2a3e', NULL, 'pending', NULL, true);
INSERT INTO sendproof.processes VALUES ('fb4985dd-50e4-42bb-b2db-5eaa2531c293', 'relay release-host:21702', '2026-12-25 16:19:44.980348+00', '{orders}', '{71d08f0019241571}', '{0}');
INSERT INTO sendproof.processes VALUES ('b66f5861-24ee-4e0b-8538-fc4abe7564ac', 'worker release-host:21709', '2026-12-25 16:19:45.032908+00', '{orders}', '{71d08f0019241571}', '{64}');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4cac-7190-9188-8f223f140505', '2026-12-25 16:19:44.946813+00', '2026-12-25 16:19:44.9401+00', '2026-12-25 16:19:44.946813+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2, 0, 0, NULL, 0, NULL, false, false, false, false, 'orders', 'cancelled', 'requested', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x59dae8424c4a2d6c5ed479aba3b95f87675e662145bdb6075772d408bf951fb8');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4d1c-715c-b102-93c4dfd68fc9', '2026-12-25 16:19:45.083099+00', '2026-12-25 16:19:45.052087+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2, 0, 0, NULL, 0, NULL, false, false, false, false, 'orders', 'held', 'approval_required', NULL, NULL, NULL, NULL, NULL, '71d08f0019241571', NULL, '\x8b4a15652d8e693fba56541b55818bbafbdba17d4d0432e54725ca8087484928');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4d55-7924-9950-4df6b0e1bc90', '2026-12-25 16:19:45.14735+00', '2026-12-25 16:19:45.109585+00', '2026-12-25 16:19:45.14735+00', NULL, '2026-12-25 16:19:45.13332+00', '2026-12-25 16:19:45.13332+00', 8131226389311704179, '2026-12-25 16:19:55.13332+00', NULL, NULL, 5625688862754633183, NULL, 3, 1, 1, NULL, 0, 400, false, false, false, false, 'orders', 'failed', 'rejected', NULL, NULL, NULL, NULL, NULL, '71d08f0019241571', NULL, '\x7a1fb615119731e74489a9b3f2770952a373133bd20d91ede8a0c265eb77c898');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4d4f-72f0-9ed8-f3e25f9a8c67', '2026-12-25 16:19:45.153527+00', '2026-12-25 16:19:45.103188+00', '2026-12-25 16:19:45.153527+00', NULL, '2026-12-25 16:19:45.13332+00', '2026-12-25 16:19:45.13332+00', 8131226389311704179, '2026-12-25 16:19:55.13332+00', NULL, NULL, 5625688862754633183, NULL, 3, 1, 1, NULL, 0, 200, false, false, false, false, 'orders', 'acknowledged', 'accepted', NULL, NULL, NULL, NULL, 'receipt-1', '71d08f0019241571', NULL, '\xcf23b7efe0e8077e7dc5b5b5e2dad54491ae7557aaced5763eaba401013ed82d');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4d56-7db4-b80b-f06f29ef4b9b', '2026-12-25 16:19:45.153527+00', '2026-12-25 16:19:45.110877+00', NULL, NULL, '2026-12-25 16:19:45.13332+00', '2026-12-25 16:19:45.13332+00', 8131226389311704179, '2026-12-25 16:19:55.13332+00', '2026-12-25 16:19:45.153527+00', NULL, 5625688862754633183, NULL, 3, 1, 1, NULL, 1, 500, false, false, false, false, 'orders', 'unresolved', 'ambiguous_reply', '{1}', NULL, NULL, NULL, NULL, '71d08f0019241571', NULL, '\x6bd305b3a30bd01725e718f05e78763f28eba6c31d7864a3d90cecc4f70b887b');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4d51-78e4-b9bc-1ddf4fbca0fa', '2026-12-25 16:19:45.207595+00', '2026-12-25 16:19:45.105569+00', '2026-12-25 16:19:45.153527+00', NULL, '2026-12-25 16:19:45.13332+00', '2026-12-25 16:19:45.13332+00', 8131226389311704179, '2026-12-25 16:19:55.13332+00', NULL, NULL, 5625688862754633183, NULL, 4, 1, 1, NULL, 0, 200, false, false, false, false, 'orders', 'confirmed', 'evidence', NULL, NULL, NULL, NULL, 'receipt-1', '71d08f0019241571', NULL, '\xd2c4af643f88bdaa988920477d2efc2ee9c223dec6bec986d3cb71f12fcf8247');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4d53-7760-a74e-74e0ccca124a', '2026-12-25 16:19:45.254511+00', '2026-12-25 16:19:45.107472+00', '2026-12-25 16:19:45.153527+00', NULL, '2026-12-25 16:19:45.13332+00', '2026-12-25 16:19:45.13332+00', 8131226389311704179, '2026-12-25 16:19:55.13332+00', NULL, NULL, 5625688862754633183, NULL, 4, 1, 1, NULL, 0, 200, false, false, false, false, 'orders', 'undelivered', 'evidence', NULL, NULL, NULL, NULL, 'receipt-1', '71d08f0019241571', NULL, '\xf04661bfc34061147772cf56c0d147242cfe140627b88798f06013c695fb94ee');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4d57-7b98-af49-022c4c54dab7', '2026-12-25 16:19:45.295567+00', '2026-12-25 16:19:45.111742+00', '2026-12-25 16:19:45.295567+00', NULL, '2026-12-25 16:19:45.13332+00', '2026-12-25 16:19:45.13332+00', 8131226389311704179, '2026-12-25 16:19:55.13332+00', NULL, NULL, 5625688862754633183, NULL, 4, 1, 1, NULL, 1, 500, false, false, false, false, 'orders', 'abandoned', 'requested', '{1}', NULL, NULL, NULL, NULL, '71d08f0019241571', NULL, '\x96fcb329c582dbffb602983b462a4d013be9e73d0a1426ae9284b5a37b909a7d');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4e1e-7448-9adb-61641180562a', '2026-12-25 16:19:45.342856+00', '2026-12-25 16:19:45.310274+00', '2026-12-25 16:20:00.342856+00', NULL, '2026-12-25 16:19:45.342856+00', '2026-12-25 16:19:45.342856+00', 8131226389311704179, '2026-12-25 16:19:55.342856+00', NULL, NULL, -1084521494151133842, NULL, 2, 1, 1, NULL, 0, NULL, false, false, false, false, 'orders', 'attempted', 'claimed', NULL, NULL, NULL, NULL, NULL, '71d08f0019241571', NULL, '\x3a9228193d91fc251361ff6df9493426595258642c8ca5ff8448ead38ae95530');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4e4e-7000-813d-4dd6c2dabdf9', '2026-12-25 16:19:45.358+00', '2026-12-25 16:19:45.358+00', '2026-12-25 16:19:47.363507+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 0, NULL, 0, NULL, false, false, false, false, 'orders', 'queued', 'stored', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\xce8c4d57fa853637f3f2438021cf3d29d793843ecb46f5b62251571443420d56');
INSERT INTO sendproof.progress VALUES ('01a2ae00-4e65-7918-9639-1dd164663311', '2026-12-25 16:19:45.381582+00', '2026-12-25 16:19:45.381582+00', '2026-12-25 16:19:45.381582+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 0, NULL, 0, NULL, false, false, false, false, 'orders', 'pending', 'stored', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\xa32d8650aaf53b0e33ac2bee707c0afe06c9625cb2ec1e077cf7882c76810ef2');
INSERT INTO sendproof.routes VALUES ('orders', '{"flow": {"rate": null, "breaker": null, "max_unresolved": null, "destination_rate": null}, "kind": "http", "allow": [{"approval": true, "destination": "vault"}, {"approval": false}], "lookup": null, "notify": null, "window": null, "backoff": {"max": "100ms", "initial": "20ms"}, "repeats": null, "require": [], "timeout": {"secs": 10, "nanos": 0}, "version": "71d08f0019241571", "endpoint": 8131226389311704179, "concurrency": 64, "max_attempts": 10, "replay_within": null}', NULL, NULL);
SELECT pg_catalog.setval('sendproof.positions', 1, false);
ALTER TABLE ONLY sendproof.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (approval);
ALTER TABLE ONLY sendproof.excerpts
    ADD CONSTRAINT excerpts_pkey PRIMARY KEY (intent_id);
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
ALTER TABLE ONLY sendproof.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.outbox
    ADD CONSTRAINT outbox_scope_key_key UNIQUE (scope, key);
ALTER TABLE ONLY sendproof.processes
    ADD CONSTRAINT processes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.progress
    ADD CONSTRAINT progress_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sendproof.routes
    ADD CONSTRAINT routes_pkey PRIMARY KEY (name);
ALTER TABLE ONLY sendproof.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (route);
CREATE INDEX approvals_by_expiry ON sendproof.approvals USING btree (expires_at);
CREATE INDEX gates_releasing ON sendproof.gates USING btree (route, release_at) WHERE (release_at IS NOT NULL);
CREATE INDEX progress_agenda ON sendproof.progress USING btree (route, state, due_at);
CREATE INDEX progress_expiring ON sendproof.progress USING btree (state, expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX progress_inbox ON sendproof.progress USING btree (id) WHERE (array_position('{held,unresolved}'::text[], state) > 0);
CREATE INDEX progress_lookups ON sendproof.progress USING btree (route, state, lookup_at) WHERE (lookup_at IS NOT NULL);
CREATE INDEX progress_order ON sendproof.progress USING btree (route, ordering_key, "position") WHERE ("position" IS NOT NULL);
CREATE INDEX progress_parked ON sendproof.progress USING btree (route, line, id) WHERE (line IS NOT NULL);
CREATE INDEX reissues_by_intent ON sendproof.reissues USING btree (intent_id);
CREATE INDEX wakeups_by_route ON sendproof.wakeups USING btree (route);
CREATE TRIGGER admit BEFORE INSERT ON sendproof.outbox FOR EACH ROW WHEN ((new.prepared IS NOT TRUE)) EXECUTE FUNCTION sendproof._admit();
CREATE TRIGGER track AFTER INSERT ON sendproof.outbox FOR EACH ROW WHEN ((new.prepared IS NOT TRUE)) EXECUTE FUNCTION sendproof._track();
REVOKE ALL ON FUNCTION sendproof._accept(p sendproof.progress, status text, evidence text, attempt integer, receipt text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._actor() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._admit() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._adopt(lossless_failover boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._announce(lossless boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._append(intent_id uuid[], seq integer[], at timestamp with time zone[], state text[], reason text[], attempt integer[], verdict text[], source text[], evidence text[], http_status integer[], receipt text[], route_version text[], contradiction boolean[], hash bytea[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._approve_intent(intent uuid, until timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._as_text(payload anyelement) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._begin(actor text, route text, alone boolean, OUT now timestamp with time zone, OUT owner text, OUT same_lineage boolean, OUT paused boolean, OUT has_gates boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._cause(gate sendproof.gates) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._check_expiry(expires_at timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._check_policy(not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, approval text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._dispatch(of_route text, window_size integer, republish_after interval, may_stream boolean, INOUT pending_floor timestamp with time zone, INOUT queued_floor timestamp with time zone, OUT ids uuid[], OUT republished integer, OUT busy boolean, OUT window_full boolean, OUT release_in double precision) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._erase_payloads(after interval, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._facts(ids uuid[], repeats_within interval) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._fingerprint(salt bytea, route text, destination text, payload bytea) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._follow_stream(of_route text, at timestamp with time zone, INOUT pending_floor timestamp with time zone, OUT up_to timestamp with time zone, OUT ahead integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._follow_up(ids uuid[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._grant(role text, db_user text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._is_open(state text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._keep_gates(of_route text, recovered boolean, lines text[], rate_ats timestamp with time zone[], quiet_untils timestamp with time zone[], all_failures integer[], all_trips integer[], probe_ats timestamp with time zone[], probes uuid[], release_ats timestamp with time zone[], rooms integer[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lineage() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._link(previous bytea, fields text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock(ids uuid[], wait boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock_approvals(ids uuid[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._lock_in(intent uuid, states text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._messages(ids uuid[], up_to integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._micros(at timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._new_id(micros bigint) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._overdue(alive interval, judge_routes boolean, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._privileges(role text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._refuse(code text, message text, hint text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._refute(p sendproof.progress, evidence text, attempt integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._regrant() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._release(of_route text, at timestamp with time zone, most integer, republish_at timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._remove_records(after interval, behind uuid, most integer) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._reopen(intent uuid, not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, approval text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._routes() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._step(p sendproof.progress, was text, source text, evidence text, attempt integer, verdict text, receipt text, contradiction boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._store(tid tid[], state text[], reason text[], seq integer[], hash bytea[], updated_at timestamp with time zone[], since timestamp with time zone[], due_at timestamp with time zone[], expires_at timestamp with time zone[], first_attempt_at timestamp with time zone[], started_at timestamp with time zone[], deadline_at timestamp with time zone[], lookup_at timestamp with time zone[], replay_at timestamp with time zone[], endpoint bigint[], claim bigint[], place bigint[], attempts integer[], spent integer[], times_unresolved integer[], http_status integer[], early_refusal boolean[], replay_ordered boolean[], restored boolean[], repeat_cleared boolean[], doubts text[], line text[], receipt text[], route_version text[], dispute text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._store_acceptances(tids tid[], hashes bytea[], receipts text[], at timestamp with time zone, status integer, look_up timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._store_claims(tids tid[], hashes bytea[], permits text[], at timestamp with time zone, deadline timestamp with time zone, due timestamp with time zone, to_endpoint bigint, token bigint, version text, cleared boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._switch(route text, paused boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._track() FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._unpark(of_route text, of_line text, in_state text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof._wake(of_route text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.approve(approval text, route text, destination text, expires_at timestamp with time zone, payload anycompatible) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.cancel(id uuid) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.derive_key(scope text, sender text, event_time timestamp with time zone, payload anycompatible, bucket interval) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.resolve(id uuid, status text, evidence text, attempt integer, receipt text, OUT result text, OUT state text) FROM PUBLIC;
REVOKE ALL ON FUNCTION sendproof.send(route text, payload anycompatible, destination text, key text, scope text, on_conflict text, reopen_failed boolean, headers jsonb, not_before timestamp with time zone, expires_at timestamp with time zone, max_attempts integer, ordering_key text, sender text, sender_evidence text, approval text, OUT id uuid, OUT result text, OUT state text) FROM PUBLIC;
