-- Open and closed intents stand apart. `progress`, `gates` and `streams` are release 0.1.0's, which goes on using them
-- until the handover; see src/sql/handover.sql.

-- In the order in which a host's `send` takes them, or the two could deadlock.
lock table sendproof.outbox, sendproof.installation;

-- False from `migrate` until the first process of this release starts, in a database that 0.1.0 installed.
alter table sendproof.installation add column is_handed_over boolean not null default false;
alter table sendproof.installation alter column is_handed_over set default true;

-- A null priority is 5.
alter table sendproof.outbox add column priority integer, add column tenant text collate "C";

-- One row for each open intent. Hosts insert it, and pay for every column, index and CHECK, so it is narrow and has
-- no CHECK. A claim changes no indexed column, and the fill factor leaves room on the page for the new version.
create table sendproof.open_intents (
    id             uuid        primary key,
    -- What it waits for, and its place among those that wait for the same. `scheduler::wait_key_and_rank` gives both.
    wait_rank      bigint      not null,
    -- When it first became due, or was reopened.
    since          timestamptz not null,
    route          text collate "C" not null,
    wait_key       text collate "C" not null,
    -- What a claim changes comes last, since the WAL leaves out the start of a row that stays the same.
    updated_at     timestamptz not null,
    seq            integer     not null,
    attempts       integer     not null,
    state          text collate "C" not null,
    reason         text        not null,
    -- Null until its second step.
    hash           bytea,
    route_version  text,
    -- The usual claim: a first attempt, as step 2. These columns stand for that step, which has no row of history.
    claimed_by     text,
    permit         text,
    claim          bigint,
    deadline_at    timestamptz,
    endpoint       bigint,
    expires_at     timestamptz,
    ordering_key   text collate "C",
    -- Its place among the open intents of its ordering key. Null once it has the turn.
    place          bigint,
    -- Whether the route's `repeats` has let it through, and the group of repeats that waits for it.
    repeat_cleared boolean,
    repeat_group   uuid
) with (fillfactor = 38, autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000);
create index open_intents_waiting on sendproof.open_intents (route, wait_key, wait_rank);
create index open_intents_expiring on sendproof.open_intents (expires_at) where expires_at is not null;
create index open_intents_ordered on sendproof.open_intents (route, ordering_key, place nulls first)
    where ordering_key is not null;

-- One row for each closed intent. Late evidence changes it, and a retry moves it back.
create table sendproof.closed_intents (
    id            uuid        primary key,
    closed_at     timestamptz not null,
    updated_at    timestamptz not null,
    -- The usual history: one attempt, accepted. With `claimed_by` and `permit`, these stand for steps 2 and 3.
    claimed_at    timestamptz,
    endpoint      bigint,
    seq           integer     not null,
    attempts      integer     not null,
    http_status   integer,
    -- First of the texts, since a search reads every row up to here.
    receipt       text,
    route         text collate "C" not null,
    state         text collate "C" not null,
    reason        text        not null,
    hash          bytea       not null,
    route_version text,
    claimed_by    text,
    permit        text,
    constraint is_closed check (state = any ('{acknowledged,confirmed,undelivered,failed,cancelled,abandoned}')),
    constraint usual_history_is_whole check (claimed_by is null or state = 'acknowledged' and seq = 3 and attempts = 1)
);
create index closed_intents_unusual on sendproof.closed_intents (state, id) where state <> 'acknowledged';

-- The rest of the record of an intent, open or closed, that has left the usual path. `decision::Record` explains it.
create table sendproof.details (
    id                uuid primary key,
    route             text collate "C" not null,
    state             text collate "C" not null,
    due_at            timestamptz,
    expires_at        timestamptz,
    max_attempts      integer,
    approval          text,
    spent             integer not null,
    times_unresolved  integer not null,
    first_attempt_at  timestamptz,
    http_status       integer,
    claim             bigint,
    deadline_at       timestamptz,
    endpoint          bigint,
    unrefused         integer[],
    unrefused_since   timestamptz,
    unrefused_until   timestamptz,
    unresolved_at     timestamptz,
    replay_at         timestamptz,
    lookup_at         timestamptz,
    is_ordered_replay boolean not null,
    is_refused_early  boolean not null,
    is_restored       boolean not null,
    was_restored      boolean not null,
    dispute           text,
    constraint doubt_is_sticky check (unrefused is null or state <> all ('{pending,held,failed,cancelled}')),
    constraint doubt_names_its_attempts
        check (state <> all ('{attempted,unresolved,abandoned}') or coalesce(cardinality(unrefused), 0) > 0),
    constraint only_an_attempt_has_a_deadline check ((state = 'attempted') = (deadline_at is not null)),
    constraint only_doubt_is_replayed check (replay_at is null or state = 'unresolved'),
    constraint only_doubt_has_an_age check ((state = 'unresolved') = (unresolved_at is not null)),
    constraint only_what_waits_is_due check ((state = any ('{pending,held}')) = (due_at is not null))
) with (autovacuum_vacuum_scale_factor = 0.05);
create index details_unresolved on sendproof.details (route, is_restored, unresolved_at) where unresolved_at is not null;
create index details_lookups on sendproof.details (route, state, lookup_at) where lookup_at is not null;

