//! Where the configuration comes from, so that it can be read again.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::secret::without_line_end;
use super::{Config, ConfigError, Secret};

pub(super) const DEFAULT_FILE: &str = "sendproof.toml";

#[derive(Default)]
pub(crate) struct ConfigFile {
    /// With none it is `./sendproof.toml`, which may be missing.
    pub path: Option<PathBuf>,
    /// The kinds of route that the program has added.
    pub added_kinds: Vec<String>,
    /// `--database`.
    pub database: Option<String>,
}

impl ConfigFile {
    fn path(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new(DEFAULT_FILE))
    }

    /// None if it may be missing, and is.
    pub fn read(&self) -> Result<Option<String>, ConfigError> {
        match fs::read_to_string(self.path()) {
            Ok(text) => Ok(Some(text)),
            Err(cause) if self.path.is_none() && cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(ConfigError::Unreadable { path: self.path().to_owned(), cause }),
        }
    }

    /// Also applies the environment. It reads no secret: most processes have only some of them.
    pub fn parse(&self, text: &str) -> Result<Config, ConfigError> {
        let kinds: Vec<_> = self.added_kinds.iter().map(String::as_str).collect();
        let mut config = Config::parse_with(self.path(), text, &kinds)?;
        let variable = |name: &str| env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        config.apply_environment(variable)?;
        let url = variable("SENDPROOF_DATABASE_URL").map(|url| without_line_end(&url).to_owned());
        match (&self.database, url.filter(|url| !url.is_empty())) {
            (Some(name), url) => config.keep_database(name, url.map(Secret::literal))?,
            (None, Some(_)) if !config.named_databases.is_empty() => {
                let problem = "does not say which of [databases] it is for; unset it, or add --database NAME";
                return Err(ConfigError::invalid("SENDPROOF_DATABASE_URL", problem));
            }
            (None, _) => {}
        }
        Ok(config)
    }

    pub fn load(&self) -> Result<Config, ConfigError> {
        self.parse(&self.read()?.unwrap_or_default())
    }
}
