//! Who is calling.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac;
use secrecy::ExposeSecret;

use crate::config::{Config, ConfigError, Secret};
use crate::operations::{Caller, Databases};

/// Nothing limits the rate of guesses, so a token must be too long to guess.
const SHORTEST: usize = 16;

pub(super) struct Tokens(Vec<(Secret, Caller)>);

impl Tokens {
    pub fn new(config: &Config, databases: &Databases) -> Result<Self, ConfigError> {
        let tokens = config.api.as_ref().map_or(&[][..], |api| &api.tokens);
        let mut seen = HashSet::new();
        for token in tokens {
            let (value, place) = (token.token.read()?, format!("api.tokens: {}", token.name));
            if value.expose_secret().len() < SHORTEST {
                return Err(ConfigError::invalid(place, format!("a token has at least {SHORTEST} characters")));
            }
            if !seen.insert(value.expose_secret().to_owned()) {
                return Err(ConfigError::invalid(place, "another token has the same value"));
            }
        }
        let of_tokens = tokens.iter().flat_map(|token| token.routes.iter().flatten());
        let routes: Arc<BTreeSet<_>> = Arc::new(config.routes.keys().chain(of_tokens).cloned().collect());
        let callers = tokens.iter().map(|token| {
            let caller = Caller::new(databases, token, Arc::clone(&routes));
            Ok((token.token.clone(), caller.map_err(|why| ConfigError::invalid("api.tokens", why.to_string()))?))
        });
        callers.collect::<Result<_, _>>().map(Self)
    }

    /// Each caller, with a key made of its token's present value.
    pub fn signing_keys(&self) -> impl Iterator<Item = (&Caller, hmac::Key)> {
        self.0.iter().filter_map(|(secret, caller)| {
            let value = secret.read_unless_withdrawn().filter(|value| value.expose_secret().len() >= SHORTEST)?;
            Some((caller, hmac::Key::new(hmac::HMAC_SHA256, value.expose_secret().as_bytes())))
        })
    }

    /// Compares with every token, as hashes, so that the time taken tells neither which matched nor a length.
    pub fn caller(&self, presented: &str) -> Option<&Caller> {
        let hash = |text: &str| digest(&SHA256, text.as_bytes());
        let wanted = hash(presented);
        let matches = |secret: &Secret| {
            secret.read_unless_withdrawn().is_some_and(|value| {
                verify_slices_are_equal(hash(value.expose_secret()).as_ref(), wanted.as_ref()).is_ok()
            })
        };
        let found =
            self.0.iter().fold(None, |found, (secret, caller)| if matches(secret) { Some(caller) } else { found });
        found.filter(|_| presented.len() >= SHORTEST)
    }
}
