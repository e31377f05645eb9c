//! `audit export`, and what `audit verify --file` finds in it.

use std::fs;

use super::*;

fn content(lab: &Lab, file: &str) -> String {
    fs::read_to_string(lab.path(file)).unwrap()
}

fn records(lab: &Lab, file: &str) -> Vec<Value> {
    let lines = content(lab, file);
    let records = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["record"].take());
    records.filter(|record| !record.is_null()).collect()
}

#[test]
fn an_export_resumes_holds_no_payload_and_shows_any_tampering() {
    let lab = Lab::new();
    let provider = Provider::new(|request| match request.text().as_str() {
        "refused-words" if request.nth == 1 => Reply::status(400).body("reply-words"),
        "busy-words" if request.nth == 1 => Reply::status(429).body("reply-words"),
        "doubt-words" => Reply::status(500),
        _ => Reply::ok().body("reply-words"),
    });
    lab.route("orders", &provider.url, "");
    lab.unset("broker.url");
    lab.start("run");
    let arguments = r#"destination => 'é "room"', headers => '{"a": "header-words"}'"#;
    let [plain, refused, _, erased, doubt] = ["plain", "refused", "busy", "erased", "doubt"]
        .map(|name| lab.send_with("orders", &format!("{name}-words"), arguments));
    lab.reach([("acknowledged", 3), ("failed", 1), ("unresolved", 1)]);
    let export = || lab.cli_json("audit export --file out.jsonl");
    assert_eq!([&export()["records"], &export()["records"]], [4, 0]);

    lab.cli(&format!("retry {}", refused.id));
    lab.cli(&format!("erase {}", erased.id));
    for sent in [&plain, &doubt] {
        lab.cli(&format!("resolve {} --as confirmed --evidence seen", sent.id));
    }
    lab.wait(&refused, "acknowledged");
    // What a run leaves if it is killed while it writes.
    lab.write("out.jsonl", &(content(&lab, "out.jsonl") + r#"{"line":7,"record":{"id":"#));
    let exported = export();
    assert_eq!(exported["records"], 4);
    let verified = lab.cli_json("audit verify --file out.jsonl");
    assert_eq!((&verified["records"], &verified["last_link"]), (&json!(8), &exported["last_link"]));
    let last =
        |sent: &Sent| records(&lab, "out.jsonl").into_iter().rfind(|record| record["id"] == json!(sent.id)).unwrap();
    assert_eq!([&last(&plain)["state"], &last(&refused)["state"]], ["confirmed", "acknowledged"]);
    assert_eq!([&last(&plain)["destination"], &last(&erased)["destination"]], [&json!("é \"room\""), &Value::Null]);
    lab.write("all.jsonl", &lab.cli("audit export --all"));
    lab.cli("audit verify --file all.jsonl");
    assert!(records(&lab, "all.jsonl").len() >= 5);
    let whole = content(&lab, "out.jsonl");
    assert_hides(&(content(&lab, "all.jsonl") + &whole), "-words");

    lab.write("notes.txt", "notes");
    assert_mentions(&lab.cli_fails(1, "audit export --file notes.txt"), "does not end like an export");
    assert_eq!(content(&lab, "notes.txt"), "notes");

    fs::remove_file(lab.path("sendproof.toml")).unwrap();
    lab.write("saved.jsonl", &format!("\u{feff}{}", whole.replace('\n', "\r\n")));
    assert_eq!(lab.cli_json("audit verify --file saved.jsonl"), verified);
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    for (text, line, fault) in [
        (whole.replacen("orders", "others", 1), 1, "it was changed"),
        (whole.replace(lines[1], ""), 2, "missing or out of order"),
        (whole.replace(lines[0], ""), 1, "missing or out of order"),
        (whole.replace(&lines[1..3].concat(), &[lines[2], lines[1]].concat()), 2, "missing or out of order"),
        (lines[..3].concat(), 3, "cut short"),
        (String::new(), 0, "cut short"),
        (whole[..whole.len() - 9].to_owned(), lines.len(), "not a line of an export"),
    ] {
        lab.write("tampered.jsonl", &text);
        let output = lab.try_cli("audit verify --file tampered.jsonl --json");
        let first = serde_json::from_str::<Value>(&output.stdout).unwrap()["faults"][0].take();
        assert_eq!((output.status, &first["line"]), (Some(1), &json!(line)), "{fault}");
        assert_mentions(first["fault"].as_str().unwrap(), fault);
    }
}

#[test]
fn retention_waits_for_each_databases_export() {
    let ((east, west, link), provider) = (two_databases(), Provider::accepting());
    east.route("orders", &provider.url, "");
    east.unset("broker.url");
    east.set_toml("retention", "{ records = '1s', payloads = '1s', after_export = true }");
    east.start("run");
    east.send_many("orders", 1100);
    west.send("orders", "x");
    east.reach([("acknowledged", 1100)]);

    link.cut_off();
    assert_mentions(&east.cli_fails(1, "audit export --file out.jsonl"), "databases.west");
    link.restore();
    east.reach([]);
    // Payloads do not wait, so this shows that retention has been by since the record came of age.
    west.wait(&west.send("orders", "y"), "acknowledged");
    until("the erasure", || west.value("select count(payload) = 0 from sendproof.outbox", &[]));
    assert_eq!(west.states(), [("acknowledged", 2)]);

    assert_eq!(east.cli_json("audit export --file out.jsonl")["records"], 2);
    west.reach([]);
    assert_eq!(east.cli_json("audit verify --file out.jsonl")["records"], 1102);
    assert_eq!(records(&east, "out.jsonl").iter().filter(|record| record["database"] == "west").count(), 2);
}
