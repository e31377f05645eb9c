//! Encryption under a route's `secrets_key`, with AES-256-GCM-SIV. A sealed value is the key's name, a nonce and the
//! ciphertext.

use anyhow::{Context, ensure};
use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::ExposeSecret;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::config::Secret;

const NAME_BYTES: usize = 4;

/// The first seals, and any of them opens.
pub(crate) struct Keys(Vec<([u8; NAME_BYTES], LessSafeKey)>);

pub(super) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

impl Keys {
    pub fn new(secrets: &[Secret]) -> anyhow::Result<Self> {
        ensure!(!secrets.is_empty(), "the list needs at least one key");
        let key = |secret: &Secret| {
            let bytes = STANDARD.decode(secret.read()?.expose_secret().trim()).unwrap_or_default();
            let key = UnboundKey::new(&AES_256_GCM_SIV, &bytes).ok();
            let key = key.context("expected 32 bytes in base64, as `openssl rand -base64 32` prints them")?;
            let name = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &bytes), b"sendproof key name");
            Ok((std::array::from_fn(|index| name.as_ref()[index]), LessSafeKey::new(key)))
        };
        secrets.iter().map(key).collect::<anyhow::Result<_>>().map(Self)
    }

    /// What the values that each key has sealed start with.
    pub fn names(&self) -> Vec<&[u8]> {
        self.0.iter().map(|(name, _)| &name[..]).collect()
    }

    /// Only the same `purpose` opens it.
    pub fn seal(&self, purpose: &str, value: &impl Serialize) -> Vec<u8> {
        let ((name, key), nonce) = (&self.0[0], random::<NONCE_LEN>());
        let mut text = serde_json::to_vec(value).expect("what we seal has only strings for keys");
        key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(purpose), &mut text)
            .expect("what we seal is far below the cipher's limit");
        [&name[..], &nonce, &text].concat()
    }

    pub fn open<T: DeserializeOwned>(&self, purpose: &str, sealed: &[u8]) -> Option<T> {
        let (name, rest) = sealed.split_first_chunk::<NAME_BYTES>()?;
        let (nonce, text) = rest.split_first_chunk::<NONCE_LEN>()?;
        let (_, key) = self.0.iter().find(|(known, _)| known == name)?;
        let mut text = text.to_vec();
        let opened = key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(purpose), &mut text).ok()?;
        serde_json::from_slice(opened).ok()
    }
}

#[cfg(test)]
crate::arbitrary::properties! {
    #[test]
    fn a_value_opens_only_unchanged_for_its_purpose_and_under_its_key(
        text in arbitrary::text(&["whsec_abc"]),
        (place, bit) in (any::<proptest::sample::Index>(), 0..8_u8),
    ) {
        let keys = |bytes: &[u8]| {
            let secrets: Vec<_> = bytes.iter().map(|&byte| Secret::literal(STANDARD.encode([byte; 32]))).collect();
            Keys::new(&secrets).unwrap()
        };
        let mut sealed = keys(&[1]).seal("one", &text);
        prop_assert_eq!(keys(&[2, 1]).open("one", &sealed), Some(text));
        prop_assert_eq!(keys(&[2]).open::<String>("one", &sealed), None);
        prop_assert_eq!(keys(&[1]).open::<String>("another", &sealed), None);
        let place = place.index(sealed.len());
        sealed[place] ^= 1 << bit;
        prop_assert_eq!(keys(&[1]).open::<String>("one", &sealed), None);
    }
}
