//! Input for the property tests of parsers.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// Seeded, so that a failure repeats. `PROPTEST_CASES` asks for more cases.
pub(crate) fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Any bytes at all, or more often a damaged sample, since noise alone seldom gets past a parser's first check.
pub(crate) fn bytes(samples: &[&str]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let samples: Vec<Vec<u8>> = samples.iter().map(|sample| sample.as_bytes().to_vec()).collect();
    let fragment = (select(samples.clone()), any::<Index>(), 0..12_usize)
        .prop_map(|(sample, start, length)| sample[start.index(sample.len())..].iter().copied().take(length).collect());
    let punctuation = vec(select(b"\0\r\n\t \"#%&',-./09:;<=>?@[\\]{}".as_slice()), 1..3);
    let insertion = prop_oneof![vec(any::<u8>(), 0..4), punctuation, fragment];
    let damaged =
        (select(samples), vec((any::<Index>(), 0..4_usize, insertion), 0..4)).prop_map(|(mut sample, edits)| {
            for (place, removed, inserted) in edits {
                let start = place.index(sample.len() + 1);
                sample.splice(start..sample.len().min(start + removed), inserted);
            }
            sample
        });
    prop_oneof![1 => vec(any::<u8>(), 0..200), 4 => damaged]
}

/// The same, for a parser that is only ever given UTF-8.
pub(crate) fn text(samples: &[&str]) -> impl Strategy<Value = String> + use<> {
    bytes(samples).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Declares the module `properties`, which sees what its parent does.
macro_rules! properties {
    ($($test:tt)*) => {
        mod properties {
            use proptest::prelude::*;

            use super::*;
            use crate::arbitrary;

            proptest! {
                #![proptest_config(arbitrary::config())]
                $($test)*
            }
        }
    };
}
pub(crate) use properties;
