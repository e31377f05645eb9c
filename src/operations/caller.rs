//! The operations as a token may use them. The HTTP API and the console go through here and nowhere else.
//!
//! An intent beyond a token's sender, tenant or routes is treated as one that does not exist.

mod acting;
mod browsing;
mod endpoints;
mod following;
mod sending;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use following::ChangePage;
use uuid::Uuid;

use super::{Action, Databases, Detail, Explanation, Failure, Finding, Flow, Overview, Pack};
use crate::config::{Role, Token};
use crate::store::{Content, Filter, IntentView, StepView, Store};

/// What a role may do beyond reading records. The database's roles say the same.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Right {
    Send,
    Cancel,
    Approve,
    ReadPayloads,
    GiveEvidence,
    ManageEndpoints,
    Operate,
}

impl Finding {
    pub fn right(self) -> Right {
        match self {
            Self::Acknowledged | Self::Confirmed | Self::Undelivered | Self::NotAccepted => Right::GiveEvidence,
            // Giving up is a decision, and no evidence.
            Self::Abandoned => Right::Operate,
        }
    }
}

impl Action {
    pub fn right(&self) -> Right {
        match self {
            Self::Cancel => Right::Cancel,
            Self::Approve(_) | Self::ApproveUntil(_) => Right::Approve,
            Self::Resolve(resolution) => resolution.finding.right(),
            Self::Retry | Self::Erase | Self::Release | Self::Replay => Right::Operate,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Caller {
    databases: Databases,
    pub name: String,
    pub role: Role,
    sender: Option<String>,
    tenant: Option<String>,
    routes: Option<Vec<String>>,
    scope: Option<String>,
    /// Every route that the configuration names, the token's own or not.
    named_routes: Arc<BTreeSet<String>>,
}

impl Caller {
    pub fn new(databases: &Databases, token: &Token, named_routes: Arc<BTreeSet<String>>) -> Result<Self, Failure> {
        let Token { name, role, sender, tenant, routes, scope, database, .. } = token.clone();
        let databases =
            databases.named(database.as_deref())?.acting_as(&format!("token {name}"), role == Role::Witness);
        Ok(Self { databases, name, role, sender, tenant, routes, scope, named_routes })
    }

    /// Someone whom an OIDC issuer vouches for. Names change hands, so the subject goes on the record too.
    pub fn person(databases: &Databases, name: String, subject: &str, role: Role) -> Self {
        Self {
            databases: databases.acting_as(&format!("user {name} ({subject})"), role == Role::Witness),
            name,
            role,
            sender: None,
            tenant: None,
            routes: None,
            scope: None,
            named_routes: Arc::default(),
        }
    }

    /// A host on one route, for a process that has the database's own credentials.
    pub fn host(databases: Databases, route: &str, sender: Option<String>) -> Self {
        let (name, routes) = (Role::Host.to_string(), Some(vec![route.to_owned()]));
        Self {
            databases,
            name,
            role: Role::Host,
            sender,
            tenant: None,
            routes,
            scope: None,
            named_routes: Arc::default(),
        }
    }

    /// The same caller, kept to that database if one is named.
    pub fn in_database(&self, name: Option<&str>) -> Result<Self, Failure> {
        Ok(Self { databases: self.databases.named(name)?, ..self.clone() })
    }

    /// The same caller, kept to the databases that answer, and the names of the others.
    pub async fn in_reachable(&self) -> Result<(Self, Vec<String>), Failure> {
        let (databases, down) = self.databases.reachable().await?;
        Ok((Self { databases, ..self.clone() }, down))
    }

    /// For what cannot cover several databases.
    pub fn store(&self) -> Result<&Store, Failure> {
        self.databases.only()
    }

    pub fn may(&self, right: Right) -> bool {
        match self.role {
            Role::Operator | Role::Service => true,
            Role::Approver => matches!(right, Right::Cancel | Right::Approve | Right::ReadPayloads),
            Role::Host => matches!(right, Right::Send | Right::Cancel | Right::ManageEndpoints),
            Role::Witness => right == Right::GiveEvidence,
            Role::Viewer => false,
        }
    }

    pub fn need(&self, right: Right) -> Result<(), Failure> {
        if self.may(right) {
            Ok(())
        } else {
            Err(Failure::Forbidden(format!("the role {} may not do this", self.role)))
        }
    }

    /// The token's route, if it is limited to one.
    pub fn only_route(&self) -> Option<&str> {
        match self.routes.as_deref()? {
            [route] => Some(route),
            _ => None,
        }
    }

    pub fn need_route(&self, route: &str) -> Result<(), Failure> {
        let has_it = self.routes.as_ref().is_none_or(|routes| routes.iter().any(|own| own == route));
        if has_it { Ok(()) } else { Err(Failure::Forbidden("this token is limited to other routes".into())) }
    }

    /// For what concerns every sender and tenant of a route.
    fn need_all_senders(&self) -> Result<(), Failure> {
        match (&self.sender, &self.tenant) {
            (None, None) => Ok(()),
            (Some(_), _) => Err(Failure::Forbidden("this token is limited to one sender".into())),
            (_, Some(_)) => Err(Failure::Forbidden("this token is limited to one tenant".into())),
        }
    }

    /// Whether an intent with this route, sender and tenant is within the token's sight.
    pub fn sees(&self, route: &str, sender: Option<&str>, tenant: Option<&str>) -> bool {
        let fits = |own: &Option<String>, value| own.is_none() || own.as_deref() == value;
        self.need_route(route).is_ok() && fits(&self.sender, sender) && fits(&self.tenant, tenant)
    }

    fn confine(&self, mut filter: Filter) -> Result<Filter, Failure> {
        filter.routes.iter().try_for_each(|route| self.need_route(route))?;
        if filter.routes.is_empty() {
            filter.routes = self.routes.clone().unwrap_or_default();
        }
        Ok(Filter {
            sender: own_or_named("sender", &self.sender, filter.sender)?,
            tenant: own_or_named("tenant", &self.tenant, filter.tenant)?,
            ..filter
        })
    }

    /// Gives the database that has it.
    async fn need_sight_of(&self, id: Uuid) -> Result<Store, Failure> {
        let found = self.databases.targets(&self.confine(Filter { ids: vec![id], ..Filter::default() })?).await?.pop();
        found.map(|(store, _)| store).ok_or(Failure::NotFound(id))
    }

    pub async fn list(&self, filter: Filter, after: Option<Uuid>, limit: i64) -> Result<Vec<IntentView>, Failure> {
        self.databases.list(&self.confine(filter)?, after, limit).await
    }

    pub async fn show(&self, id: Uuid) -> Result<Detail, Failure> {
        let mut detail = super::show(&self.need_sight_of(id).await?, id).await?;
        self.conceal(id, texts_of(&mut detail.history));
        Ok(detail)
    }

    pub async fn explain(&self, id: Uuid) -> Result<Explanation, Failure> {
        Ok(self.pack(id).await?.explanation)
    }

    pub async fn pack(&self, id: Uuid) -> Result<Pack, Failure> {
        let mut pack = super::pack(&self.need_sight_of(id).await?, id).await?;
        let Explanation { boundaries, next, .. } = &mut pack.explanation;
        self.conceal(
            id,
            texts_of(&mut pack.history).chain(boundaries.iter_mut().map(|crossing| &mut crossing.detail)).chain(next),
        );
        Ok(pack)
    }

    /// A repeat, an ordering key or an approval can involve another sender's intent.
    fn conceal<'a>(&self, id: Uuid, texts: impl Iterator<Item = &'a mut String>) {
        let names_another = |text: &str| {
            text.split(|c: char| !c.is_ascii_hexdigit() && c != '-')
                .any(|word| word.len() == 36 && word.parse().is_ok_and(|named: Uuid| named != id))
        };
        for text in texts.filter(|text| !self.sees_all_senders() && names_another(text)) {
            *text = "this concerns another intent; an operator can see which".into();
        }
    }

    pub async fn content(&self, id: Uuid) -> Result<Content, Failure> {
        self.need(Right::ReadPayloads)?;
        self.need_sight_of(id).await?.content(id).await?.ok_or(Failure::NotFound(id))
    }

    /// It counts the open intents.
    pub async fn overview(&self) -> Result<Overview, Failure> {
        self.need_all_senders()?;
        let mut overview = super::overview(&self.databases, false).await?;
        overview.routes.retain(|status| self.need_route(&status.route).is_ok());
        Ok(overview)
    }

    pub async fn flow(&self, span: Duration) -> Result<Flow, Failure> {
        self.need_all_senders()?;
        let mut flow = Flow::read(&self.databases, span).await?;
        flow.closings.retain(|closed| self.need_route(&closed.route).is_ok());
        Ok(flow)
    }

    pub fn sees_all_senders(&self) -> bool {
        self.need_all_senders().is_ok()
    }
}

/// Refuses another value than the token's own, and gives that where none is named.
pub(super) fn own_or_named(what: &str, own: &Option<String>, named: Option<String>) -> Result<Option<String>, Failure> {
    match (own, named) {
        (Some(own), Some(named)) if *own != named => {
            Err(Failure::Forbidden(format!("this token is limited to another {what}")))
        }
        (own, named) => Ok(named.or_else(|| own.clone())),
    }
}

fn texts_of(history: &mut [StepView]) -> impl Iterator<Item = &mut String> {
    history
        .iter_mut()
        .filter(|step| step.source.as_deref() == Some("policy") && step.state != "attempted")
        .filter_map(|step| step.evidence.as_mut())
}
