update sendproof.progress set due_at = clock_timestamp()
where id in (select id from sendproof.progress where route = any ($1) and state = 'queued'
             for no key update skip locked)
