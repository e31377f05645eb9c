-- What flow control keeps. The rules themselves are in `decision::flow`.

-- The caller has the route's lock alone. `recovered` has every line of the route try again.
create function sendproof._keep_gates(
    of_route text, recovered boolean, lines text[], rate_ats timestamptz[], quiet_untils timestamptz[],
    all_failures integer[], all_trips integer[], probe_ats timestamptz[], probes uuid[], release_ats timestamptz[],
    rooms integer[]
) returns void language plpgsql set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan as $$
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

-- Why a gate keeps intents waiting, for people. Null if it does not.
create function sendproof._cause(gate sendproof.gates) returns text
language sql stable set search_path = pg_catalog, pg_temp as $$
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
