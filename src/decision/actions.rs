//! What people do to an intent. `src/sql/actions.sql` carries these out; here they are foreseen and model-checked.

use super::{Draft, Reason, RepeatRole, Replay, RuleError, Stage, State, Step, Time, Turn, ensure, policy};

pub(crate) const REPLAY_ORDERED: &str = "a replay is ordered, and the risk of a duplicate accepted";

impl Draft<'_> {
    fn wrong_state(&self, needs: &'static str, verb: &'static str) -> RuleError {
        RuleError::WrongState { state: self.record.state(), needs, verb }
    }

    pub(super) fn cancel(&mut self) -> Result<Step, RuleError> {
        ensure(self.record.state().is_waiting(), self.wrong_state("a pending, queued or held intent", "cancelled"))?;
        self.enter(Stage::Cancelled, Reason::REQUESTED);
        Ok(Step::by("host", None))
    }

    /// One that was erased during an attempt or in doubt may wait again after a refusal, and is then cancelled too.
    pub(super) fn erase(&mut self) -> Result<Step, RuleError> {
        let is_waiting = self.record.state().is_waiting();
        ensure(!self.record.terms.is_erased || is_waiting, RuleError::Unchanged)?;
        self.record.terms.is_erased = true;
        self.record.terms.has_payload = false;
        if is_waiting {
            self.enter(Stage::Cancelled, Reason::ERASED);
        } else if let Stage::Unresolved { replay, .. } = &mut self.record.stage {
            *replay = None;
        }
        Ok(Step::by("operator", Some("its payload and destination are erased")))
    }

    pub(super) fn abandon(&mut self, why: &str) -> Result<Step, RuleError> {
        let Stage::Unresolved { unrefused, .. } = &self.record.stage else {
            return Err(self.wrong_state("an unresolved intent", "abandoned"));
        };
        self.enter(Stage::Abandoned { unrefused: unrefused.clone() }, Reason::REQUESTED);
        Ok(Step::by("operator", Some(why)))
    }

    pub(super) fn reopen(&mut self) -> Result<Step, RuleError> {
        let Stage::Failed { is_restored } = self.record.stage else {
            return Err(self.wrong_state("a failed intent", "retried"));
        };
        ensure(!is_restored, RuleError::Restored)?;
        ensure(self.record.terms.has_payload, RuleError::PayloadErased)?;
        ensure(!self.record.is_expired(self.now), RuleError::Expired)?;
        let record = &mut self.record;
        record.attempts.spent = 0;
        record.since = self.now;
        record.repeats = RepeatRole::default();
        record.turn = if record.terms.ordering_key.is_some() { Turn::LAST } else { Turn::Now };
        self.enter(Stage::Pending { due_at: self.now, parked_on: None }, Reason::REOPENED);
        Ok(Step::by("operator", None))
    }

    pub(super) fn approve(&mut self, until: Time) -> Result<Step, RuleError> {
        let may_yet_go = matches!(self.record.state(), State::Pending | State::Held | State::Unresolved);
        ensure(may_yet_go, self.wrong_state("an intent that may yet be sent", "approved"))?;
        self.record.terms.approval = Some(format!("intent:{}", self.record.id));
        if self.record.reason.awaits_approval() {
            self.end_hold(Reason::APPROVED);
        }
        Ok(Step::by("approver", Some(&format!("approved until {}", policy::to_second(until)))))
    }

    pub(super) fn release(&mut self) -> Result<Step, RuleError> {
        ensure(self.record.state() == State::Held, self.wrong_state("a held intent", "released"))?;
        let is_repeat = self.record.reason == Reason::REPEAT;
        self.record.repeats.is_cleared |= is_repeat;
        self.end_hold(Reason::RELEASED);
        Ok(Step::by("operator", is_repeat.then_some("the repeat is waived")))
    }

    pub(super) fn order_replay(&mut self) -> Result<Step, RuleError> {
        let (not_unresolved, is_expired) =
            (self.wrong_state("an unresolved intent", "replayed"), self.record.is_expired(self.now));
        let Stage::Unresolved { replay, .. } = &mut self.record.stage else { return Err(not_unresolved) };
        ensure(!is_expired, RuleError::Expired)?;
        ensure(self.record.terms.has_payload, RuleError::PayloadErased)?;
        ensure(!replay.as_ref().is_some_and(|replay| replay.is_ordered), RuleError::Unchanged)?;
        *replay = Some(Replay { at: self.now, is_ordered: true, parked_on: None });
        Ok(Step::by("operator", Some(REPLAY_ORDERED)))
    }
}
