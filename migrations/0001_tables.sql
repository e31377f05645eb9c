-- The public surface is the outbox's argument columns, the two views and the functions whose
-- names do not start with an underscore. Everything else here may change in any release.

-- One row: the fingerprints' salt, and the cluster and timeline that the records belong to.
create table sendproof.installation (
    only_row      boolean primary key default true check (only_row),
    salt          bytea   not null,
    lineage       text    not null,
    lossless_once boolean not null default false
);

-- What hosts asked for. Only retention and a reopening ever change a row.
create table sendproof.outbox (
    id              uuid        primary key,
    created_at      timestamptz not null,
    not_before      timestamptz,
    expires_at      timestamptz,
    max_attempts    integer,
    route           text collate "C" not null,
    scope           text collate "C" not null,
    key             text collate "C",
    destination     text,
    ordering_key    text,
    sender          text,
    sender_evidence text,
    approval        text,
    created_by      text  not null,
    fingerprint     bytea not null,
    headers         jsonb,
    payload         text,
    payload_bytes   bytea,
    -- True where `send` has done the triggers' work itself, and false for our own notifications. No role may insert it.
    prepared        boolean,
    unique (scope, key)
);

-- Where each intent stands. It is updated three times an intent, so it is kept apart from payloads.
create table sendproof.progress (
    id               uuid        primary key,
    updated_at       timestamptz not null,
    -- When it first became due, or was reopened.
    since            timestamptz not null,
    -- The next thing that time does to it: pending, its turn at the relay; queued, a new ticket;
    -- attempted, its lapse; unresolved, a ticket for its replay; held, a new check; closed, when it closed,
    -- until its payload is erased.
    due_at           timestamptz,
    expires_at       timestamptz,
    first_attempt_at timestamptz,
    -- The start of the earliest attempt that is not refused, and the endpoint of all such.
    started_at       timestamptz,
    endpoint         bigint,
    deadline_at      timestamptz,
    lookup_at        timestamptz,
    replay_at        timestamptz,
    -- Names the claim behind the latest attempt, so that a stale writer changes nothing.
    claim            bigint,
    -- Its place among the open intents of its ordering key. Negative once it has the turn.
    position         bigint,
    seq              integer not null default 1,
    attempts         integer not null default 0,
    spent            integer not null default 0,
    max_attempts     integer,
    times_unresolved integer not null default 0,
    http_status      integer,
    early_refusal    boolean not null default false,
    replay_ordered   boolean not null default false,
    restored         boolean not null default false,
    repeat_cleared   boolean not null default false,
    route            text collate "C" not null,
    state            text collate "C" not null,
    reason           text not null,
    -- The attempts that ended unknown and are not refused.
    doubts           integer[],
    ordering_key     text collate "C",
    -- What it waits for, when it is parked: a gate, an approval, or the first intent with its content.
    line             text collate "C",
    approval         text,
    receipt          text,
    route_version    text,
    -- The last contradiction, so that evidence which comes twice is recorded once.
    dispute          text,
    -- There is no CHECK, since PostgreSQL would parse it again in every host's transaction.
    hash             bytea not null
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000);

create index progress_agenda on sendproof.progress (route, state, due_at);
-- Every host's transaction prepares each of these conditions anew, so they are few and plain.
create index progress_expiring on sendproof.progress (state, expires_at) where expires_at is not null;
create index progress_order on sendproof.progress (route, ordering_key, position) where position is not null;
create index progress_parked on sendproof.progress (route, line, id) where line is not null;
-- What waits for a person, oldest first. Only the list's query spells the condition so, and no pinned plan can stray here.
create index progress_inbox on sendproof.progress (id) where array_position('{held,unresolved}', state) > 0;
create index progress_lookups on sendproof.progress (route, state, lookup_at) where lookup_at is not null;

create sequence sendproof.positions;

-- Every step after the first, which the outbox row stands for. `queued` proves nothing and is left out.
create table sendproof.history (
    intent_id     uuid        not null,
    at            timestamptz not null,
    seq           integer     not null,
    attempt       integer,
    http_status   integer,
    contradiction boolean     not null,
    state         text        not null,
    reason        text        not null,
    owner         text        not null,
    verdict       text,
    source        text,
    evidence      text,
    receipt       text,
    route_version text,
    hash          bytea       not null,
    primary key (intent_id, seq)
);

