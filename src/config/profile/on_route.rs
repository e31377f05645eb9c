//! A profile together with the settings of one route.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{Encoding, OF_CALLBACKS, Operation, Payload, Profile, Text, Variant};
use crate::config::source::Source;
use crate::config::spelling::suggestion;
use crate::config::{Auth, ConfigError, Kind, Route, Secret};
use crate::decision::Rate;

const KEYS_OF_EVERY_PROFILE: [&str; 12] = [
    "api_url",
    "headers",
    "operations",
    "replies",
    "statuses",
    "receipt",
    "keep",
    "replay_within",
    "proxy",
    "ca_file",
    "client_cert",
    "client_key",
];

/// A setting that has a key of its own in a route.
enum OwnKey<'a> {
    Plain(&'a Option<String>),
    Secret(&'a Option<Secret>),
}

impl Route {
    /// Gives a route of a hosted kind its profile. A program's own kind of the same name goes first.
    pub(in crate::config) fn find_profile(
        &mut self,
        name: &str,
        folder: &Path,
        added_kinds: &[&str],
    ) -> Result<(), ConfigError> {
        let kind = match &self.kind {
            Kind::Other(kind) if !added_kinds.contains(&kind.as_str()) => kind,
            _ => return Ok(()),
        };
        if let Some(&added) = added_kinds.iter().find(|added| added.eq_ignore_ascii_case(kind)) {
            self.kind = Kind::Other(added.to_owned());
            return Ok(());
        }
        let (kind, profile) = if let Some((kind, text)) = Profile::built_in_file(kind) {
            (kind, Profile::parse(Path::new(&format!("{kind}.toml")), text)?)
        } else if kind.eq_ignore_ascii_case(Kind::OWN_PROFILE) {
            let path = self.profile_file.as_ref().ok_or_else(|| self.error(name, "profile", "is required"))?;
            (Kind::OWN_PROFILE, Profile::load(&folder.join(path))?)
        } else if self.misfit(name).is_some() {
            // With keys that no added kind takes, it is the kind that is wrong.
            return Err(self.unknown_kind(name, added_kinds));
        } else {
            return Ok(());
        };
        self.kind = Kind::Hosted(kind);
        self.profile = Some(Arc::new(profile));
        Ok(())
    }

    /// A route for a profile's examples: each setting has its example, and `keys` go over them.
    pub(crate) fn for_examples(profile: &Arc<Profile>, keys: &toml::Table) -> Result<Self, String> {
        let (mut table, mut options) = (toml::Table::new(), toml::Table::new());
        for (name, setting) in profile.settings.iter().filter(|(_, setting)| setting.default.is_none()) {
            let place = if Self::has_key_for(name) { &mut table } else { &mut options };
            place.insert(name.clone(), setting.example.clone().into());
        }
        table.insert("options".into(), options.into());
        table.extend(keys.clone());
        let mut route: Self = Source::parse_table(&table)?;
        route.profile = Some(Arc::clone(profile));
        route.callback_url = Some("https://outbox.example.com/v1/evidence/example".into());
        Ok(route)
    }

    /// Otherwise the setting goes in `options`.
    pub(crate) fn has_key_for(setting: &str) -> bool {
        Self::default().own_key(setting).is_some()
    }

    fn own_key(&self, setting: &str) -> Option<OwnKey<'_>> {
        Some(match setting {
            "token" => OwnKey::Secret(&self.token),
            "callback_secret" => OwnKey::Secret(&self.callback_secret),
            "verify_token" => OwnKey::Secret(&self.verify_token),
            "from" => OwnKey::Plain(&self.from),
            "account_sid" => OwnKey::Plain(&self.account_sid),
            "phone_number_id" => OwnKey::Plain(&self.phone_number_id),
            "api_version" => OwnKey::Plain(&self.api_version),
            "message_stream" => OwnKey::Plain(&self.message_stream),
            "region" => OwnKey::Plain(&self.region),
            "configuration_set" => OwnKey::Plain(&self.configuration_set),
            "topic_arn" => OwnKey::Plain(&self.topic_arn),
            "queue_url" => OwnKey::Plain(&self.queue_url),
            _ => return None,
        })
    }

    fn setting(&self, name: &str) -> Result<Option<String>, ConfigError> {
        let read =
            |secret: Option<&Secret>| secret.map(|secret| Ok(secret.read()?.expose_secret().to_owned())).transpose();
        let given = match self.own_key(name) {
            Some(OwnKey::Plain(value)) => value.clone(),
            Some(OwnKey::Secret(secret)) => read(secret.as_ref())?,
            None => read(self.options.get(name))?,
        };
        Ok(given.or_else(|| self.profile.as_ref()?.settings.get(name)?.default.clone()))
    }

    /// The values of the settings that requests use. A worker need not have the secrets of callbacks.
    pub(crate) fn read_settings(&self) -> Result<BTreeMap<String, String>, ConfigError> {
        let names = self.profile.iter().flat_map(|profile| profile.settings.keys());
        let names = names.filter(|name| !OF_CALLBACKS.contains(&name.as_str()));
        names.filter_map(|name| self.setting(name).map(|value| Some((name.clone(), value?))).transpose()).collect()
    }

    pub(crate) fn variants(&self) -> impl Iterator<Item = &Variant> {
        let fits = |variant: &&Variant| {
            variant
                .when
                .iter()
                .all(|(name, patterns)| self.setting(name).ok().flatten().is_some_and(|value| patterns.matches(&value)))
        };
        self.profile.iter().flat_map(|profile| &profile.variants).filter(fits)
    }

    /// For how long the provider deduplicates, by its profile.
    pub(in crate::config) fn profile_replay_within(&self) -> Option<Duration> {
        self.variants().find_map(|variant| variant.replay_within).or(self.profile.as_ref()?.replay_within)
    }

    /// For the route, and for each destination.
    pub(in crate::config) fn profile_rates(&self) -> Option<(Option<Rate>, Option<Rate>)> {
        let profile = self.profile.as_ref()?;
        Some((self.variants().find_map(|variant| variant.rate).or(profile.rate), profile.destination_rate))
    }

    /// The route's own `operations` take the place of the profile's. One of a known name keeps its rules for the body.
    pub(crate) fn profile_operations(&self, profile: &Profile) -> BTreeMap<String, Operation> {
        let Some(own) = &self.operations else { return profile.operations.clone() };
        let rules = |name| profile.operations.get(name).unwrap_or(&profile.all_operations).clone();
        own.iter()
            .map(|(name, request)| (name.clone(), Operation { request: Some(request.clone()), ..rules(name) }))
            .collect()
    }

    /// By each name that an intent can give for them.
    pub(crate) fn operations_not_deduplicated(&self) -> Vec<Option<String>> {
        let Some(profile) = &self.profile else { return Vec::new() };
        let operations = self.profile_operations(profile).into_iter();
        let mut names: Vec<_> =
            operations.filter(|(_, rules)| rules.deduplicated == Some(false)).map(|(name, _)| Some(name)).collect();
        if names.contains(&profile.default_operation) {
            names.push(None);
        }
        names
    }

    /// What says where requests go, beside `api_url`: the settings that are no secrets, and headers such as `Stripe-Account`.
    /// A sender's address does not.
    pub(in crate::config) fn profile_address(&self) -> Option<Value> {
        let profile = self.profile.as_ref()?;
        let plain = profile.settings.iter().filter(|(name, setting)| {
            (setting.env.is_none() || setting.is_endpoint) && !["from", "topic_arn"].contains(&name.as_str())
        });
        let values: BTreeMap<_, _> = plain.filter_map(|(name, _)| Some((name, self.setting(name).ok()??))).collect();
        let headers: BTreeMap<_, _> = self.headers.iter().map(|(name, value)| (name, value.as_literal())).collect();
        // A built-in profile keeps its addresses from one release to the next. A user's own may change in any way.
        Some(json!([values, headers, self.profile_file.as_ref().map(|_| &profile.text)]))
    }

    /// The keys that it takes beyond those of every route, each with whether it is required.
    pub(in crate::config) fn profile_keys(&self, profile: &Profile) -> Vec<(String, bool)> {
        let mut keys: Vec<_> = KEYS_OF_EVERY_PROFILE
            .iter()
            .map(|&key| (key.to_owned(), key == "api_url" && profile.api_url.is_none()))
            .collect();
        let further = [
            ("profile", self.kind == Kind::Hosted(Kind::OWN_PROFILE)),
            ("payload_format", profile.has_payload(Payload::TextOrJson)),
            ("senders", profile.has_payload(Payload::Mail)),
            ("options", !profile.settings.keys().all(|name| Self::has_key_for(name))),
        ];
        keys.extend(further.into_iter().filter(|(_, is_taken)| *is_taken).map(|(key, _)| (key.to_owned(), false)));
        for (name, setting) in &profile.settings {
            let key = if Self::has_key_for(name) { name.clone() } else { format!("options.{name}") };
            keys.push((key, setting.is_required()));
        }
        keys
    }

    pub(in crate::config) fn validate_with_profile(&self, name: &str, profile: &Profile) -> Result<(), ConfigError> {
        if let Some(unknown) =
            self.options.keys().find(|option| !profile.settings.contains_key(*option) || Self::has_key_for(option))
        {
            let known = profile.settings.keys().map(String::as_str).filter(|option| !Self::has_key_for(option));
            let problem = format!("the profile has no such option{}", suggestion(unknown, known).unwrap_or_default());
            return Err(self.error(name, &format!("options.{unknown}"), problem));
        }
        if self.replay_within().is_some() && self.profile_replay_within().is_none() {
            let problem =
                format!("{} does not deduplicate these requests, so a replay would take effect twice", profile.title);
            return Err(self.error(name, "replay_within", problem));
        }
        for (operation_name, operation) in self.profile_operations(profile).iter().filter(|_| self.operations.is_some())
        {
            let key = format!("operations.{operation_name}");
            if operation.payload.is_none() {
                return Err(self.error(name, &key, "the profile has no rules for the body of such an operation"));
            }
            let has_id =
                |operation: &Operation| operation.request.as_ref().is_some_and(|request| request.path.contains("{id}"));
            if profile.operations.get(operation_name).is_some_and(has_id) && !has_id(operation) {
                return Err(self.error(name, &key, "its path needs {id}, as the profile's has"));
            }
            profile.check_operation(operation).map_err(|(_, problem)| self.error(name, &key, problem))?;
        }
        Ok(())
    }

    /// The `http` route that connects and authenticates as this one does. `settings` is from [`Self::read_settings`].
    pub(crate) fn as_http(
        &self,
        name: &str,
        profile: &Profile,
        settings: &BTreeMap<String, String>,
    ) -> Result<Self, ConfigError> {
        let variables = |name: &str| settings.get(name).map(|value| Value::from(value.as_str()));
        let fill =
            |text: &Text| text.fill(&variables, Some).map_err(|setting| self.error(name, setting, "is required"));
        let fill_str =
            |text: &str| fill(&text.to_owned().try_into().map_err(|problem| profile.error("auth", problem))?);

        let mut http = self.clone();
        if self.api_url.is_none() {
            http.api_url = profile.api_url.as_ref().map(fill).transpose()?.map(Secret::literal);
        }
        http.url.clone_from(&http.api_url);
        for (header, text) in &profile.headers {
            let is_overridden = self.headers.keys().any(|own| own.eq_ignore_ascii_case(header));
            // One that needs an optional setting is left out with it.
            if let Some(value) = fill(text).ok().filter(|_| !is_overridden) {
                http.headers.insert(header.clone(), Secret::literal(value));
            }
        }
        let usual_type =
            if profile.encoding == Encoding::Json { "application/json" } else { "application/x-www-form-urlencoded" };
        http.content_type = Some(profile.content_type.clone().unwrap_or_else(|| usual_type.to_owned()));
        http.auth.clone_from(&profile.auth);
        for secret in http.auth.iter_mut().flat_map(Auth::secrets_mut) {
            *secret = Secret::literal(fill_str(secret.as_literal().unwrap_or_default())?);
        }
        if let Some(Auth::Aws { region, .. }) = &mut http.auth {
            *region = fill_str(region)?;
        }
        Ok(http)
    }
}
