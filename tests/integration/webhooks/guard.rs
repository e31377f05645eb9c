//! The guard on addresses. Every URL here names the test's own server; the guard's unit tests have the other ranges.

use std::io::ErrorKind;
use std::net::TcpListener;

use super::*;

#[test]
fn a_private_address_is_refused_when_stored_and_not_dialled_once_it_is_no_longer_allowed() {
    let (site, port) = (Site::new(""), Port::reserve());
    // A bare listener also shows a connection that sends no request.
    let listener = TcpListener::bind(port.address()).unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = |host: &str| format!("http://{host}:{}/", port.number);
    let ids = ["127.0.0.1", "localhost"].map(|host| {
        text(&site.lab.cli_json(&format!("endpoints add hooks --tenant acme --url {}", url(host)))["id"]).to_owned()
    });
    site.lab.unset("routes.hooks.allow_networks");
    site.lab.start("run");
    let link = site.link("acme", "1h");

    let hosts =
        "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 127.0.0.1. %31%32%37.1 [::ffff:127.0.0.1] localhost LOCALHOST.";
    for url in hosts.split(' ').map(url) {
        let added = site.call(400, &format!("POST {ENDPOINTS}"), json!({ "tenant": "acme", "url": url }));
        let changed = site.call(400, &format!("PATCH {ENDPOINTS}/{}", ids[0]), json!({ "url": url }));
        let (status, page) = site.visit(&format!("POST {link}/endpoints"), &[("url", &url)]);
        assert_eq!(status, 400, "{url}");
        for refusal in [text(&added["detail"]), text(&changed["detail"]), &page] {
            assert_mentions(refusal, "private address");
        }
    }

    site.publish_with("'acme', 'a', 'x'::text");
    for id in ids {
        site.call(201, &format!("POST {ENDPOINTS}/{id}/test"), Value::Null);
        assert_eq!(site.visit(&format!("POST {link}/endpoints/{id}/test"), &[]).0, 303);
    }
    site.lab.reach([("failed", 6)]);
    assert_eq!(site.lab.dump("sendproof.transitions").matches("leads to a private address").count(), 6);
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_redirect_is_not_followed() {
    let site = Site::with(Provider::new(|_| Reply::status(307).header("Location", "/elsewhere")), "max_attempts = 1");
    site.lab.start("run");
    site.add("acme", "/");
    site.publish("acme");
    assert_eq!(site.lab.drain().of("acknowledged"), 0);
    assert_eq!((site.receiver.count(), site.received("/").len()), (1, 1));
}
