-- What hosts call. It runs in their transactions, so it takes no lock that a worker needs.

create function sendproof._check_policy(not_before timestamptz, expires_at timestamptz, max_attempts integer, approval text)
returns text language sql immutable as $$
    select case
        when not_before >= '9999-01-01Z' then 'not_before must be before the year 9999'
        when expires_at < '1970-01-01Z' or expires_at >= '9999-01-01Z' and isfinite(expires_at)
            then 'expires_at must be between the years 1970 and 9999'
        when max_attempts < 1 then 'max_attempts must be at least 1'
        when octet_length(approval) not between 1 and 512 then 'approval must be 1 to 512 bytes'
    end
$$;

-- UUIDv7, with the microseconds in the 12 spare bits so that a bulk load appends to each index.
create function sendproof._new_id(micros bigint) returns uuid language sql volatile as $$
    select encode(int8send(((micros / 1000) << 16) | 28672 | (micros % 1000 * 4))
                  || substr(uuid_send(gen_random_uuid()), 9), 'hex')::uuid
$$;

-- Raises its own errors, since the server's would quote the whole row, payload included.
create function sendproof._admit() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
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
end $$;

create function sendproof._track() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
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

create trigger admit before insert on sendproof.outbox for each row when (new.prepared is not true)
execute function sendproof._admit();
create trigger track after insert on sendproof.outbox for each row when (new.prepared is not true)
execute function sendproof._track();

-- The rule of `Event::Reopen`, with the new call's policy. Says whether it reopened the intent.
create function sendproof._reopen(
    intent uuid, not_before timestamptz, expires_at timestamptz, max_attempts integer, approval text
) returns boolean language plpgsql set search_path = pg_catalog, pg_temp as $$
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

create function sendproof.send(
    route text, payload anycompatible, destination text default null, key text default null, scope text default null,
    on_conflict text default 'error', reopen_failed boolean default false, headers jsonb default null,
    not_before timestamptz default null, expires_at timestamptz default null, max_attempts integer default null,
    ordering_key text default null, sender text default null, sender_evidence text default null,
    approval text default null,
    out id uuid, out result text, out state text
) language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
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

-- The rule of `Event::Cancel`.
create function sendproof.cancel(id uuid) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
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
