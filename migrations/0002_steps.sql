-- What every way of changing an intent shares. The one-line functions set no search_path, so that
-- they are inlined; only functions that pin it call them.

create function sendproof._lineage() returns text language sql volatile as $$
    select (pg_catalog.pg_control_system()).system_identifier::text || '/'
        || pg_catalog.left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()), 8)
$$;

insert into sendproof.installation (salt, lineage)
values (uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()), sendproof._lineage());

-- The login is always named: a caller can add a name to it, but not hide behind one.
create function sendproof._actor() returns text language sql stable as $$
    select coalesce(nullif(left(current_setting('sendproof.actor', true), 200), '') || ' via ', '') || session_user
$$;

create function sendproof._micros(at timestamptz) returns bigint language sql stable as $$
    select (extract(epoch from at) * 1000000)::bigint
$$;

-- One link of a hash chain. `decision::chain` computes the same.
create function sendproof._link(previous bytea, fields text[]) returns bytea language sql stable as $$
    select sha256(previous || convert_to(array_to_json(fields)::text, 'UTF8'))
$$;

create function sendproof._fingerprint(salt bytea, route text, destination text, payload bytea)
returns bytea language sql stable as $$
    select sha256(salt || convert_to(array_to_json(array[route, destination])::text, 'UTF8') || payload)
$$;

-- Not a cast: a caller can define one for a type of its own, and it would run with the owner's rights.
create function sendproof._as_text(payload anyelement) returns text language sql stable as $$
    select case when num_nulls(payload) = 0 then concat(payload) end
$$;

create function sendproof._is_open(state text) returns boolean language sql immutable as $$
    select state = any ('{pending,queued,held,attempted,unresolved}')
$$;

create function sendproof._refuse(code text, message text, hint text default null)
returns void language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    if hint is null then
        raise exception using errcode = code, message = 'sendproof: ' || message;
    end if;
    raise exception using errcode = code, message = 'sendproof: ' || message, hint = hint;
end $$;

-- What a change of state sets off in its own transaction: wakeups, and the host's notification.
create function sendproof._follow_up(ids uuid[]) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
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

-- Locks an intent that is in one of these states, or else gives nulls. A row that moved on while we waited for it
-- would stay locked, in a host's transaction, so the failed try is rolled back.
create function sendproof._lock_in(intent uuid, states text[]) returns sendproof.progress
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    p sendproof.progress;
begin
    select * into strict p from sendproof.progress where id = intent and state = any (states) for update;
    return p;
exception when no_data_found then
    return null;
end $$;

-- Stores `p`, which the caller has locked and changed, and appends the step that led to it.
create function sendproof._step(
    p sendproof.progress, was text, source text, evidence text default null, attempt integer default null,
    verdict text default null, receipt text default null, contradiction boolean default false
) returns void language plpgsql set search_path = pg_catalog, pg_temp as $$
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
