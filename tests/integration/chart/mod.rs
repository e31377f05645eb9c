//! The Helm chart, against a real kube-apiserver. `./dev check-chart` installs the tools and runs these.

mod cluster;
mod lifecycle;
mod pod;
mod values;

use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/sendproof");

/// What a command printed, or else its complaint.
fn outcome(output: Output) -> Result<String, String> {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr) + &text(output.stdout)) }
}

/// Without the caller's variables, which could lead it to a cluster of theirs.
fn tool(name: &str, home: &Path) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", home).env("KUBECONFIG", home.join("kubeconfig")).current_dir(home);
    command
}

fn items(list: &serde_json::Value) -> &[serde_json::Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A child that does not outlive its test.
struct Running(Child);

impl Running {
    fn spawn(command: &mut Command, log: &Path) -> Self {
        let log = std::fs::File::create(log).unwrap();
        Self(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
