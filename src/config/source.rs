//! Where settings stand in their file, so that errors can point at them without quoting them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::DeTable;

use super::ConfigError;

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
            toml::from_str(text)
        });
        match parsed {
            Ok(settings) => Ok((settings, source)),
            Err(error) => {
                let line = error.span().map(|span| line_at(span.start));
                let problem = without_value(error.message());
                Err(ConfigError::invalid(source.place(line, key_of(error).as_deref()), problem))
            }
        }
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

/// toml tells the key only in its `Display`, and only when it has no source line to quote.
fn key_of(mut error: toml::de::Error) -> Option<String> {
    error.set_input(None);
    let text = error.to_string();
    Some(text.strip_prefix(error.message())?.trim().strip_prefix("in `")?.strip_suffix('`')?.to_owned())
}

/// serde quotes the value that it refuses. Keep only what it expected.
fn without_value(message: &str) -> String {
    if let Some(rest) = message.strip_prefix("unknown field") {
        return format!("unknown key{}", rest.replace(char::is_control, " "));
    }
    if !["invalid type", "invalid value", "unknown variant"].iter().any(|start| message.starts_with(start)) {
        return message.to_owned();
    }
    match message.rsplit_once(", expected ").map(|(_, expected)| expected) {
        Some("u16" | "u32") => "expected a positive whole number within this key's range, without quotes".to_owned(),
        Some("a duration") => "expected a duration with its unit, such as \"30s\"".to_owned(),
        Some(expected) => format!("expected {expected}"),
        None => "invalid value".to_owned(),
    }
}
