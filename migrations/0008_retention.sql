-- Retention. It locks the progress row first, as a reopening does, and skips what is locked.

create function sendproof._erase_payloads(after interval, most integer) returns integer
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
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

-- Gives the last id that it removed, to go on from, or null when there is no more.
create function sendproof._remove_records(after interval, behind uuid, most integer) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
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
