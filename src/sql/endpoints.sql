-- Managing customers' endpoints, publishing to them, and what a worker notes of their health.

-- Takes a row of `endpoints` as JSON, and gives its `declared_by`. Replays rest on who made the declaration, and on a new
-- target after a change to it or to the URL. So the caller chooses neither.
create or replace function sendproof.put_endpoint(endpoint jsonb) returns text
language sql security definer set search_path = pg_catalog, pg_temp as $$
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

-- Locking a row takes the right to write its table, which no role has.
create or replace function sendproof.lock_endpoint(id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform from sendproof.endpoints e where e.id = lock_endpoint.id for update;
end $$;

create or replace function sendproof.delete_endpoint(id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
    delete from sendproof.endpoints e where e.id = delete_endpoint.id
$$;

-- In a pattern, `*` is any text and `?` any one character. Patterns hold no `%` or backslash.
create or replace function sendproof._is_subscribed(patterns text[], event_type text) returns boolean
language sql immutable as $$
    select exists (select from unnest(patterns) pattern
                   where event_type like translate(replace(pattern, '_', '\_'), '*?', '%_'))
$$;

create or replace function sendproof.publish(
    route text, tenant text, event_type text, payload anycompatible, key text default null,
    sender text default null, sender_evidence text default null
) returns table (id uuid, endpoint uuid, result text, state text)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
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
end $$;

-- One attempt, ahead of the endpoint's backlog, whatever it subscribes to.
create or replace function sendproof.send_test_event(id uuid) returns uuid
language sql security definer set search_path = pg_catalog, pg_temp as $$
    with intent as (
        insert into sendproof.outbox (route, tenant, operation, destination, priority, max_attempts, payload)
        select route, tenant, 'sendproof.test', id::text, 0, 1,
               json_build_object('type', 'sendproof.test', 'timestamp', clock_timestamp(), 'data', json_build_object())::text
        from sendproof.endpoints where id = send_test_event.id
        returning id
    )
    insert into sendproof.deliveries select id, send_test_event.id from intent returning intent_id
$$;

-- Makes the next probe of the endpoint's breaker due now. The caller holds no lock on the endpoint's row: a worker
-- takes the two locks in the other order.
create or replace function sendproof.probe_endpoint(route text, id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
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

-- News of an endpoint whose target has changed since is dropped. One that it disables is made known to the host.
create or replace function sendproof._note_endpoint_health(ids uuid[], targets bigint[], failing timestamptz[], reasons text[])
returns void language sql security definer set search_path = pg_catalog, pg_temp as $$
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

-- An event's key outlasts its intents.
create or replace function sendproof._remove_old_events(before timestamptz, most integer) returns integer
language sql set search_path = pg_catalog, pg_temp as $$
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
