-- Roles. Each holds the least that its commands need.

-- Every privilege of every role, as the words between GRANT and TO.
create or replace function sendproof._privileges(role text) returns setof text
language sql stable set search_path = pg_catalog, pg_temp as $$
    with listed (roles, privilege, objects) as (values
        ('*', 'usage on schema', 'sendproof'),
        ('*', 'select on', 'intents transitions migrations open_intents closed_intents details closings tickets history '
                           '_all_records _implied_steps reissues contradictions routes processes route_gates grants'),
        ('*', 'select (id, created_at, not_before, expires_at, max_attempts, route, scope, key, destination, ordering_key, '
              'sender, sender_evidence, approval, created_by, fingerprint, priority, tenant, operation, after, seed) on', 'outbox'),
        ('*', 'select (only_row) on', 'installation'),
        ('*', 'execute on function', '_start _open_routes _wait_cause _policy_facts _version _is_operator _timeline '
                                     '_seed _link _micros _ready_key changes _feed_end'),
        ('host operator service', 'execute on function',
         case when to_regproc('sendproof.simulate') is not null then 'simulate test_payload' end),
        ('host operator service',
         'insert (id, created_at, not_before, expires_at, max_attempts, route, scope, key, destination, ordering_key, '
         'sender, sender_evidence, approval, created_by, fingerprint, headers, payload, payload_bytes, priority, tenant, '
         'operation, after) on',
         'outbox'),
        ('host operator service', 'execute on function', 'send derive_key publish'),
        ('host operator service', 'execute on function',
         'put_endpoint lock_endpoint delete_endpoint send_test_event probe_endpoint'),
        ('host operator service', 'select on', 'endpoints'),
        ('service', 'select on', 'deliveries'),
        ('service', 'execute on function', '_note_endpoint_health'),
        ('host approver operator service', 'execute on function', 'cancel'),
        ('approver operator service', 'select on', 'outbox excerpts'),
        ('approver operator service', 'execute on function', 'approve approve_intent'),
        ('witness operator service', 'execute on function', 'resolve'),
        ('operator service', 'execute on function', 'retry release replay pause probe restored erase mark_exported'),
        ('service', 'select, update on', 'details'),
        ('service', 'select, insert, update on', 'routes excerpts firsts replies receipts'),
        ('service', 'select, insert, update, delete on', 'processes route_gates tickets wakeups dependents'),
        ('service', 'execute on function',
         '_adopt_lineage _hand_over _move_batch _lock_records _lock_known _write_json _notify _read_ahead '
         '_store_usual_acceptances _store_usual_claims _note_batch _lock_named_approvals _note_rulings _read_gates '
         '_write_gates _poll _take_dispatch_turn _issue_tickets _open_gates _take_wakeups _next_in_order _waiting_for '
         '_chores _erase_old_payloads _remove_old_records _has_unnumbered_changes _number_changes _news_for_dependents'),
        -- What release 0.1.0 needs until the handover.
        ('*', 'select on', 'progress gates'),
        ('*', 'execute on function', '_begin _routes _cause _facts _forward_send _forward_resolve _forward_cancel _forward_approve'),
        ('service', 'select, update on', 'progress approvals'),
        ('service', 'select, insert, update, delete on', 'gates streams'),
        ('service', 'execute on function',
         '_lock _store _append _follow_up _switch _announce _adopt _approve_intent _store_claims _store_acceptances '
         '_messages _lock_approvals _dispatch _overdue _keep_gates _erase_payloads _remove_records')
    )
    select privilege || ' ' || case when object = 'sendproof' then object else 'sendproof.' || object end
    from listed, unnest(string_to_array(objects, ' ')) object
    where roles = '*' or role = any (string_to_array(roles, ' '))
$$;

-- With no role, it takes them all away.
create or replace function sendproof._grant(role text, db_user text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    privilege text;
begin
    if not exists (select from pg_roles where rolname = db_user) then
        perform sendproof._refuse('42704', format('there is no database user %L', db_user), 'CREATE ROLE makes one.');
    end if;
    if db_user = (select pg_get_userbyid(nspowner) from pg_namespace where nspname = 'sendproof') then
        perform sendproof._refuse('22023', format('%L owns the schema, so no role can limit it', db_user));
    end if;
    if role is null then
        execute format('revoke all on all tables in schema sendproof from %1$I;
                        revoke all on all functions in schema sendproof from %1$I;
                        revoke all on schema sendproof from %1$I', db_user);
        delete from sendproof.grants g where g.db_user = _grant.db_user;
        return;
    end if;
    for privilege in select sendproof._privileges(role) loop
        execute format('grant %s to %I', privilege, db_user);
    end loop;
    insert into sendproof.grants values (db_user, role) on conflict do nothing;
end $$;

-- Runs after every migration. A database's default privileges may have opened the new objects to anyone.
create or replace function sendproof._regrant() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    grantee text;
begin
    execute coalesce(current_setting('sendproof.own_grants', true), '');
    revoke all on all functions in schema sendproof from public;
    revoke all on all tables in schema sendproof from public;
    for grantee in
        select distinct pg_get_userbyid(given.grantee)
        from pg_default_acl d, aclexplode(d.defaclacl) given
        where pg_get_userbyid(d.defaclrole) = current_user and given.grantee not in (0, d.defaclrole)
    loop
        execute format('revoke all on all tables in schema sendproof from %1$I;
                        revoke all on all functions in schema sendproof from %1$I', grantee);
    end loop;
    -- A role may have had rights that it no longer has.
    for grantee in select distinct g.db_user from sendproof.grants g join pg_roles r on r.rolname = g.db_user loop
        execute format('revoke all on all functions in schema sendproof from %I', grantee);
    end loop;
    perform sendproof._grant(g.role, g.db_user)
    from sendproof.grants g
    join pg_roles r on r.rolname = g.db_user
    where has_schema_privilege(r.oid, 'sendproof', 'usage');
end $$;
