select current_setting('server_version'), pg_is_in_recovery(), current_setting('fsync')::boolean,
       current_setting('full_page_writes')::boolean, current_setting('synchronous_commit'),
       current_setting('autovacuum')::boolean,
       exists (select from pg_stat_replication) and current_setting('synchronous_standby_names') = '',
       exists (select from pg_class where relnamespace = to_regnamespace('sendproof') and relpersistence = 'u'),
       (select coalesce(extract(epoch from max(now() - xact_start)), 0)::float8 from pg_stat_activity
        where datname = current_database() and (backend_xmin is not null or backend_xid is not null)
          and backend_type = 'client backend'),
       (select held::text from pg_stat_activity, unnest(array[backend_xmin, backend_xid]) held
        where datname = current_database() and held is not null and pid <> pg_backend_pid()
        order by age(held) desc limit 1)
