-- The next batches behind ($1, $2), up to the time $3, with about $5 intents between them.
select at, number, ids
from (select *, sum(cardinality(ids)) over (order by at, number) - cardinality(ids) as earlier
      from (select at, number, ids from sendproof.closings
            where (at, number) > ($1, $2) and at <= $3 and ($4 or not is_exported)
            order by at, number limit $5) next) counted
where earlier < $5
order by at, number
