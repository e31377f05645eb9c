-- Restores and failovers. While the lineage on record is not this server's, no attempt can be claimed.

-- An operator's word: that the next change of lineage loses nothing, or that there was one which did not show.
create function sendproof._announce(lossless boolean) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
    update sendproof.installation set lossless_once = lossless, lineage = case when lossless then lineage else '' end
$$;

-- Puts this server's lineage on record. Says whether the caller must, before it commits, turn what may have been
-- sent into doubt; null if there was no change. Other callers wait until it has.
create function sendproof._adopt(lossless_failover boolean) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    was sendproof.installation;
begin
    select * into was from sendproof.installation for no key update;
    if was.lineage = sendproof._lineage() then
        return null;
    end if;
    update sendproof.installation set lineage = sendproof._lineage(), lossless_once = false;
    return was.lineage = '' or not (lossless_failover or was.lossless_once);
end $$;
