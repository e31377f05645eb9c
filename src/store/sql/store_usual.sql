-- A result that cannot be stored keeps its slot, so one claim fewer is made for each.
select accepted || sendproof._store_usual_claims($7, $8, $9, cardinality($7) - (cardinality($2) - cardinality(accepted)),
                                                 $1, $10, $11, $12, $13, $14, $15)
from sendproof._store_usual_acceptances($2, $3, $4, $5, $6, $1) accepted
