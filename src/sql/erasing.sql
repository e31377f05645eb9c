-- Forgetting a person. These are the rules of `decision::actions`; a test holds the two together.

-- Keeps the hash of step 1, before a field that it covers is removed.
create or replace function sendproof._seal(intent uuid) returns void
language sql set search_path = pg_catalog, pg_temp as $$
    update sendproof.outbox o set seed = sendproof._seed(o) where o.id = intent and o.seed is null
$$;

-- The gate of a destination is named after it. It stays while other intents are parked there.
create or replace function sendproof._forget_gate(of_route text, destination text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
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

-- Removes the payload, headers, reply, excerpt and destination, and says whether there was anything to do.
create or replace function sendproof.erase(id uuid, seq integer default null) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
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
