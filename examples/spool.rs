//! sendproof with one more kind, which hands each payload to another program as a file in a folder.
//!
//! ```toml
//! [routes.print]
//! kind = "spool"
//! options = { folder = "/var/spool/labels" }
//! ```

use std::error::Error;
use std::path::PathBuf;
use std::pin::Pin;
use std::process::ExitCode;

use sendproof::{Attempt, Doubt, Invalid, Message, Outcome, Program, Proof, Provider, Setup, Verdict};
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;
use tokio::time::Instant;

struct Spool {
    folder: PathBuf,
}

impl Spool {
    fn new(setup: &Setup) -> Result<Self, Box<dyn Error + Send + Sync>> {
        Ok(Self { folder: setup.option("folder")?.into() })
    }

    async fn deliver(&self, attempt: &Attempt) -> Result<String, (Verdict, std::io::Error)> {
        let name = attempt.message().id.to_string();
        let draft = self.folder.join(format!(".{name}.{}", attempt.number()));
        // The reader ignores hidden files, so up to the rename a failure is proof that it got nothing.
        let drafted = async {
            let mut file = File::create(&draft).await?;
            file.write_all(&attempt.message().payload).await?;
            file.flush().await?;
            file.sync_all().await?;
            if Instant::now() < attempt.deadline() { Ok(()) } else { Err(std::io::ErrorKind::TimedOut.into()) }
        };
        drafted.await.map_err(|error| (Verdict::NotAccepted(Proof::NotSent), error))?;
        // On a network file system, a rename can fail and still have happened.
        let published = async {
            fs::rename(&draft, self.folder.join(&name)).await?;
            File::open(&self.folder).await?.sync_all().await
        };
        published.await.map_err(|error| (Verdict::Unknown(Doubt::AmbiguousReply), error))?;
        Ok(name)
    }
}

impl Provider for Spool {
    fn check(&self, message: &Message) -> Result<(), Invalid> {
        if message.payload.is_empty() { Err(Invalid("the payload is empty".into())) } else { Ok(()) }
    }

    fn send(&self, attempt: Attempt) -> Pin<Box<dyn Future<Output = Outcome> + Send + '_>> {
        Box::pin(async move {
            match self.deliver(&attempt).await {
                Ok(name) => Outcome::new(Verdict::Accepted { receipt: Some(name) }),
                Err((verdict, error)) => Outcome::new(verdict).with_detail(error.to_string()),
            }
        })
    }
}

fn main() -> ExitCode {
    Program::new().with_kind("spool", Spool::new).run()
}
