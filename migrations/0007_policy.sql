-- What policy reads and keeps. The rules themselves are in `decision::policy`.

create function sendproof._check_expiry(expires_at timestamptz) returns void
language sql set search_path = pg_catalog, pg_temp as $$
    select sendproof._refuse('22023', 'an approval needs an expires_at between the years 1970 and 9999')
    where expires_at is null or expires_at not between '1970-01-01Z' and '9999-01-01Z'
$$;

-- Giving a name again with the same terms moves its expiry, which is also how one is withdrawn.
create function sendproof.approve(
    approval text, route text, destination text, expires_at timestamptz, payload anycompatible default null::text
) returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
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

-- The rule of `Event::Approve`: an approval for this intent alone.
create function sendproof._approve_intent(intent uuid, until timestamptz) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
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

-- Locks the approvals that these intents name. Gives the intents whose approval another transaction has.
create function sendproof._lock_approvals(ids uuid[]) returns setof uuid
language plpgsql set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
begin
    return query
    select p.id from sendproof.progress p
    where p.id = any (ids)
      and (select true from sendproof.approvals a where a.approval = p.approval collate "C")
      and (select true from sendproof.approvals a where a.approval = p.approval collate "C" for update skip locked) is null;
end $$;

-- With `repeats_within`, it also finds the intent that this one repeats: for choice, one that is closed.
create function sendproof._facts(ids uuid[], repeats_within interval)
returns table (
    id uuid, has_key boolean, sender text, has_sender_evidence boolean, destination text, fingerprint bytea,
    created_at timestamptz, approval_fits boolean, approval_expires_at timestamptz, approved_by text,
    approved_at timestamptz, used_by uuid, first_id uuid, first_state text
) language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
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

-- The caller has the route's lock alone.
create function sendproof._switch(route text, paused boolean) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
    insert into sendproof.routes as r (name, paused_at, switched_by)
    values (route, case when paused then clock_timestamp() end, sendproof._actor())
    on conflict (name) do update set paused_at = excluded.paused_at, switched_by = excluded.switched_by
    where (r.paused_at is not null) <> paused
$$;

-- Salted, since a key is shown to people who may not read the payload.
create function sendproof.derive_key(
    scope text, sender text, event_time timestamptz, payload anycompatible, bucket interval default '1 minute'
) returns text language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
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
