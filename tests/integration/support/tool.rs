//! Programs that are not ours.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output};

/// What a command printed, or else its complaint.
pub fn outcome(output: Output) -> Result<String, String> {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr) + &text(output.stdout)) }
}

/// Without the caller's variables, which could lead it to a cluster or a proxy of theirs.
pub fn tool(name: &str, home: &Path) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", home).env("KUBECONFIG", home.join("kubeconfig")).current_dir(home);
    command
}

/// A child that does not outlive its test.
pub struct Running(pub Child, PathBuf);

impl Running {
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let file = File::create(log).unwrap();
        Self(command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap(), log.into())
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().unwrap()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.1).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
