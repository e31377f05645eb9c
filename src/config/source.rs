//! Where settings stand in their file, so that errors can point at them without quoting them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::DeTable;

use super::ConfigError;
use super::replies::class_advice;
use super::spelling::{self, refused, suggestion};

#[derive(Default)]
pub(super) struct Source {
    file: PathBuf,
    /// The line of each dotted key. The items of a list have their index for a key.
    lines: BTreeMap<String, usize>,
    /// It may hold secrets.
    written: toml::Table,
}

impl std::fmt::Debug for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.file.fmt(formatter)
    }
}

impl Source {
    pub(super) fn parse<T: DeserializeOwned>(file: &Path, text: &str) -> Result<(T, Self), ConfigError> {
        let text = text.trim_start_matches('\u{feff}');
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_at = |offset: usize| line_ends.partition_point(|&end| end < offset) + 1;
        let mut source =
            Self { file: file.to_owned(), lines: BTreeMap::new(), written: text.parse().unwrap_or_default() };

        let parsed = DeTable::parse(text).and_then(|table| {
            source.index(table.get_ref(), "", &line_at);
            spelling::read(table)
        });
        match parsed {
            Ok(settings) => Ok((settings, source)),
            Err(error) => {
                let line = error.span().map(|span| line_at(span.start));
                // Without quotes, `5xx` is not even TOML.
                let advice = error.span().and_then(|span| class_advice(item_at(text, span.start)?));
                let is_toml = !source.lines.is_empty();
                let advice = advice.or_else(|| paste_advice(text.lines().nth(line? - 1).filter(|_| !is_toml)?));
                let problem = advice.map_or_else(|| without_value(error.message()), str::to_owned);
                Err(ConfigError::invalid(source.place(line, key_of(error).as_deref()), problem))
            }
        }
    }

    /// For a table that has no file of its own.
    pub(super) fn parse_table<T: DeserializeOwned>(table: &toml::Table) -> Result<T, String> {
        DeTable::parse(&table.to_string()).and_then(spelling::read).map_err(|error| without_value(error.message()))
    }

    fn index(&mut self, table: &DeTable<'_>, prefix: &str, line_at: &impl Fn(usize) -> usize) {
        for (key, value) in table {
            let dotted = format!("{prefix}{}", key.get_ref());
            if let Some(inner) = value.get_ref().as_table() {
                self.index(inner, &format!("{dotted}."), line_at);
            }
            for (index, item) in value.get_ref().as_array().into_iter().flat_map(|items| items.iter()).enumerate() {
                self.lines.insert(format!("{dotted}.{index}"), line_at(item.span().start));
            }
            self.lines.insert(dotted, line_at(key.span().start));
        }
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.lines.contains_key(key)
    }

    /// A section, or with a dot one of its tables.
    pub(super) fn table(&self, dotted: &str) -> Option<&toml::Value> {
        dotted
            .split_once('.')
            .map_or_else(|| self.written.get(dotted), |(section, name)| self.written.get(section)?.get(name))
    }

    /// The folder that relative paths start from.
    pub(super) fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }

    /// Points at a dotted key or, if the file leaves it out, at the table that should hold it.
    pub(super) fn error(&self, key: &str, problem: impl Into<String>) -> ConfigError {
        let mut outwards = std::iter::successors(Some(key), |key| Some(key.rsplit_once('.')?.0));
        let line = outwards.find_map(|key| self.lines.get(key).copied());
        ConfigError::invalid(self.place(line, Some(key)), problem)
    }

    fn place(&self, line: Option<usize>, key: Option<&str>) -> String {
        let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
        let key = key.map(|key| format!(": {}", key.escape_debug())).unwrap_or_default();
        format!("{}{line}{key}", self.file.display())
    }
}

/// For a line that is not TOML, because of what came along when it was copied from a page.
fn paste_advice(line: &str) -> Option<&'static str> {
    [
        (line.starts_with("```"), "remove this line: ``` is Markdown, not TOML"),
        (line.contains('\u{a0}'), "the line has a no-break space; type a plain space in its place"),
        (line.contains(['“', '”', '‘', '’']), "the line has curly quotes; type straight ones in their place"),
    ]
    .into_iter()
    .find_map(|(applies, advice)| applies.then_some(advice))
}

/// The item of a list that stands at this offset, on a line about statuses.
fn item_at(text: &str, offset: usize) -> Option<&str> {
    let (before, after) = text.split_at_checked(offset)?;
    let line = before.rsplit('\n').next()?;
    let is_about_statuses =
        ["status", "acknowledged", "retry", "rejected", "unresolved", "account"].iter().any(|key| line.contains(key));
    let start = offset - line.len() + line.rfind(['[', ','])? + 1;
    is_about_statuses.then_some(&text[start..offset + after.find([']', ','])?])
}

/// toml tells the key only in its `Display`, and only when it has no source line to quote.
fn key_of(mut error: toml::de::Error) -> Option<String> {
    error.set_input(None);
    let text = error.to_string();
    Some(text.strip_prefix(error.message())?.trim().strip_prefix("in `")?.strip_suffix('`')?.to_owned())
}

/// toml has its own words for an unknown key inside an enum, such as `auth.basic`.
fn unexpected_key(message: &str) -> Option<(&str, Vec<&str>)> {
    let (keys, known) = message.strip_prefix("unexpected keys in table: ")?.rsplit_once(", available keys: ")?;
    Some((keys.split(", ").next()?, known.split(", ").collect()))
}

/// serde quotes the value that it refuses. Keep only what it expected.
fn without_value(message: &str) -> String {
    if let Some((key, known)) = refused(message, "unknown field").or_else(|| unexpected_key(message)) {
        let help = suggestion(key, known.iter().copied())
            .unwrap_or_else(|| format!(", expected one of `{}`", known.join("`, `")));
        return format!("unknown key `{}`{help}", key.replace(char::is_control, " "));
    }
    if let Some((word, known)) = refused(message, "unknown variant") {
        let help = suggestion(word, known.iter().copied()).unwrap_or_default();
        return format!("expected one of `{}`{help}", known.join("`, `"));
    }
    if !["invalid type", "invalid value", "unknown variant"].iter().any(|start| message.starts_with(start)) {
        return message.to_owned();
    }
    match message.rsplit_once(", expected ").map(|(_, expected)| expected) {
        Some("u16" | "u32") => "expected a positive whole number within this key's range, without quotes".to_owned(),
        Some("a duration") => "expected a duration with its unit, such as \"30s\"".to_owned(),
        Some("newtype variant" | "struct variant") => "expected a table, such as { bearer = … }".to_owned(),
        Some(expected) => format!("expected {expected}"),
        None => "invalid value".to_owned(),
    }
}
