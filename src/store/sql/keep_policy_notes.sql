with used as (
    update sendproof.approvals a set used_by = u.id from unnest($2, $3) u (approval, id) where a.approval = u.approval
), firsts as (
    insert into sendproof.firsts select * from unnest($4, $5, $6) on conflict do nothing
)
insert into sendproof.wakeups (route, first_id, approval, seen)
select $1, id, null, null from unnest($7) id
union
select $1, null, approval, seen from unnest($8, $9) a (approval, seen)
