//! A kind that another program adds.

use crate::support::*;

#[test]
fn the_spool_example_retries_on_proof_and_delivers() {
    let lab = Lab::new();
    lab.route("print", "unused", "kind = 'spool'\nmax_attempts = 10000\noptions = { folder = 'spool' }");
    assert_mentions(&lab.cli_fails(2, "config check"), "kind: expected one of http");
    lab.start("relay");
    lab.use_example("spool");
    lab.start("worker");
    let sent = lab.send("print", "a label");
    lab.wait(&lab.send("print", ""), "failed");
    until("a retry", || lab.intent(&sent).attempts > 1);
    std::fs::create_dir(lab.path("spool")).unwrap();
    let receipt = lab.wait(&sent, "acknowledged").receipt.unwrap();
    assert_eq!(std::fs::read_to_string(lab.path("spool").join(receipt)).unwrap(), "a label");
    assert_eq!(lab.path("spool").read_dir().unwrap().count(), 1);

    lab.route("print", "unused", "kind = 'spool'");
    assert_mentions(&lab.cli_fails(2, "config check"), "`options.folder` is required");
}
