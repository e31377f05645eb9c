//! A section of the recipes page, run as it is printed.

use std::net::SocketAddr;

use toml::Table;
use url::Url;

use super::{Lab, Sent};

pub struct Recipe(String);

impl Recipe {
    pub fn of(provider: &str) -> Self {
        let mut sections = include_str!("../../../docs/recipes.md").split("\n## ");
        Self(sections.find(|section| section.starts_with(provider)).unwrap().into())
    }

    /// Fills in what a reader would.
    pub fn with(self, printed: &str, actual: &str) -> Self {
        assert!(self.0.contains(printed), "the recipe has no {printed}");
        Self(self.0.replace(printed, actual))
    }

    pub fn served_by(self, host: &str, server: SocketAddr) -> Self {
        self.with("https://", "http://").with(host, &server.to_string())
    }

    fn blocks(&self, language: &str) -> Vec<&str> {
        self.0.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
    }

    /// Gives the lab the route and its variable. `more` is TOML, for settings that the recipe leaves out.
    pub fn configure(&self, lab: &Lab, more: &str) {
        let (variable, value) = self.blocks("sh")[0].trim().strip_prefix("export ").unwrap().split_once('=').unwrap();
        let value = value.trim_matches('\'');
        lab.set_env(variable, value);
        let config: Table = self.blocks("toml")[0].parse().unwrap();
        for (name, route) in config["routes"].as_table().unwrap() {
            let url = route["url"].as_str().unwrap_or(value);
            assert_eq!(Url::parse(url).unwrap().host_str(), Some("127.0.0.1"), "tests stay on loopback");
            lab.route(name, url, &format!("{more}\n{}", route.as_table().unwrap()));
        }
    }

    pub fn send(&self, lab: &Lab) -> Sent {
        let call = self.blocks("sql")[0].trim().trim_end_matches(';');
        serde_json::from_value(lab.value(&format!("select to_json(sent) from ({call}) sent"), &[])).unwrap()
    }

    /// The statement for the host's handler of the provider's callbacks.
    pub fn handler(&self) -> &str {
        self.blocks("sql")[1]
    }
}
