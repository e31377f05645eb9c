select pg_has_role(n.nspowner, 'usage'),
       exists (select from pg_proc p where p.pronamespace = n.oid and has_function_privilege('public', p.oid, 'execute'))
from pg_namespace n
where n.nspname = 'sendproof'
