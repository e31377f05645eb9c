//! The `smtp` kind against Postfix's `smtp-sink`, which misbehaves at the final dot. Its dump is the judge.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use tempfile::TempDir;

use super::{outlast_any_retry, serve, unpacked};
use crate::support::*;

const MAIL: &str = r#"{"subject": "Your order", "text": "It has shipped.\n.\nThat was a lone dot."}"#;

struct Sink {
    _process: Running,
    folder: TempDir,
}

impl Sink {
    fn on(port: &Port, faults: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = unpacked("smtp-sink", folder.path());
        if folder.path().metadata().unwrap().uid() == 0 {
            // It refuses to stay root.
            command.args(["-u", "nobody"]);
            fs::set_permissions(&folder, Permissions::from_mode(0o1777)).unwrap();
        }
        command.args(faults).args(["-D", "dump", &port.address().to_string(), "16"]);
        Self { _process: serve(&mut command, port, &folder.path().join("log")), folder }
    }

    /// Each mail for that intent that came as far as the final dot, whatever the answer was.
    fn mails(&self, sent: &Sent) -> Vec<String> {
        let dump = fs::read_to_string(self.folder.path().join("dump")).unwrap_or_default();
        dump.split("X-Client-Addr:").filter(|mail| mail.contains(&sent.id.to_string())).map(Into::into).collect()
    }
}

fn send_through(port: &Port, more: &str) -> (Lab, Sent) {
    let lab = Lab::new();
    let settings = format!("kind = 'smtp'\nfrom = 'shop@example.org'\ntls = 'off'\n{more}");
    lab.route("mail", &format!("smtp://{}", port.address()), &settings);
    lab.start("run");
    let sent = lab.send_with("mail", MAIL, "destination => 'ada@example.org'");
    (lab, sent)
}

/// One mail reaches a sink with these faults, comes to rest in `state`, and does not reach it again.
#[track_caller]
fn assert_sent_once(faults: &[&str], more: &str, state: &str) -> String {
    let port = Port::reserve();
    let sink = Sink::on(&port, faults);
    let (lab, sent) = send_through(&port, more);
    lab.wait(&sent, state);
    outlast_any_retry(&lab, "mail", MAIL, "later@example.org");
    assert_eq!(lab.history(&sent), ["pending", "attempted", state]);
    let [mail] = &sink.mails(&sent)[..] else { panic!("{:#?}", sink.mails(&sent)) };
    mail.clone()
}

#[test]
#[ignore = "run with ./dev interop"]
fn an_accepted_mail_arrives_whole_even_if_quit_is_dropped() {
    let mail = assert_sent_once(&["-q", "quit"], "", "acknowledged");
    for part in ["X-Mail-Args: <shop@example.org>", "X-Rcpt-Args: <ada@example.org>", "Subject: Your order"] {
        assert_mentions(&mail, part);
    }
    assert_mentions(&mail, "It has shipped.\n.\nThat was a lone dot.");
}

#[test]
#[ignore = "run with ./dev interop"]
fn a_drop_at_the_final_dot_is_unresolved() {
    assert_sent_once(&["-q", "."], "", "unresolved");
}

#[test]
#[ignore = "run with ./dev interop"]
fn a_refusal_at_the_final_dot_is_failed() {
    assert_sent_once(&["-f", "."], "", "failed");
}

#[test]
#[ignore = "run with ./dev interop"]
fn a_delay_at_the_final_dot_is_waited_out() {
    assert_sent_once(&["-W", ".:3"], "", "acknowledged");
}

#[test]
#[ignore = "run with ./dev interop"]
fn a_delay_past_the_timeout_is_unresolved() {
    assert_sent_once(&["-W", ".:60"], "timeout = '4s'", "unresolved");
}

#[test]
#[ignore = "run with ./dev interop"]
fn a_deferral_at_the_final_dot_is_retried_under_one_message_id() {
    let port = Port::reserve();
    let deferring = Sink::on(&port, &["-r", "."]);
    let (lab, sent) = send_through(&port, "max_attempts = 3");
    assert_eq!(lab.wait(&sent, "failed").outcome(), ("failed", "attempts_exhausted"));
    let mut mails = deferring.mails(&sent);
    assert_eq!(mails.len(), 3);

    drop(deferring);
    let accepting = Sink::on(&port, &[]);
    lab.cli(&format!("retry {}", sent.id));
    lab.wait(&sent, "acknowledged");
    mails.extend(accepting.mails(&sent));
    let ids: Vec<_> = mails.iter().flat_map(|mail| mail.lines().find(|line| line.starts_with("Message-ID:"))).collect();
    assert_eq!(ids, [ids[0]; 4]);
}
