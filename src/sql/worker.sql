-- A worker's hot path. Nearly every intent is read once, claimed once and accepted, and these functions do that with
-- the fewest bytes. Anything else goes through `_lock_records` and `_write_json`.

-- What a worker needs in order to send, and all of the record of an intent that is still at step 1.
-- A payload over `up_to` bytes is left for when its attempt is claimed.
create or replace function sendproof._read_ahead(ids uuid[], up_to integer)
returns table (
    id uuid, destination text, operation text, headers jsonb, payload bytea, priority integer, route text, is_fresh boolean,
    since timestamptz, wait_key text, tenant text, ordering_key text, expires_at timestamptz, max_attempts integer,
    approval text, fingerprint bytea, created_at timestamptz, created_by text, scope text, key text, sender text,
    sender_evidence text
) language plpgsql security definer set search_path = pg_catalog, pg_temp {{pinned_plans}} as $$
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

-- Locks those of these intents that are still as the caller knows them, and gives their ids. It spares reading them again.
create or replace function sendproof._lock_known(ids uuid[], seqs integer[], times timestamptz[]) returns uuid[]
language plpgsql security definer set search_path = pg_catalog, pg_temp {{pinned_plans}} as $$
begin
    return array(
        select s.id
        from unnest(ids, seqs, times) known (id, seq, updated_at)
        join sendproof.open_intents s on s.id = known.id and s.seq = known.seq and s.updated_at = known.updated_at
        where s.seq > 1 or s.repeat_group is null
        for no key update of s skip locked);
end $$;

-- The next two take no lock beforehand: each changes a row only if it is still as the worker read it. They never wait
-- for a host's open transaction either. A row whose `xmax` is 0 has no lock on it, and any other is tried first.

-- Closes intents that are on their usual claim, and gives their ids.
create or replace function sendproof._store_usual_acceptances(
    ids uuid[], claims bigint[], hashes bytea[], statuses integer[], receipts text[], at timestamptz
) returns uuid[] language plpgsql security definer set search_path = pg_catalog, pg_temp {{pinned_plans}} as $$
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

-- Makes first attempts of the first `most` of these intents, if they are at step 1, and gives their ids.
-- `own_endpoints` is empty where they all go to one.
create or replace function sendproof._store_usual_claims(
    ids uuid[], hashes bytea[], permits text[], most integer, at timestamptz, deadline timestamptz, to_endpoint bigint,
    token bigint, version text, watches_repeats boolean, own_endpoints bigint[]
) returns uuid[] language plpgsql security definer set search_path = pg_catalog, pg_temp {{pinned_plans}} as $$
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

-- Notes a claim so that its attempts can lapse, forgets those whose results are all stored, and the tickets that
-- the worker has finished with.
create or replace function sendproof._note_batch(
    of_route text, new_claim bigint, new_lapses_at timestamptz, claimed uuid[],
    ended_claims bigint[], ended_lapses_at timestamptz[], finished_tickets uuid[]
) returns void language plpgsql security definer set search_path = pg_catalog, pg_temp {{pinned_plans}} as $$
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
