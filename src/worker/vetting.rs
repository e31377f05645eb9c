//! Policy over one transaction's candidates. What one of them uses up, the next finds gone.

use std::collections::HashMap;
use std::time::Duration;

use uuid::Uuid;

use crate::database::DbError;
use crate::decision::policy::{Facts, Permit, judge};
use crate::decision::{Event, Line, Record, Rules, State, Time};
use crate::store::{Ledger, PolicyNotes};

/// When to look again at an intent whose approval another transaction has locked.
const APPROVAL_BUSY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Vetting {
    facts: HashMap<Uuid, Facts>,
    pub notes: PolicyNotes,
}

impl Vetting {
    /// Reads nothing for a route that has no policy.
    pub async fn load(ledger: &Ledger, ids: &[Uuid], rules: &Rules) -> Result<Self, DbError> {
        if !rules.has_policy() || ids.is_empty() {
            return Ok(Self::default());
        }
        Ok(Self { facts: ledger.locked_facts(ids, rules).await?, ..Self::default() })
    }

    /// The grounds for an attempt, or the event that stops it.
    pub fn vet(&mut self, record: &Record, rules: &Rules, now: Time) -> Result<Permit, Event> {
        let mut permit = Permit::default();
        if !rules.has_policy() {
            return Ok(permit);
        }
        let facts = self.facts.get_mut(&record.id).ok_or(Event::Postpone { until: now + APPROVAL_BUSY })?;
        if let Some((approval, name)) = facts.approval.as_mut().zip(record.approval.as_ref()) {
            approval.used_by = approval.used_by.or(self.notes.used_approvals.get(name).copied());
        }
        if let Some((repeats, claimed)) = rules.repeats.zip(self.notes.firsts.get(&facts.fingerprint)) {
            let is_near = |at: Time| (at - facts.created_at).abs().to_std().is_ok_and(|gap| gap <= repeats.within);
            let first = claimed.iter().find(|&&(at, _)| is_near(at)).map(|&(_, id)| (id, State::Attempted));
            facts.first = facts.first.or(first);
        }

        let ruling = judge(record, facts, rules, now, &mut permit);
        if let Err(Event::Park { line } | Event::Hold { line: Some(line), .. }) = &ruling {
            match line {
                Line::First(id) | Line::Watch(id) => self.notes.awaited_firsts.push(*id),
                Line::Approval(name) => {
                    self.notes.awaited_approvals.push((name.clone(), facts.approval.as_ref().map(|given| given.at)));
                }
                _ => {}
            }
        }
        ruling.map(|()| permit)
    }

    pub fn claimed(&mut self, id: Uuid, permit: Permit, rules: &Rules) {
        self.notes.used_approvals.extend(permit.approval.map(|approval| (approval.name, id)));
        if let Some(facts) = self.facts.get(&id).filter(|_| rules.repeats.is_some()) {
            self.notes.firsts.entry(facts.fingerprint.clone()).or_default().push((facts.created_at, id));
        }
    }
}
