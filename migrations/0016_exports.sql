-- Whether `audit export` has written these intents out, as they stood then or later.
alter table sendproof.closings add column is_exported boolean not null default false;
create index closings_to_export on sendproof.closings (at, number) where not is_exported;

drop function if exists sendproof._remove_old_records;
