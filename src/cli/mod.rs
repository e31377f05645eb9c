//! The command line.

mod acting;
mod arguments;
mod auditing;
mod changes;
mod each_database;
mod endpoints;
mod looking;
mod meter;
mod output;
mod profiles;
mod proving;
mod sending;
mod setup;

use std::error::Error;
use std::process::ExitCode;

use arguments::{AuditCommand, Cli, Command, ConfigCommand, ProfileCommand};
use clap::{CommandFactory, Parser};
use each_database::open;
use output::Output;

use crate::config::{ConfigError, ConfigFile};
use crate::mcp::{self, Outbox};
use crate::operations::{Action, Failure};
use crate::providers::{Kinds, Provider, Setup};
use crate::serve::{Role, serve};
use crate::telemetry;

/// The `sendproof` program, for a `main` to run.
#[derive(Default)]
pub struct Program {
    kinds: Kinds,
}

impl Program {
    /// The program as it is shipped.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a kind of route, which `kind = "NAME"` then selects. `build` runs for each such route, again when
    /// one of its secrets changes, and should open no connection. Its error is shown, so it must not quote a secret. It takes the place of a profile of the same
    /// name, but not of `http`, `telegram`, `slack`, `smtp` or `amqp`.
    pub fn with_kind<P: Provider>(
        mut self,
        name: &str,
        build: impl Fn(&Setup) -> Result<P, Box<dyn Error + Send + Sync>> + Send + Sync + 'static,
    ) -> Self {
        self.kinds.add(name, build);
        self
    }

    /// Reads the process's arguments and does what they say, on a runtime of its own.
    pub fn run(self) -> ExitCode {
        let cli = Cli::parse();
        telemetry::start_logging(cli.log_format);
        let outcome = tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| {
            let outcome = runtime.block_on(self.execute(cli));
            // A name lookup that hangs must not keep the process alive.
            runtime.shutdown_background();
            outcome
        });
        outcome.unwrap_or_else(|error| report(&error))
    }

    async fn execute(self, cli: Cli) -> anyhow::Result<ExitCode> {
        let out = Output { json: cli.json };
        let added_kinds = self.kinds.names().into_iter().map(str::to_owned).collect();
        let file = ConfigFile { path: cli.config.clone(), added_kinds, database: cli.database.clone() };
        let config = || file.load();
        let databases = async || open(&config()?).await;
        let store = async || anyhow::Ok(databases().await?.only()?.clone());
        let store_of = async |id| anyhow::Ok(databases().await?.store_of(id).await?);
        match cli.command {
            Command::Init { kind } => setup::init(cli.config.as_deref(), &kind, out)?,
            Command::Profile(ProfileCommand::Show { kind }) => profiles::show(&kind, out)?,
            Command::Profile(ProfileCommand::Check { file }) => return profiles::check(&file, out),
            Command::Config(ConfigCommand::Check) => setup::check(&config()?, &self.kinds, cli.config.as_deref(), out)?,
            Command::Migrate { print: true, from, for_tests } => {
                setup::print_migration(from.as_deref(), for_tests, out)?
            }
            Command::Migrate { for_tests, .. } => return setup::migrate(&config()?, for_tests, out).await,
            Command::Grant { role, db_user } => return setup::grant(&config()?, Some(role), &db_user, out).await,
            Command::Revoke { db_user } => return setup::grant(&config()?, None, &db_user, out).await,
            Command::Doctor => return setup::doctor(&config()?, &self.kinds, out).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "sendproof", &mut script);
                output::write(&script)?;
            }
            Command::Run => serve(file, &self.kinds, Role::All).await?,
            Command::Relay => serve(file, &self.kinds, Role::Relay).await?,
            Command::Worker => serve(file, &self.kinds, Role::Worker).await?,
            Command::Api => serve(file, &self.kinds, Role::Api).await?,
            Command::Send(send) => {
                let config = config()?;
                sending::send(open(&config).await?.only()?, &config, *send, out).await?;
            }
            Command::Publish(event) => endpoints::publish(&store().await?, event, out).await?,
            Command::Endpoints(command) => endpoints::run(&databases().await?, &config()?, command, out).await?,
            Command::Mcp { route, sender, api } => {
                let outbox = match api {
                    Some(url) => Outbox::behind_api(url, route, sender, cli.database)?,
                    None => {
                        let config = config()?;
                        let is_configured = config.routes.contains_key(&route);
                        Outbox::in_database(&open(&config).await?, route, sender, is_configured)?
                    }
                };
                mcp::serve(outbox).await?;
            }
            Command::Status => return looking::status(&databases().await?, out).await,
            Command::List(list) => looking::list(&databases().await?, list, out).await?,
            Command::Changes { after, follow } => changes::print(&store().await?, after, follow, out).await?,
            Command::Show { id, payload } => looking::show(&store_of(id).await?, id, payload, out).await?,
            Command::Explain { id } => proving::explain(&store_of(id).await?, id, out).await?,
            Command::Evidence { id } => proving::evidence(&store_of(id).await?, id, out).await?,
            Command::Audit(AuditCommand::Verify { file: None }) => return auditing::verify(&config()?, out).await,
            Command::Audit(AuditCommand::Verify { file: Some(path) }) => return auditing::verify_file(&path, out),
            Command::Audit(AuditCommand::Export { file: path, all }) => {
                return auditing::export(&config()?, path.as_deref(), all, out).await;
            }
            Command::Restored { lossless } => acting::restored(&store().await?, lossless, out).await?,
            Command::Route(command) => acting::route(&databases().await?, &config()?, command, out).await?,
            Command::Approve { period, acting: on } => {
                return acting::act(&databases().await?, on, &Action::Approve(period), out).await;
            }
            Command::Release(on) => return acting::act(&databases().await?, on, &Action::Release, out).await,
            Command::Resolve(resolve) => return acting::resolve(&databases().await?, resolve, out).await,
            Command::Replay { acting: on, .. } => {
                return acting::act(&databases().await?, on, &Action::Replay, out).await;
            }
            Command::Erase(on) => return acting::act(&databases().await?, on, &Action::Erase, out).await,
            Command::Retry(on) => return acting::act(&databases().await?, on, &Action::Retry, out).await,
            Command::Cancel(on) => return acting::act(&databases().await?, on, &Action::Cancel, out).await,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn report(error: &anyhow::Error) -> ExitCode {
    // Whoever read our output has seen enough, as `head` does.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    output::note(&format!("error: {error:#}"));
    let is_usage = error.is::<ConfigError>() || matches!(error.downcast_ref(), Some(Failure::Invalid(_)));
    ExitCode::from(if is_usage { 2 } else { 1 })
}
