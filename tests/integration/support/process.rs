//! A `sendproof` process that serves.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex};

use super::{PATIENCE, Port, watch};

/// A handle. The lab keeps one too, and ends the process with the test.
#[derive(Clone)]
pub struct Process {
    child: Arc<Mutex<Child>>,
    pub(super) port: Arc<Port>,
    log: PathBuf,
}

impl Process {
    pub(super) fn spawn(mut command: Command, log: PathBuf) -> Self {
        let port = Port::reserve();
        let file = File::create(&log).unwrap();
        command.env("SENDPROOF_METRICS_LISTEN", port.address().to_string());
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { child: Arc::new(Mutex::new(child)), port: Arc::new(port), log }
    }

    #[track_caller]
    pub fn wait_until_ready(&self) {
        watch("/readyz", PATIENCE, || self.get("/readyz").0, |status| *status == 200 || !self.is_running());
        assert!(self.is_running(), "the process ended before it was ready");
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into()
    }

    /// The most memory that it has had at one time.
    pub fn peak_mib(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.lock().unwrap().id())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024
    }

    pub fn is_running(&self) -> bool {
        self.exit_status().is_none()
    }

    fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().unwrap()
    }

    #[track_caller]
    pub fn wait_for_exit(&self) -> ExitStatus {
        watch("the process to end", PATIENCE, || self.exit_status(), Option::is_some).unwrap()
    }

    pub fn kill(&self) {
        let mut child = self.child.lock().unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
    }

    pub fn terminate(&self) {
        self.signal("TERM");
    }

    pub fn hang_up(&self) {
        self.signal("HUP");
    }

    pub fn freeze(&self) {
        self.signal("STOP");
    }

    pub fn thaw(&self) {
        self.signal("CONT");
    }

    fn signal(&self, name: &str) {
        assert!(self.is_running(), "the process has ended");
        let kill = format!("kill -s {name} {}", self.child.lock().unwrap().id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// The status and body of a page on the metrics listener. The status is 0 if there is no answer.
    pub fn get(&self, path: &str) -> (u16, String) {
        self.port.get(path)
    }

    /// The first sample of that name that has these labels, among others.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let labelled = |line: &str| labels.iter().all(|(label, value)| line.contains(&format!("{label}=\"{value}\"")));
        let page = self.get("/metrics").1;
        let line = page.lines().find(|line| line.split(['{', ' ']).next() == Some(name) && labelled(line))?;
        line.rsplit(' ').next()?.parse().ok()
    }

    #[track_caller]
    pub fn wait_for_metric(&self, name: &str, labels: &[(&str, &str)], value: f64) {
        let what = format!("{name}{labels:?} to be {value}");
        watch(&what, PATIENCE, || self.metric(name, labels), |seen| *seen == Some(value));
    }
}
