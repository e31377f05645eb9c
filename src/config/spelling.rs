//! Words in any letter case, and the nearest word to a misspelt one.

use std::ops::Range;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, Error};

/// One slip in three letters is near enough.
const LEAST_LIKENESS: f64 = 0.6;

/// Reads settings whose fixed words are in any letter case, with hyphens or spaces for underscores.
///
/// Only serde knows which strings are fixed words, so each that it refuses is respelt, and it reads again. That holds for
/// every enum, and leaves them strict in the API and the database.
pub(super) fn read<T: DeserializeOwned>(mut table: Spanned<DeTable<'_>>) -> Result<T, Error> {
    loop {
        let error = match T::deserialize(Deserializer::from(table.clone())) {
            Ok(settings) => return Ok(settings),
            Err(error) => error,
        };
        let respelt =
            refused(error.message(), "unknown variant").zip(error.span()).and_then(|((written, known), span)| {
                let word = known.into_iter().find(|word| *word != written && plain(word) == plain(written))?;
                let value = table.get_mut().iter_mut().find_map(|(_, value)| string_at(value, &span))?;
                *value = DeValue::String(word.to_owned().into());
                Some(())
            });
        respelt.ok_or(error)?;
    }
}

fn string_at<'a, 'i>(value: &'a mut Spanned<DeValue<'i>>, span: &Range<usize>) -> Option<&'a mut DeValue<'i>> {
    let is_here = value.span() == *span;
    match value.get_mut() {
        DeValue::Table(table) => table.iter_mut().find_map(|(_, value)| string_at(value, span)),
        DeValue::Array(items) => items.iter_mut().find_map(|item| string_at(item, span)),
        other => (is_here && other.is_str()).then_some(other),
    }
}

/// What was written and what is known, from a message of serde's that has this start.
pub(super) fn refused<'a>(message: &'a str, start: &str) -> Option<(&'a str, Vec<&'a str>)> {
    let (written, known) = message.strip_prefix(start)?.strip_prefix(" `")?.rsplit_once("`, expected ")?;
    Some((written, known.split('`').skip(1).step_by(2).collect()))
}

fn plain(word: &str) -> String {
    word.trim().to_ascii_lowercase().replace(['-', ' '], "_")
}

/// The end of a message, if a known word is near. It never quotes what was written.
pub(super) fn suggestion<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let written = plain(written);
    let likeness = |word: &str| strsim::normalized_damerau_levenshtein(&written, &plain(word));
    // Whoever wrote `delivered` did not mean `undelivered`.
    let is_opposite = |word: &str| {
        word.strip_prefix("un").or(word.strip_prefix("not_")).is_some_and(|rest| likeness(rest) > likeness(word))
    };
    let near = known.into_iter().filter(|word| likeness(word) >= LEAST_LIKENESS && !is_opposite(word));
    near.max_by(|one, other| likeness(one).total_cmp(&likeness(other))).map(|word| format!("; did you mean `{word}`?"))
}

/// For a word that is none of `known`.
pub(crate) fn expected_one_of(written: &str, known: &[&str]) -> String {
    format!("expected one of {}{}", known.join(", "), suggestion(written, known.iter().copied()).unwrap_or_default())
}
