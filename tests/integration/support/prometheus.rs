//! A Prometheus of one test's own, with the shipped alerts as they are.

use std::fs;
use std::process::{Child, Command};

use serde_json::{Value as Json, json};
use tempfile::TempDir;
use url::form_urlencoded::byte_serialize;

use super::{PATIENCE, Port, Process, until, watch};

pub struct Prometheus {
    child: Child,
    port: Port,
    _folder: TempDir,
}

impl Prometheus {
    pub const ALERTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/sendproof/files/alerts.yaml");

    pub fn scraping(fleet: &[Process]) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), Port::reserve());
        let targets: Vec<_> = fleet.iter().map(|process| process.port.address()).collect();
        let config = json!({
            "global": { "scrape_interval": "2s", "evaluation_interval": "1s" },
            "rule_files": [Self::ALERTS],
            "scrape_configs": [{ "job_name": "sendproof", "static_configs": [{ "targets": targets }] }],
        });
        fs::write(folder.path().join("prometheus.yml"), config.to_string()).unwrap();
        let child = Command::new("prometheus")
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"])
            .arg(format!("--web.listen-address={}", port.address()))
            .current_dir(&folder)
            .spawn()
            .expect("run the tests with ./dev test");
        let prometheus = Self { child, port, _folder: folder };
        until("Prometheus to be ready", || prometheus.port.get("/-/ready").0 == 200);
        prometheus.wait_for("sum(up)", &[fleet.len() as f64]);
        prometheus
    }

    #[track_caller]
    fn api(&self, path: &str) -> Json {
        let (status, body) = self.port.get(&format!("/api/v1/{path}"));
        assert_eq!(status, 200, "{path}: {body}");
        serde_json::from_str::<Json>(&body).unwrap()["data"].take()
    }

    /// The value of each series that the query gives now.
    #[track_caller]
    pub fn values(&self, query: &str) -> Vec<f64> {
        let data = self.api(&format!("query?query={}", byte_serialize(query.as_bytes()).collect::<String>()));
        let value = |series: &Json| series["value"][1].as_str().unwrap().parse().unwrap();
        data["result"].as_array().unwrap().iter().map(value).collect()
    }

    #[track_caller]
    pub fn wait_for(&self, query: &str, values: &[f64]) {
        watch(&format!("{query} to give {values:?}"), PATIENCE, || self.values(query), |seen| seen == values);
    }

    /// Each rule as Prometheus holds it, with its `name`, `query`, `health` and `alerts`.
    pub fn rules(&self) -> Vec<Json> {
        let data = self.api("rules");
        data["groups"].as_array().unwrap().iter().flat_map(|group| group["rules"].as_array().unwrap().clone()).collect()
    }

    /// Waits until exactly these alerts fire, each given as `name: summary`.
    #[track_caller]
    pub fn wait_for_alerts(&self, expected: &[&str]) {
        let firing = || {
            let data = self.api("alerts");
            let alerts = data["alerts"].as_array().unwrap().iter().filter(|alert| alert["state"] == "firing");
            let text = |value: &Json| value.as_str().unwrap().to_owned();
            let mut lines: Vec<_> = alerts
                .map(|alert| {
                    format!("{}: {}", text(&alert["labels"]["alertname"]), text(&alert["annotations"]["summary"]))
                })
                .collect();
            lines.sort();
            lines
        };
        watch(&format!("the alerts {expected:?}"), PATIENCE, firing, |seen| seen == expected);
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
