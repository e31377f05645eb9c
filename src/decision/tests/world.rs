//! One intent, a provider that knows the truth, and everyone who can act on the record, in any order.
//!
//! Messages stay deliverable for ever, so each can be lost, late or doubled.

use std::collections::BTreeSet;

use super::*;

/// What really became of a claimed attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Truth {
    /// Its worker has not made the request yet.
    Claimed,
    Accepted,
    Refused,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Report {
    Accepted,
    Deferred,
    Rejected,
    Unknown,
    Unsent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Move {
    /// Time passes every deadline.
    Wait,
    Queue,
    Claim,
    Lapse,
    Hold,
    Release,
    Cancel,
    Reopen,
    Abandon,
    /// The attempt ends, and its worker has this to say.
    End(i32, Truth, Report),
    /// The worker's report reaches the database.
    Store(i32),
    /// Someone tells the truth about an attempt.
    Operator(i32),
    Callback(i32),
    Lookup,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct World {
    pub record: Record,
    pub now: Time,
    pub truths: Vec<Truth>,
    pub reports: BTreeSet<(i32, Report)>,
    pub reopenings: usize,
    /// The first promise that was broken.
    pub broken: Option<&'static str>,
}

impl World {
    pub fn new() -> Self {
        Self { record: stored(), now: at(0), truths: Vec::new(), reports: BTreeSet::new(), reopenings: 0, broken: None }
    }

    pub fn moves(&self) -> Vec<Move> {
        use Move::*;
        let mut moves = vec![Wait, Queue, Claim, Lapse, Hold, Release, Cancel, Reopen, Abandon, Lookup];
        for (attempt, truth) in (1..).zip(&self.truths) {
            if *truth == Truth::Claimed {
                let refusals = [Report::Deferred, Report::Rejected, Report::Unknown, Report::Unsent];
                moves.extend(refusals.map(|report| End(attempt, Truth::Refused, report)));
                moves.extend([Report::Accepted, Report::Unknown].map(|report| End(attempt, Truth::Accepted, report)));
            } else {
                moves.extend([Store(attempt), Operator(attempt), Callback(attempt)]);
            }
        }
        moves
    }

    /// Gives the decision, if the move led to one.
    pub fn play(&mut self, action: Move, rules: &Rules) -> Option<Decision> {
        match action {
            Move::Wait => self.now += Duration::from_secs(20),
            Move::End(attempt, truth, report) => {
                self.truths[attempt as usize - 1] = truth;
                self.reports.insert((attempt, report));
            }
            _ => {}
        }
        self.apply(&self.event(action)?, rules)
    }

    pub fn apply(&mut self, event: &Event, rules: &Rules) -> Option<Decision> {
        let decision = decide(&self.record, event, rules, self.now).ok()?;
        self.judge(&decision, rules);
        self.reopenings += usize::from(*event == Event::Reopen);
        self.truths.resize(decision.record.attempts as usize, Truth::Claimed);
        self.record = decision.record.clone();
        Some(decision)
    }

    fn event(&self, action: Move) -> Option<Event> {
        let about = |source, attempt: i32| {
            let accepted = self.truths[attempt as usize - 1] == Truth::Accepted;
            evidence(source, if accepted { Status::Confirmed } else { Status::NotAccepted }, Some(attempt))
        };
        Some(match action {
            Move::Queue => Event::Queue { republish_at: at(0) },
            Move::Claim => claim(self.record.attempts + 1),
            Move::Lapse => Event::Lapse,
            Move::Hold => hold(Reason::NOT_ALLOWED),
            Move::Release => Event::Release,
            Move::Cancel => Event::Cancel,
            Move::Reopen => Event::Reopen,
            Move::Abandon => Event::Abandon { why: String::new() },
            Move::Operator(attempt) => about(Source::Operator, attempt),
            Move::Callback(attempt) => about(Source::Callback, attempt),
            Move::Store(attempt) => match self.reports.iter().find(|(of, _)| *of == attempt)?.1 {
                Report::Accepted => result(attempt, ACCEPTED),
                Report::Deferred => result(attempt, DEFERRED),
                Report::Rejected => result(attempt, REJECTED),
                Report::Unknown => result(attempt, UNKNOWN),
                Report::Unsent => Event::Unsent { claim: attempt.into() },
            },
            Move::Lookup => {
                // The documented limit: no request is still on its way once `settle` has passed.
                let settled = self.record.deadline_at? + Duration::from_secs(5) <= self.now;
                if settled && self.truths.contains(&Truth::Claimed) {
                    return None;
                }
                let status =
                    if self.truths.contains(&Truth::Accepted) { Status::Confirmed } else { Status::NotAccepted };
                evidence(Source::Lookup { asked_at: self.now, attempts: self.record.attempts }, status, None)
            }
            Move::Wait | Move::End(..) => return None,
        })
    }

    fn judge(&mut self, decision: &Decision, rules: &Rules) {
        let (before, next) = (&self.record, &decision.record);
        let all_refused = self.truths.iter().all(|truth| *truth == Truth::Refused);
        let starts = next.attempts > before.attempts;
        let requests = self.truths.len() - self.reports.iter().filter(|(_, report)| *report == Report::Unsent).count();
        let is_replay = rules.replay_within.is_some() && next.reason == Reason::REPLAY;
        let promises = [
            (!starts || all_refused || is_replay, "it was sent again without proof"),
            (!starts || requests < rules.max_attempts as usize * (1 + self.reopenings), "it was sent too often"),
            (!next.state.denies_acceptance() || all_refused, "it is called never accepted, and may have been"),
            (!next.state.is_accepted() || self.truths.contains(&Truth::Accepted), "it is called accepted, and was not"),
            (!before.state.is_accepted() || next.state.is_accepted(), "an acceptance was undone"),
            (before.state != State::Confirmed || next.state == State::Confirmed, "a confirmation was replaced"),
            (next.state != State::Unresolved || !next.doubts.is_empty(), "it is unresolved with no attempt in doubt"),
            (next.state != State::Pending || next.due_at.is_some(), "it is pending and will never be due"),
            (decision.step.is_some() || next.state <= State::Queued, "a change left no history"),
            (
                rules.replay_within.is_some() || !decision.step.as_ref().is_some_and(|step| step.contradiction),
                "the truth was called a contradiction",
            ),
        ];
        self.broken = self.broken.or(promises.iter().find(|(kept, _)| !kept).map(|&(_, promise)| promise));
    }
}

/// A plain route, one with a lookup, and one that replays.
pub(crate) fn routes() -> [Rules; 3] {
    let seconds = Duration::from_secs;
    let lookup = lookup(86_400);
    [rules(), Rules { lookup, ..rules() }, Rules { lookup, replay_within: Some(seconds(86_400)), ..rules() }]
}
