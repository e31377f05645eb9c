-- Customers' endpoints, for routes of the `webhooks` kind.
create table sendproof.endpoints (
    id               uuid        primary key,
    route            text collate "C" not null,
    tenant           text collate "C" not null,
    url              text        not null,
    description      text,
    event_types      text[]      not null,
    rate             text,
    -- Its owner's declaration, and who passed it on.
    deduplicates_ms  bigint,
    declared_by      text,
    -- What an attempt records as its endpoint. It changes with the URL and the declaration, which ends replays.
    target           bigint      not null,
    -- Its secrets and headers, encrypted. The first bytes name the key.
    sealed           bytea       not null,
    header_names     text[]      not null,
    failing_since    timestamptz,
    disabled_reason  text,
    created_at       timestamptz not null,
    updated_at       timestamptz not null
);
create index endpoints_by_tenant on sendproof.endpoints (route, tenant, id);

-- One row for each event that was published with a key, so that a repeat reaches no endpoint that was added since.
create table sendproof.events (
    route       text collate "C" not null,
    tenant      text collate "C" not null,
    key         text collate "C" not null,
    fingerprint bytea       not null,
    created_at  timestamptz not null,
    ids         uuid[]      not null,
    primary key (route, tenant, key)
);
create index events_by_age on sendproof.events (created_at);

-- The intents of each endpoint. An index on the outbox would cost every other intent.
create table sendproof.deliveries (
    intent_id uuid primary key,
    endpoint  uuid not null
);
create index deliveries_by_endpoint on sendproof.deliveries (endpoint, intent_id);

drop function if exists sendproof._store_usual_claims;
