-- The relay's hot path. Only one relay works on a route at a time, by an advisory lock that ends
-- with the transaction, so relays need no leader.

-- Makes due what is parked on a line in that state. False if a row was locked, and is left for later.
create function sendproof._unpark(of_route text, of_line text, in_state text) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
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

-- Gives the turn to the first open intent of each ordering key that was woken, and has policy check
-- again what waited for another intent or an approval. Says whether there was anything to do.
create function sendproof._wake(of_route text) returns boolean
language plpgsql set search_path = pg_catalog, pg_temp as $$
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

-- Lets parked intents out of each gate whose time has come: as many as a worker had room for, or one, whose
-- arrival makes a worker look again. They have waited once, so they get their tickets ahead of the backlog.
create function sendproof._release(of_route text, at timestamptz, most integer, republish_at timestamptz)
returns uuid[] language plpgsql set search_path = pg_catalog, pg_temp as $$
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

-- How many of a stream's intents are still unclaimed, and the first of them. A stream that stalls is ended, and so
-- is one that has run dry: whatever it covered is then queued in the usual way, lost tickets and late commits included.
create function sendproof._follow_stream(
    of_route text, at timestamptz, inout pending_floor timestamptz, out up_to timestamptz, out ahead integer
) language plpgsql set search_path = pg_catalog, pg_temp as $$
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

-- Picks the intents to publish tickets for: due ones, as far as the window of tickets that are out
-- allows (the rule of `Event::Queue`), those whose ticket is overdue, and replays.
--
-- The floors only let a scan skip the index entries of rows that have moved on. The relay drops them
-- now and then, since a row can commit with a time below them.
create function sendproof._dispatch(
    of_route text, window_size integer, republish_after interval, may_stream boolean,
    inout pending_floor timestamptz, inout queued_floor timestamptz,
    out ids uuid[], out republished integer, out busy boolean, out window_full boolean, out release_in float8
) language plpgsql set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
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

-- Every route that has a record, found by skipping through the index.
create function sendproof._routes() returns text[]
language sql stable set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
    with recursive found (route) as (
        (select route from sendproof.progress order by route limit 1)
        union all
        select (select p.route from sendproof.progress p where p.route > found.route order by p.route limit 1)
        from found where found.route is not null
    )
    select coalesce(array_agg(route), '{}') from found where route is not null
$$;

-- The intents that time, or the coming and going of processes, has something to do to.
create function sendproof._overdue(alive interval, judge_routes boolean, most integer)
returns table (id uuid, chore text) language plpgsql set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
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