-- Calls that named a known key. No foreign key: a host's open transaction must lock no intent.
create table sendproof.reissues (
    intent_id uuid        not null,
    at        timestamptz not null,
    result    text        not null,
    owner     text        not null
);
create index reissues_by_intent on sendproof.reissues (intent_id);

-- The start of the last reply that did not acknowledge. Guarded like the payload.
create table sendproof.excerpts (
    intent_id uuid primary key,
    excerpt   text not null
);

-- A tally that outlives the records, so that its metric never falls.
create table sendproof.contradictions (
    route text        not null,
    at    timestamptz not null
);

-- Each route's rules as a process last registered them. A route can be paused before it has any.
create table sendproof.routes (
    name      text collate "C" primary key,
    rules     jsonb,
    paused_at timestamptz,
    -- Who last paused or resumed it.
    switched_by text
);

-- Heartbeats. The arrays run in step, one element for each route of the process.
create table sendproof.processes (
    id          uuid primary key,
    name        text        not null,
    seen_at     timestamptz not null,
    routes      text[]      not null,
    versions    text[]      not null,
    concurrency integer[]   not null
);

create table sendproof.approvals (
    approval    text collate "C" primary key,
    route       text        not null,
    destination text,
    fingerprint bytea,
    expires_at  timestamptz not null,
    approved_by text        not null,
    approved_at timestamptz not null,
    used_by     uuid
);
create index approvals_by_expiry on sendproof.approvals (expires_at);

-- On routes that watch for repeats, the intents that were let through.
create table sendproof.firsts (
    fingerprint bytea       not null,
    created_at  timestamptz not null,
    intent_id   uuid        not null,
    primary key (fingerprint, created_at, intent_id)
);

-- Rates, quiet periods and breakers, shared by the fleet. A gate with nothing to remember has no row.
create table sendproof.gates (
    route       text collate "C" not null,
    line        text collate "C" not null,
    -- The next turn that the rate gives, and the end of the provider's Retry-After.
    rate_at     timestamptz,
    quiet_until timestamptz,
    -- Failed attempts in a row; for the route's own gate, destinations that began to fail.
    failures    integer not null,
    trips       integer not null,
    -- Set while the breaker is open: when the next probe may go, and the one that is out.
    probe_at    timestamptz,
    probe       uuid,
    -- Set while intents are parked on the line: when the relay lets out the next `room` of them, by id.
    release_at  timestamptz,
    room        integer not null,
    released_up_to uuid,
    updated_at  timestamptz not null,
    primary key (route, line)
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02);
create index gates_releasing on sendproof.gates (route, release_at) where release_at is not null;

-- While workers eat through a deep backlog, a route's pending intents that are due by `up_to` have tickets,
-- and are spared the write that would say so. `oldest` is the first of them, and `moved_at` when that last changed.
create table sendproof.streams (
    route    text collate "C" primary key,
    up_to    timestamptz not null,
    oldest   timestamptz,
    moved_at timestamptz not null
) with (fillfactor = 20);

-- Notes to the relay that an ordering key, the repeats of an intent or what awaits an approval may
-- be able to move. They are written in the transaction that made it so, so none can be missed.
create table sendproof.wakeups (
    route        text collate "C" not null,
    ordering_key text collate "C",
    first_id     uuid,
    -- Wakes what is held for this approval, unless it was last given at `seen`.
    approval     text,
    seen         timestamptz
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
create index wakeups_by_route on sendproof.wakeups (route);

-- Who was granted what, so that a migration can extend the grants to what it adds.
create table sendproof.grants (
    db_user text not null,
    role    text not null,
    primary key (db_user, role)
);

create view sendproof.intents as
select p.id, p.route, o.scope, o.key, o.destination, p.state, p.reason, p.attempts, p.receipt,
       encode(o.fingerprint, 'hex') as fingerprint, o.sender, o.sender_evidence, p.approval,
       p.route_version, o.created_at, p.updated_at, p.ordering_key, p.expires_at, p.http_status, p.seq
from sendproof.progress p
join sendproof.outbox o on o.id = p.id;

create view sendproof.transitions as
select id as intent_id, 1 as seq, created_at as at, 'pending' as state, 'stored' as reason,
       null::integer as attempt, created_by as owner, null as verdict, null as source, null as evidence,
       null::integer as http_status, null as receipt, null as route_version, false as contradiction,
       null as hash
from sendproof.outbox
union all
select intent_id, seq, at, state, reason, attempt, owner, verdict, source, evidence,
       http_status, receipt, route_version, contradiction, encode(hash, 'hex')
from sendproof.history;
