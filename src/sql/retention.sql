-- Retention. It follows `closings`, the oldest first, and skips what is locked. Each function says how many intents it
-- looked at, so 0 means that nothing is due.

-- The oldest closings that have about `most` intents between them.
create or replace function sendproof._first_closings(before timestamptz, only_unerased boolean, most integer)
returns tid[] language plpgsql set search_path = pg_catalog, pg_temp {{pinned_plans}} as $$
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

create or replace function sendproof._erase_old_payloads(after interval, most integer) returns integer
language plpgsql security definer set search_path = pg_catalog, pg_temp {{pinned_plans}} as $$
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

-- With `after_export`, it stops short of the oldest step that has not been exported.
create or replace function sendproof._remove_old_records(after interval, most integer, after_export boolean default false)
returns integer
language plpgsql security definer set search_path = pg_catalog, pg_temp {{pinned_plans}} as $$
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

-- Has retention come back to these closed intents.
create or replace function sendproof._look_again(intents uuid[]) returns void
language sql set search_path = pg_catalog, pg_temp as $$
    insert into sendproof.closings (at, route, ids)
    select clock_timestamp(), route, array_agg(id) from sendproof.closed_intents where id = any (intents) group by route
$$;

create or replace function sendproof.mark_exported(times timestamptz[], numbers bigint[]) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp {{pinned_plans}} as $$
begin
    update sendproof.closings c set is_exported = true
    from unnest(times, numbers) n (at, number)
    where c.at = n.at and c.number = n.number and not c.is_exported;
end $$;
