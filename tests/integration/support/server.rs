//! A PostgreSQL or RabbitMQ of one test's own, to crash or reconfigure.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};
use std::time::Duration;

use tempfile::TempDir;
use url::Url;

use super::{Authority, Port};

/// Made stopped, so that it can be configured first. Make it before the lab that uses it, so that it ends later.
pub struct Server {
    /// For the administrator, without TLS.
    pub url: Url,
    program: &'static str,
    folder: TempDir,
    port: Port,
}

impl Server {
    pub fn postgres() -> Self {
        Self::new("postgres", "postgres://postgres@127.0.0.1/postgres")
    }

    pub fn rabbitmq() -> Self {
        Self::new("rabbitmq", "amqp://guest:guest@127.0.0.1")
    }

    fn new(program: &'static str, url: &str) -> Self {
        assert!(std::env::var_os("DEV_POSTGRES_BIN").is_some(), "run the tests with ./dev test");
        let (mut url, port): (Url, _) = (url.parse().unwrap(), Port::reserve());
        url.set_port(Some(port.number)).unwrap();
        Self { url, program, folder: TempDir::new().unwrap(), port }
    }

    /// Settings in the server's own syntax, for its next start.
    pub fn configure(&self, settings: &str) {
        self.write("extra.conf", settings);
    }

    /// Writes a file that only the server can read, and returns its path.
    pub fn write(&self, name: &str, content: &str) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
        path.display().to_string()
    }

    /// Returns the paths of the certificate and its key.
    pub fn install_certificate(&self, authority: &Authority) -> (String, String) {
        (
            self.write("server.crt", &authority.certificate.pem()),
            self.write("server.key", &authority.key.serialize_pem()),
        )
    }

    #[track_caller]
    pub fn start(&self) {
        self.control(&["start"]);
    }

    #[track_caller]
    pub fn crash(&self) {
        self.control(&["crash"]);
    }

    /// Stops every process of a running PostgreSQL for that long. Its connections stay open.
    pub fn freeze_for(&self, span: Duration) {
        let pid_file = fs::read_to_string(self.folder.path().join("data/postmaster.pid")).unwrap();
        let postmaster = pid_file.lines().next().unwrap();
        // A backend may have ended since it was listed.
        let signal = |name: &str, ids: &str| Command::new("sh").args(["-c", &format!("kill -s {name} {ids}")]).output();
        assert!(signal("STOP", postmaster).unwrap().status.success());
        let children = fs::read_to_string(format!("/proc/{postmaster}/task/{postmaster}/children"));
        let all = format!("{postmaster} {}", children.as_deref().unwrap_or_default());
        signal("STOP", &all).unwrap();
        std::thread::sleep(span);
        signal("CONT", &all).unwrap();
        children.expect("the list of its children");
    }

    /// A stopped copy of a running PostgreSQL, made by `pg_basebackup`. `signal` is `recovery` or `standby`.
    pub fn copy(&self, signal: &str) -> Self {
        let copy = Self::postgres();
        let data = copy.folder.path().join("data");
        let options = ["--checkpoint=fast", "--no-sync", "--pgdata", data.to_str().unwrap()];
        postgres_tool("pg_basebackup", &self.url, &options);
        fs::write(data.join(format!("{signal}.signal")), "").unwrap();
        copy
    }

    /// Gives a stopped server an empty disk.
    pub fn wipe(&self) {
        fs::remove_dir_all(self.folder.path().join("data")).unwrap();
    }

    /// The actions are those of `scripts/server.sh`.
    #[track_caller]
    pub fn control(&self, action: &[&str]) {
        let output = self.run(action);
        assert!(output.status.success(), "{} {action:?}: {}", self.program, String::from_utf8_lossy(&output.stderr));
    }

    fn run(&self, action: &[&str]) -> Output {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/server.sh"));
        script
            .arg(self.program)
            .arg(self.folder.path())
            .arg(self.port.number.to_string())
            .args(action)
            .output()
            .unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.run(&["crash"]);
    }
}

/// Runs one of PostgreSQL's client programs, which must succeed.
#[track_caller]
pub fn postgres_tool(name: &str, url: &Url, arguments: &[&str]) {
    let program = format!("{}/{name}", std::env::var("DEV_POSTGRES_BIN").unwrap());
    let output = Command::new(program).args(["--dbname", url.as_str()]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
}
