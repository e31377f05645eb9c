-- An operator's evidence. These are the rules of `decision::evidence`; a test holds the two together.

create function sendproof._accept(p sendproof.progress, status text, evidence text, attempt integer, receipt text)
returns text language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    was     text := p.state;
    against boolean := p.state in ('pending', 'queued', 'held', 'failed', 'cancelled');
begin
    if was in ('confirmed', 'undelivered') and status not in ('acknowledged', was) then
        p.dispute := status;
        perform sendproof._step(p, was, 'operator', evidence, attempt, status, receipt, true);
        return 'contradiction';
    end if;
    if was in ('confirmed', 'undelivered') or was = status then
        if p.receipt is not null or receipt is null then
            return 'unchanged';
        end if;
    else
        if was = 'attempted' then
            p.doubts := p.doubts || p.attempts;
        end if;
        p.state := status;
        p.reason := 'evidence';
        p.early_refusal := false;
        p.lookup_at := (select clock_timestamp() from sendproof.routes
                        where name = p.route and status = 'acknowledged' and rules #> '{lookup,confirm}' = 'true');
    end if;
    p.receipt := coalesce(p.receipt, receipt);
    perform sendproof._step(p, was, 'operator', evidence, attempt, status, receipt, against);
    return case when against then 'contradiction' else 'recorded' end;
end $$;

create function sendproof._refute(p sendproof.progress, evidence text, attempt integer)
returns text language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    was      text := p.state;
    accepted boolean := p.state in ('acknowledged', 'confirmed', 'undelivered');
    budget   integer;
begin
    if was = 'failed' and p.restored and attempt is null then
        p.restored := false;
        perform sendproof._step(p, was, 'operator', evidence, null, 'not_accepted');
        return 'recorded';
    end if;
    if accepted and (attempt is null or coalesce(p.doubts, array[p.attempts]) = array[attempt]) then
        p.dispute := 'not_accepted';
        perform sendproof._step(p, was, 'operator', evidence, attempt, 'not_accepted', null, true);
        return 'contradiction';
    end if;
    if was = 'attempted' and coalesce(attempt, p.attempts) = p.attempts then
        perform sendproof._refuse('SP002', format('attempt %s is still under way', p.attempts), 'Wait for its result.');
    end if;
    if attempt is null and was = 'unresolved' then
        if p.times_unresolved > 1 then
            perform sendproof._refuse('SP002', 'it has been unresolved more than once, so a refusal must name its attempt',
                                      format('In doubt: %s.', array_to_string(p.doubts, ', ')));
        end if;
        attempt := p.doubts[1];
    end if;
    if was = 'abandoned' or not coalesce(attempt = any (p.doubts), false) then
        perform sendproof._refuse('SP002', format('the refusal is stale: it names no attempt in doubt, and the intent is %s', was));
    end if;

    p.doubts := nullif(array_remove(p.doubts, attempt), '{}');
    if p.doubts is null and was = 'unresolved' then
        budget := least(p.max_attempts,
                        coalesce((select (rules ->> 'max_attempts')::integer from sendproof.routes where name = p.route), 10));
        p.lookup_at := null;
        p.restored := false;
        if p.spent < budget then
            p.state := 'pending';
            p.reason := 'not_accepted';
            p.due_at := case when p.position is null or p.position < 0 then clock_timestamp() end;
        else
            p.state := 'failed';
            p.reason := 'attempts_exhausted';
        end if;
    end if;
    perform sendproof._step(p, was, 'operator', evidence, attempt, 'not_accepted');
    return 'recorded';
end $$;

-- `result` is recorded, unchanged or contradiction. Evidence that cannot be used raises SP002.
create function sendproof.resolve(
    id uuid, status text, evidence text, attempt integer default null, receipt text default null,
    out result text, out state text
) language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    p sendproof.progress;
begin
    if status is null or status not in ('acknowledged', 'confirmed', 'undelivered', 'not_accepted', 'abandoned') then
        perform sendproof._refuse('22023', 'status must be acknowledged, confirmed, undelivered, not_accepted or abandoned');
    end if;
    if evidence is null or evidence !~ '\S' or octet_length(evidence) > 4096 then
        perform sendproof._refuse('22023', 'evidence is required, and at most 4096 bytes', 'Say what you saw, and where.');
    end if;
    if octet_length(receipt) > 1024 then
        perform sendproof._refuse('22023', 'receipt is over the limit of 1024 bytes');
    end if;
    select * into p from sendproof.progress t where t.id = resolve.id for update;
    if not found then
        perform sendproof._refuse('P0002', format('there is no intent %s', id));
    end if;

    if status = 'abandoned' then
        if p.state <> 'unresolved' then
            perform sendproof._refuse('SP002', format('only an unresolved intent can be abandoned, and this one is %s', p.state));
        end if;
        p.state := 'abandoned';
        p.reason := 'requested';
        p.lookup_at := null;
        perform sendproof._step(p, 'unresolved', 'operator', evidence);
        result := 'recorded';
    elsif p.attempts = 0 and not p.restored then
        perform sendproof._refuse('SP002', 'it was never attempted, so there is nothing to give evidence of');
    elsif attempt not between 1 and p.attempts then
        perform sendproof._refuse('SP002', format('there is no attempt %s: the latest is %s', attempt, p.attempts));
    elsif status = 'not_accepted' then
        result := sendproof._refute(p, evidence, attempt);
    else
        result := sendproof._accept(p, status, evidence, attempt, nullif(receipt, ''));
    end if;
    select t.state into state from sendproof.progress t where t.id = resolve.id;
end $$;
