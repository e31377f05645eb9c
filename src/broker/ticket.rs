//! Tickets, and their form on the wire: `SPT`, a version byte, then 16 bytes for each id.

use uuid::Uuid;

/// Keeps a body at 16 KiB, within one AMQP frame.
pub(crate) const MAX_TICKET_IDS: usize = 1024;

const HEADER: &[u8] = b"SPT\x01";

/// Ids that may be due. Dropped without `ack`, it goes back to its queue.
pub(crate) struct Ticket {
    pub(crate) ids: Vec<Uuid>,
    receipt: Receipt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Acknowledged,
    HandedBack,
}

impl Ticket {
    /// `settle` is called once, when the ticket is acknowledged or dropped, and must not block.
    pub(super) fn new(ids: Vec<Uuid>, settle: impl FnOnce(Fate) + Send + Sync + 'static) -> Self {
        Self { ids, receipt: Receipt { fate: Fate::HandedBack, settle: Some(Box::new(settle)) } }
    }

    /// Best effort: if the word does not reach the broker, the ticket is delivered again.
    pub(crate) fn ack(mut self) {
        self.receipt.fate = Fate::Acknowledged;
    }
}

struct Receipt {
    fate: Fate,
    settle: Option<Box<dyn FnOnce(Fate) + Send + Sync>>,
}

impl Drop for Receipt {
    fn drop(&mut self) {
        if let Some(settle) = self.settle.take() {
            settle(self.fate);
        }
    }
}

pub(super) fn encode(ids: &[Uuid]) -> Vec<u8> {
    HEADER.iter().chain(ids.iter().flat_map(Uuid::as_bytes)).copied().collect()
}

/// `None` for anything that is not a ticket.
pub(super) fn decode(body: &[u8]) -> Option<Vec<Uuid>> {
    let (ids, rest) = body.strip_prefix(HEADER)?.as_chunks();
    (rest.is_empty() && (1..=MAX_TICKET_IDS).contains(&ids.len()))
        .then(|| ids.iter().copied().map(Uuid::from_bytes).collect())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_ticket_has_from_one_id_to_the_limit() {
        for (count, valid) in [(0, false), (1, true), (MAX_TICKET_IDS, true), (MAX_TICKET_IDS + 1, false)] {
            assert_eq!(decode(&encode(&vec![Uuid::max(); count])).is_some(), valid, "{count}");
        }
    }

    #[test]
    fn another_version_is_garbage() {
        assert_eq!(decode(b"SPT\x010123456789abcdef"), Some(vec![Uuid::from_bytes(*b"0123456789abcdef")]));
        assert_eq!(decode(b"SPT\x020123456789abcdef"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn ids_survive_the_wire(ids in vec(any::<u128>().prop_map(Uuid::from_u128), 1..40)) {
            prop_assert_eq!(decode(&encode(&ids)), Some(ids));
        }

        #[test]
        fn any_bytes_are_garbage_or_exactly_a_ticket(with_header: bool, tail in vec(any::<u8>(), 0..50)) {
            let body = [if with_header { HEADER } else { b"" }, &tail].concat();
            match decode(&body) {
                Some(ids) => prop_assert_eq!(encode(&ids), body),
                None => prop_assert!(!with_header || tail.is_empty() || tail.len() % 16 != 0),
            }
        }
    }
}
