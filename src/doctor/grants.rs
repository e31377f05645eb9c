//! Who may do what.

use futures_util::try_join;

use super::Finding;
use crate::store::Store;

const CHECK: &str = "grants";

pub(super) async fn examine(store: &Store) -> Vec<Finding> {
    let (grantees, (is_owner, is_open)) = match try_join!(store.grantees(), store.unlimited_rights()) {
        Ok(read) => read,
        Err(error) => return vec![Finding::problem(CHECK, error, "as the owner: sendproof grant service DB_USER")],
    };
    let mut findings = Vec::new();
    if is_open {
        let mend = "REVOKE ALL ON ALL FUNCTIONS IN SCHEMA sendproof FROM PUBLIC";
        findings.push(Finding::problem(CHECK, "every database user may call sendproof's functions", mend));
    }
    if is_owner {
        let found = "this user owns the schema, and could rewrite history";
        findings.push(Finding::warning(CHECK, found, "serve as another: sendproof grant service DB_USER"));
    }
    findings.extend(grantees.iter().map(|grantee| {
        let us = if grantee.is_us && !is_owner { " (this connection)" } else { "" };
        let found = format!("{}{us} has {}", grantee.db_user, grantee.roles.join(", "));
        if !grantee.is_in_force {
            Finding::warning(
                CHECK,
                format!("{found} on record only"),
                "grant the role again, if the user still needs it",
            )
        } else if grantee.can_rewrite_history {
            let mend = "take away what it has beyond its role: superuser, a membership or a GRANT";
            Finding::warning(CHECK, format!("{found}, and can also rewrite history"), mend)
        } else {
            Finding::ok(CHECK, found)
        }
    }));
    findings
}
