//! Runs a pod template with the real binary, in a kubelet's place. A folder is its file system, and a loopback
//! address of its own is its network.

use std::fs;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicU8, Ordering};

use base64::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

use super::cluster::Cluster;
use super::items;
use crate::support::*;

static NEXT_HOST: AtomicU8 = AtomicU8::new(2);

pub struct Pod {
    process: Running,
    container: Value,
    address: Ipv4Addr,
    root: TempDir,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

impl Pod {
    pub fn start(cluster: &Cluster, workload: &Value) -> Self {
        let spec = &workload["spec"]["template"]["spec"];
        let container = spec["containers"][0].clone();
        let root = TempDir::new().unwrap();
        let address = Ipv4Addr::new(127, 0, 0, NEXT_HOST.fetch_add(1, Ordering::Relaxed));
        mount_volumes(cluster, spec, root.path());
        let mut command = Command::new(env!("CARGO_BIN_EXE_sendproof"));
        command.args(items(&container["args"]).iter().map(text)).current_dir(&root).env_clear();
        for variable in items(&container["env"]) {
            let value = match text(&variable["value"]) {
                path if path.starts_with('/') => format!("{}{path}", root.path().display()),
                other => other.replace("0.0.0.0", &address.to_string()),
            };
            command.env(text(&variable["name"]), value);
        }
        Self { process: Running::spawn(&mut command, &root.path().join("log")), container, address, root }
    }

    /// Writes its files again, as a kubelet does when a ConfigMap has changed.
    pub fn refresh(&self, cluster: &Cluster, workload: &Value) {
        mount_volumes(cluster, &workload["spec"]["template"]["spec"], self.root.path());
    }

    /// The status that `livenessProbe` or `readinessProbe` gets, if any.
    pub fn probe(&self, name: &str) -> Option<u16> {
        let request = &self.container[name]["httpGet"];
        self.get(&request["port"], text(&request["path"]))?.split(' ').nth(1)?.parse().ok()
    }

    #[track_caller]
    pub fn wait_for_probe(&self, name: &str, status: u16) {
        watch(name, PATIENCE, || (self.probe(name), self.log()), |seen| seen.0 == Some(status));
    }

    pub fn address_of(&self, port: &Value) -> SocketAddr {
        let port = items(&self.container["ports"]).iter().find(|declared| declared["name"] == *port).unwrap();
        (self.address, port["containerPort"].as_u64().unwrap() as u16).into()
    }

    /// The whole reply from the container's port of that name.
    pub fn get(&self, port: &Value, path: &str) -> Option<String> {
        let mut stream = TcpStream::connect(self.address_of(port)).ok()?;
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).ok()?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).ok()?;
        Some(reply)
    }

    pub fn terminate(&self) {
        let kill = format!("kill -s TERM {}", self.process.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        watch("the pod to end", PATIENCE, || self.process.status(), Option::is_some).unwrap()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.root.path().join("log")).unwrap()
    }
}

fn mount_volumes(cluster: &Cluster, spec: &Value, root: &Path) {
    for mount in items(&spec["containers"][0]["volumeMounts"]) {
        assert!(mount["subPath"].is_null(), "a kubelet never updates {mount}");
        let volume = items(&spec["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap();
        project(cluster, volume, &root.join(&text(&mount["mountPath"])[1..]));
    }
}

fn project(cluster: &Cluster, volume: &Value, folder: &Path) {
    let write = |path: &str, content: &[u8]| {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), content).unwrap();
    };
    for source in items(&volume["projected"]["sources"]) {
        if let Some(name) = source["configMap"]["name"].as_str() {
            for (key, content) in cluster.get(&format!("configmap {name}"))["data"].as_object().unwrap() {
                write(key, text(content).as_bytes());
            }
        } else {
            let secret = cluster.get(&format!("secret {}", text(&source["secret"]["name"])));
            for item in items(&source["secret"]["items"]) {
                write(text(&item["path"]), &BASE64_STANDARD.decode(text(&secret["data"][text(&item["key"])])).unwrap());
            }
        }
    }
}
