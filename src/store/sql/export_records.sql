-- One that has been reopened since is left for when it closes again.
select (to_jsonb(i) - 'reply'
        || jsonb_strip_nulls(jsonb_build_object(
               'database', $2,
               'seed', (select encode(seed, 'hex') from sendproof.outbox where id = i.id),
               'history', (select jsonb_agg(to_jsonb(t) - 'intent_id' order by seq)
                           from sendproof.transitions t where t.intent_id = i.id))))::text
from (select distinct unnest($1) order by 1) named (id),
     lateral (select * from sendproof.intents where id = named.id offset 0) i
where i.state <> all ('{pending,queued,held,attempted,unresolved}')
