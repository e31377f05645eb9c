select g.db_user, array_agg(g.role order by g.role), coalesce(has_schema_privilege(r.oid, n.oid, 'usage'), false),
       coalesce(has_table_privilege(r.oid, 'sendproof.history', 'update, delete, truncate'), false),
       coalesce(pg_has_role(r.oid, 'usage'), false)
from sendproof.grants g
join pg_namespace n on n.nspname = 'sendproof'
left join pg_roles r on r.rolname = g.db_user
group by g.db_user, r.oid, n.oid
order by g.db_user
