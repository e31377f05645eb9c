insert into sendproof.endpoints values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
on conflict (id) do update
set (url, description, event_types, rate, deduplicates_ms, declared_by, target, sealed, header_names, failing_since,
     disabled_reason, updated_at)
  = ($4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $16)
