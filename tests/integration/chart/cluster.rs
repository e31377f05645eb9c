//! A private etcd and kube-apiserver on loopback. There are no controllers and no nodes.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::pod::Pod;
use super::{CHART, items};
use crate::support::*;

pub struct Cluster {
    _servers: [Running; 2],
    _port: Port,
    home: TempDir,
}

impl Cluster {
    /// Its commands work in a namespace that enforces the `restricted` profile.
    pub fn start() -> Self {
        let (home, port) = (TempDir::new().unwrap(), Port::reserve());
        let path = |name: &str| home.path().join(name);
        let (api, client, peer) = (port.number, port.number + 1, port.number + 2);
        let token = uuid::Uuid::new_v4();
        fs::write(path("tokens.csv"), format!("{token},admin,1,system:masters")).unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        fs::write(path("accounts.key"), key.serialize_pem()).unwrap();
        fs::write(path("accounts.pub"), key.public_key_pem()).unwrap();
        let server = json!({ "server": format!("https://127.0.0.1:{api}"), "certificate-authority": "apiserver.crt" });
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "clusters": [{ "name": "lab", "cluster": server }],
            "users": [{ "name": "lab", "user": { "token": token } }],
            "contexts": [{ "name": "lab", "context": { "cluster": "lab", "user": "lab", "namespace": "outbox" } }],
        });
        fs::write(path("kubeconfig"), kubeconfig.to_string()).unwrap();

        let serve = |name: &str, flags: String| {
            Running::spawn(tool(name, home.path()).args(flags.split_whitespace()), &path(&format!("{name}.log")))
        };
        let etcd = format!(
            "--listen-client-urls http://127.0.0.1:{client} --advertise-client-urls http://127.0.0.1:{client}
             --listen-peer-urls http://127.0.0.1:{peer}"
        );
        let apiserver = format!(
            "--etcd-servers http://127.0.0.1:{client} --bind-address 127.0.0.1 --secure-port {api} --cert-dir .
             --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24
             --token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer lab
             --service-account-key-file accounts.pub --service-account-signing-key-file accounts.key"
        );
        let servers = [serve("etcd", etcd), serve("kube-apiserver", apiserver)];
        let cluster = Self { _servers: servers, _port: port, home };
        watch("the API server", 3 * PATIENCE, || cluster.kubectl("get --raw /readyz"), Result::is_ok).unwrap();

        let labels = json!({ "pod-security.kubernetes.io/enforce": "restricted" });
        let metadata = json!({ "name": "outbox", "labels": labels });
        cluster.submit("create", &json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata })).unwrap();
        cluster.kubectl("create serviceaccount default").unwrap();
        cluster
    }

    fn tool(&self, name: &str, words: &str) -> Command {
        let mut command = tool(name, self.home.path());
        command.args(words.split_whitespace());
        command
    }

    pub fn kubectl(&self, words: &str) -> Result<String, String> {
        outcome(self.tool("kubectl", words).output().unwrap())
    }

    pub fn helm(&self, words: &str) -> Result<String, String> {
        outcome(self.tool("helm", words).output().unwrap())
    }

    #[track_caller]
    pub fn get(&self, what: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {what} --output json")).unwrap()).unwrap()
    }

    pub fn submit(&self, verb: &str, object: &Value) -> Result<String, String> {
        fs::write(self.home.path().join("object.json"), object.to_string()).unwrap();
        self.kubectl(&format!("{verb} --filename object.json"))
    }

    /// Admission judges only Pods, so a workload's template is submitted as one.
    pub fn admit(&self, workload: &Value) -> Result<String, String> {
        let mut pod = workload["spec"]["template"].clone();
        (pod["apiVersion"], pod["kind"], pod["metadata"]["name"]) = ("v1".into(), "Pod".into(), "trial".into());
        self.submit("create --dry-run=server", &pod)
    }

    /// Stands in for an operator's definition, and takes any content.
    pub fn define(&self, group: &str, version: &str, kind: &str) {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {
                "name": format!("{plural}.{group}"),
                // A group under k8s.io needs it.
                "annotations": { "api-approved.kubernetes.io": "unapproved, a stand-in" },
            },
            "spec": {
                "group": group, "scope": "Namespaced", "names": { "kind": kind, "plural": plural },
                "versions": [{ "name": version, "served": true, "storage": true, "schema": schema }],
            },
        });
        self.submit("create", &definition).unwrap();
        until("the definition to be served", || self.kubectl(&format!("get {plural}")).is_ok());
    }

    fn with_values(&self, words: &str, values: &Value) -> Command {
        fs::write(self.home.path().join("values.json"), values.to_string()).unwrap();
        let mut command = self.tool("helm", &format!("{words} --values values.json sendproof"));
        command.arg(CHART);
        command
    }

    /// Installs or upgrades with no Job run meanwhile, so it fails if Helm waits for one.
    pub fn write_release(&self, values: &Value) -> Result<String, String> {
        outcome(self.with_values("upgrade --install --timeout 20s", values).output().unwrap())
    }

    /// As a tool that only renders does.
    pub fn render_and_apply(&self, values: &Value) -> Result<String, String> {
        let rendered = outcome(self.with_values("template --namespace outbox", values).output().unwrap())?;
        fs::write(self.home.path().join("rendered.yaml"), rendered).unwrap();
        self.kubectl("apply --filename rendered.yaml")
    }

    pub fn install(&self, values: &Value) {
        self.write_release(values).unwrap();
        self.run_job(self.waiting_job().expect("the migration's Job")).unwrap();
    }

    /// Upgrades, and meanwhile runs the hook that Helm must wait for.
    pub fn upgrade(&self, values: &Value) -> Result<(), String> {
        let log = self.home.path().join("helm.log");
        let mut helm = Running::spawn(&mut self.with_values("upgrade", values), &log);
        let read_log = || fs::read_to_string(&log).unwrap();
        let next_job = || {
            assert!(helm.status().is_none(), "helm ended before it started a migration: {}", read_log());
            self.waiting_job()
        };
        let job = watch("the migration's Job", PATIENCE, next_job, Option::is_some).unwrap();
        assert_eq!(job["metadata"]["annotations"]["helm.sh/hook"], "pre-upgrade");
        let migrated = self.run_job(job);
        let status = watch("helm to end", PATIENCE, || helm.status(), Option::is_some).unwrap();
        assert_eq!(status.success(), migrated.is_ok(), "{}", read_log());
        migrated
    }

    pub fn waiting_job(&self) -> Option<Value> {
        items(&self.get("jobs")["items"]).iter().find(|job| job["status"]["conditions"].is_null()).cloned()
    }

    /// As its controller would. The error is the pod's log.
    pub fn run_job(&self, job: Value) -> Result<(), String> {
        self.admit(&job).unwrap();
        let mut pod = Pod::start(self, &job);
        let succeeded = pod.wait_for_exit().success();
        self.finish(job, succeeded);
        if succeeded { Ok(()) } else { Err(pod.log()) }
    }

    fn finish(&self, mut job: Value, succeeded: bool) {
        let now = job["metadata"]["creationTimestamp"].clone();
        let conditions = |kinds: [&str; 2]| kinds.map(|kind| json!({ "type": kind, "status": "True" }));
        job["status"] = if succeeded {
            let conditions = conditions(["SuccessCriteriaMet", "Complete"]);
            json!({ "startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions })
        } else {
            json!({ "startTime": now, "failed": 1, "conditions": conditions(["FailureTarget", "Failed"]) })
        };
        self.submit("replace --subresource status", &job).unwrap();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = fs::read_to_string(self.home.path().join("kube-apiserver.log")).unwrap_or_default();
            println!("--- the API server last said: {}", log.lines().last().unwrap_or_default());
        }
    }
}
