insert into sendproof.excerpts (intent_id, excerpt)
select distinct on (id) id, excerpt from unnest($1, $2) e (id, excerpt)
on conflict (intent_id) do update set excerpt = excluded.excerpt
