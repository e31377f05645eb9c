//! TLS, logging in, and where a server's words may go.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;

const PASSWORD: &str = "hush4711/#@";
const SETTINGS: &str = "ca_file = 'ca.pem'\npassword = { env = 'MAIL_PASSWORD' }\nmax_attempts = 2";

fn secure_lab() -> (Lab, Authority) {
    let (lab, authority) = (lab(), Authority::new());
    lab.write("ca.pem", &authority.pem());
    lab.set_env("MAIL_PASSWORD", PASSWORD);
    lab.set_env("RUST_LOG", "trace");
    (lab, authority)
}

fn url(scheme: &str, host: &str, server: &MailServer) -> String {
    format!("{scheme}://shop%40example.com@{host}:{}", server.address.port())
}

#[test]
fn starttls_and_smtps_protect_the_login_and_the_mail() {
    let (lab, authority) = secure_lab();
    // A reply slipped in before the handshake must not count as one after it.
    let slip = Act::Say("220 go on\r\n550 slipped in");
    let starttls =
        MailServer::secure(&authority, false, move |step, _| if step == "STARTTLS" { slip } else { Act::Usual });
    let only_login = Act::Say("250-hello\r\n250 auth=login");
    let smtps =
        MailServer::secure(&authority, true, move |step, _| if step == "EHLO" { only_login } else { Act::Usual });
    route(&lab, "starttls", &url("smtp", "localhost", &starttls), SETTINGS);
    route(&lab, "smtps", &url("smtps", "localhost", &smtps), SETTINGS);
    assert_eq!(lab.try_cli("doctor").stdout.matches("connected, and made no request").count(), 2);
    assert!(starttls.record().commands.iter().all(|(line, _)| !line.starts_with("MAIL")));
    let process = lab.start("run");
    for name in ["starttls", "smtps"] {
        lab.wait(&send(&lab, name, LETTER), "acknowledged");
    }

    let (both, alone) = (STANDARD.encode(format!("\0shop@example.com\0{PASSWORD}")), STANDARD.encode(PASSWORD));
    let commands = starttls.record().commands;
    assert!(commands.contains(&(format!("AUTH PLAIN {both}"), true)));
    assert!(commands.iter().all(|(line, secure)| *secure || line.starts_with("EHLO") || line == "STARTTLS"));
    assert!(smtps.record().commands.contains(&(alone.clone(), true)));
    for secret in [PASSWORD, &both, &alone] {
        assert_hides(&process.log(), secret);
    }
}

#[test]
fn without_verified_tls_nothing_is_told() {
    let (lab, authority) = secure_lab();
    let usual = |_: &str, _| Act::Usual;
    let cases = [
        ("localhost", MailServer::accepting(), "does not offer STARTTLS"),
        ("127.0.0.1", MailServer::secure(&authority, false, usual), "for another host"),
        ("localhost", MailServer::secure(&Authority::new(), false, usual), "not trusted"),
    ];
    for (index, (host, server, _)) in cases.iter().enumerate() {
        route(&lab, &format!("case-{index}"), &url("smtp", host, server), SETTINGS);
        send(&lab, &format!("case-{index}"), LETTER);
    }
    lab.start("run");
    assert_eq!(lab.drain(), [("failed", 3)]);
    for (_, server, cause) in &cases {
        assert_mentions(&lab.dump("sendproof.transitions"), cause);
        assert!(server.record().commands.iter().all(|(line, _)| line.starts_with("EHLO") || line == "STARTTLS"));
    }
}

#[test]
fn a_refusals_text_is_only_in_the_excerpt_and_has_no_password() {
    let (lab, authority) = secure_lab();
    let echo = Act::Say("535 private0815 hush4711/#@ aHVzaDQ3MTEvI0A=");
    let server = MailServer::secure(&authority, true, move |step, _| if step == "AUTH" { echo } else { Act::Usual });
    route(&lab, "mail", &url("smtps", "localhost", &server), SETTINGS);
    let (process, sent) = (lab.start("run"), send(&lab, "mail", LETTER));
    lab.wait(&sent, "failed");

    let open = [process.log(), lab.dump("sendproof.transitions"), lab.try_cli("doctor").stdout];
    for output in open {
        assert_mentions(&output, "SMTP 535 at AUTH");
        assert_hides(&output, "private0815");
        assert_hides(&output, "hush4711");
    }
    assert_mentions(
        &lab.cli_as(&lab.database_url, &format!("show {} --payload", sent.id)).stdout,
        "535 private0815 *** ***",
    );
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let lab = lab();
    for (url, settings, complaint) in [
        ("http://shop:hush4711@localhost", "", "smtp://"),
        ("smtp://shop:12/hush4711@localhost", "", "percent-escape"),
        ("smtp://localhost", "password = 'hush4711'", "needs a user"),
        ("smtps://localhost", "tls = 'off'", "cannot be off"),
    ] {
        route(&lab, "mail", url, settings);
        let said = lab.cli_fails(2, "config check");
        assert_mentions(&said, complaint);
        assert_hides(&said, "hush4711");
    }
}
