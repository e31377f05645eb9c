//! A provider's export comes in, and ours goes out, by way of a spreadsheet.

use crate::support::*;

fn in_doubt(count: usize) -> (Lab, Vec<Sent>) {
    let (lab, provider) = (Lab::new(), Provider::new(|_| Reply::status(500)));
    lab.route("orders", &provider.url, "");
    let sent = (0..count).map(|_| lab.send("orders", "x")).collect();
    let process = lab.start("run");
    lab.reach([("unresolved", count)]);
    process.kill();
    (lab, sent)
}

#[test]
fn every_way_of_saving_it_gives_the_same_result() {
    let clean = "id,status,receipt,attempt\n$1,confirmed,é-1,\n$2,not_accepted,,1\n";
    let forms = [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("sep=;\n{}", clean.replace(',', ";")),
        clean.replace(',', "\t"),
        clean.replace(",,1", ",,1.0"),
        "Export, March;;\n\n Status ;Note;ID;Receipt\n;;;\nCONFIRMED;\"a;\nb\";$1;é-1\n\nNot Accepted;;$2\nconfirmed;;$1;é-1".into(),
    ];
    let (lab, sent) = in_doubt(2 * (forms.len() + 1));
    for (index, pair) in sent.chunks(2).enumerate() {
        let text = forms.get(index).map_or(clean, |form| form);
        let text = text.replace("$1", &pair[0].id.to_string().to_uppercase()).replace("$2", &pair[1].id.to_string());
        let utf16 = || format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        std::fs::write(lab.path("export.csv"), if index < forms.len() { text.clone().into_bytes() } else { utf16() })
            .unwrap();
        assert_eq!(lab.cli_json("resolve --from export.csv --dry-run")["recorded"], 2, "{text}");
        assert_eq!(lab.intent(&pair[0]).state, "unresolved");
        lab.cli("resolve --from export.csv --expect 2");
        let (first, second) = (lab.intent(&pair[0]), lab.intent(&pair[1]));
        assert_eq!((&*first.state, first.receipt.as_deref(), &*second.state), ("confirmed", Some("é-1"), "pending"));
    }
}

#[test]
fn a_faulty_row_is_named_by_its_line_and_nothing_is_applied() {
    let (lab, sent) = in_doubt(2);
    let (good, other) = (sent[0].id, sent[1].id);
    for (row, status, complaint) in [
        ("12,confirmed".to_owned(), 2, "the id"),
        (format!("{other},delivered"), 2, "status: expected one of"),
        (format!("{other},confirmed,first"), 2, "the attempt"),
        (format!("{other},confirmed,,1.23457E+17"), 2, "a spreadsheet has rounded"),
        (format!("{other},confirmed,,a,b"), 2, "it has more cells"),
        (format!("{other},confirmed,,\"a\r\n{good},confirmed"), 2, "a quote is not closed"),
        (format!("{good},not_accepted"), 2, "it disagrees with line 2"),
        (format!("{other},not_accepted,7"), 1, "there is no attempt 7"),
        (format!("{},confirmed", uuid::Uuid::max()), 1, "there is no such intent"),
    ] {
        lab.write("export.csv", &format!("id,status,attempt,receipt\r\n{good},confirmed\r\n\r\n{row}\r\n"));
        assert_mentions(&lab.cli_fails(status, "resolve --from export.csv"), &format!("line 4: {complaint}"));
    }
    lab.write("export.csv", "id,outcome\n");
    assert_mentions(&lab.cli_fails(2, "resolve --from export.csv"), "id and status");
    assert_mentions(&lab.cli_fails(2, "resolve --from export.csv --route orders"), "cannot be used");
    assert_eq!(lab.states(), [("unresolved", 2)]);
}

#[test]
fn our_export_holds_no_formula() {
    let lab = Lab::new();
    let keys = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"];
    for key in keys.iter().chain(&["a;=1,\"b\""]) {
        lab.send_with("orders", "x", &format!("key => '{key}'"));
    }
    lab.send_many("orders", 2500);
    let export = lab.cli("list --csv");
    let rows: Vec<_> = csv::Reader::from_reader(export.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 2507);
    for (row, key) in rows.iter().zip(keys) {
        assert_eq!(row[8], format!("'{key}"));
    }
    assert_eq!(&rows[6][8], "a;=1,\"b\"");
}