-- The next three tables have one row for a batch of intents, which spares each intent a write or an index entry.
-- Their lists are not worth compressing.

-- The tickets that are out. Their intents are `queued`. A worker deletes the row, or else it expires.
create table sendproof.tickets (
    route      text collate "C" not null,
    expires_at timestamptz not null,
    first_id   uuid        not null,
    ids        uuid[]      not null,
    primary key (route, expires_at, first_id)
) with (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
alter table sendproof.tickets alter column ids set storage external;

-- The claims whose results are not all stored. The worker deletes the row, or else its attempts lapse.
create table sendproof.claims (
    lapses_at timestamptz not null,
    claim     bigint      not null,
    ids       uuid[]      not null,
    primary key (lapses_at, claim)
) with (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
alter table sendproof.claims alter column ids set storage external;

-- When intents closed, for retention and the console. A null state marks a later step of one that was closed.
create table sendproof.closings (
    at        timestamptz not null,
    number    bigint      not null generated always as identity,
    is_erased boolean     not null default false,
    route     text collate "C" not null,
    state     text collate "C",
    ids       uuid[]      not null,
    primary key (at, number)
) with (toast_tuple_target = 8160);
alter table sendproof.closings alter column ids set storage external;
create index closings_to_erase on sendproof.closings (at) where not is_erased;

-- Rates, quiet periods and breakers, shared by the fleet. `scheduler::Gate` explains the columns.
-- A gate with nothing to remember has no row.
create table sendproof.route_gates (
    route             text collate "C" not null,
    wait_key          text collate "C" not null,
    rate_at           timestamptz,
    quiet_until       timestamptz,
    failures          integer not null default 0,
    trips             integer not null default 0,
    opened_by         text,
    probe_at          timestamptz,
    probe             uuid,
    healthy_probe     uuid,
    healthy_probe_at  timestamptz,
    distrusts_healthy boolean not null default false,
    clean_run         integer not null default 0,
    allowance         integer not null default 0,
    release_at        timestamptz,
    room              integer not null default 0,
    updated_at        timestamptz not null,
    primary key (route, wait_key),
    constraint an_open_breaker_probes check ((opened_by is null) = (probe_at is null))
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02);
create index route_gates_releasing on sendproof.route_gates (route, release_at) where release_at is not null;

-- The repeats that wait for `first_id`. Null means the group of that id.
alter table sendproof.wakeups add column repeat_group uuid;

-- A publication for all tables refuses updates and deletes on a table that has no replica identity.
alter table sendproof.wakeups replica identity full;
alter table sendproof.reissues replica identity full;
alter table sendproof.contradictions replica identity full;

-- Since when every process has had the endpoint that the rules name.
alter table sendproof.routes add column endpoint_since timestamptz default '-infinity';

-- The errors of its tasks that keep failing, for `doctor`. Null in the heartbeat of release 0.1.0.
alter table sendproof.processes add column failures text[];

-- These come back with further optional arguments. They are not dropped, since a call may be waiting behind this
-- migration, or a host's view may name one. `_regrant` copies the rights that were granted by hand.
select set_config('sendproof.own_grants', string_agg(
           format('grant execute on function sendproof.%I to %I', proname, pg_get_userbyid(given.grantee)), ';'), true)
from pg_proc, aclexplode(proacl) given
where pronamespace = 'sendproof'::regnamespace and proname in ('send', 'resolve', 'cancel', 'approve')
  and given.grantee not in (0, proowner) and pg_get_userbyid(given.grantee) not in (select db_user from sendproof.grants);
alter function sendproof.send rename to _forward_send;
alter function sendproof.resolve rename to _forward_resolve;
alter function sendproof.cancel rename to _forward_cancel;
alter function sendproof.approve rename to _forward_approve;
alter view sendproof._records rename to _progress_rows;
