//! A gateway's error says nothing of what its upstream did.

use super::{outlast_any_retry, serve, unpacked};
use crate::support::*;

fn gateway(lab: &Lab, port: &Port, upstream: &Provider) -> Running {
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|name| format!("{name}_temp_path {name};"));
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{
             access_log off; {folders}
             server {{
                 listen {address};
                 location / {{ proxy_pass {upstream}; }}
                 location /slow {{ proxy_pass {upstream}; proxy_read_timeout 1s; }}
             }}
         }}",
        folders = folders.concat(),
        address = port.address(),
        upstream = upstream.url,
    );
    let mut nginx = unpacked("nginx", &lab.path(""));
    nginx.args(["-e", "stderr", "-c", &lab.write("nginx.conf", &config), "-p"]).arg(lab.path(""));
    serve(&mut nginx, port, &lab.path("nginx.log"))
}

#[test]
#[ignore = "run with ./dev interop"]
fn a_502_or_504_after_the_upstream_did_the_work_is_unresolved_and_not_sent_again() {
    let (lab, port) = (Lab::new(), Port::reserve());
    let upstream = Provider::new(|request| match &*request.path {
        "/crash" => Reply::Reset,
        "/slow" => Reply::Silence,
        _ => Reply::ok(),
    });
    let _nginx = gateway(&lab, &port, &upstream);
    lab.route("orders", &format!("http://{}/{{destination}}", port.address()), "");
    let first_run = lab.start("run");

    for (destination, status) in [("crash", 502), ("slow", 504)] {
        let sent = lab.send_with("orders", destination, &format!("destination => '{destination}'"));
        lab.wait(&sent, "unresolved");
        assert_mentions(&lab.cli(&format!("list --http-status {status} --json")), &sent.id.to_string());
    }
    first_run.kill();
    lab.start("run");
    outlast_any_retry(&lab, "orders", "well", "well");

    assert_eq!(lab.states(), [("unresolved", 2), ("acknowledged", 1)]);
    assert_eq!(upstream.bodies(), ["crash", "slow", "well"]);
}
