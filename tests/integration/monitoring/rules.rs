//! Every alert is tested both ways, and has a runbook section whose commands exist.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::*;

/// Each alert's name, and the text of its rule.
fn alerts() -> Vec<(String, String)> {
    let file = read(Prometheus::ALERTS);
    let rules = file.split("- alert: ").skip(1).map(|rule| rule.split_once('\n').unwrap());
    let alerts: Vec<_> = rules.map(|(name, rule)| (name.to_owned(), rule.to_owned())).collect();
    assert!(!alerts.is_empty());
    alerts
}

#[test]
fn promtool_passes_the_rule_tests() {
    let mut promtool = Command::new("promtool");
    promtool.args(["test", "rules"]).args(files_under("tests/alerts"));
    let output = promtool.output().expect("run the tests with ./dev test");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn every_alert_has_a_case_that_fires_and_one_that_stays_silent() {
    let text: String = files_under("tests/alerts").iter().map(read).collect();
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    for (name, _) in alerts() {
        let cases = || lines.windows(2).enumerate().filter(|(_, pair)| pair[0] == format!("alertname: {name}"));
        let fires = cases().any(|(at, pair)| pair[1] == "exp_alerts:" && lines[at + 2].starts_with("- exp_labels:"));
        assert!(fires, "tests/alerts has no case in which {name} fires");
        assert!(cases().any(|(_, pair)| pair[1] == "exp_alerts: []"), "tests/alerts has no case of a silent {name}");
    }
}

#[test]
fn every_alert_links_to_its_own_runbook_section() {
    let runbook = read("docs/runbook.md");
    let sections: Vec<_> = runbook.split("\n## ").skip(1).map(|section| section.split_once('\n').unwrap()).collect();
    let titles: BTreeSet<_> = sections.iter().map(|(title, _)| title.to_string()).collect();
    assert_eq!(titles, alerts().into_iter().map(|(name, _)| name).collect());
    for (title, section) in sections {
        assert!(section.contains("```sh\n"), "{title} gives no commands");
    }
    for (name, rule) in alerts() {
        assert_mentions(&rule, &format!("runbook_url: https://runbook.example/sendproof#{name}\n"));
        assert!(rule.contains(&format!("#{}\n", name.to_lowercase())), "{name}'s anchor is not in lower case");
        assert_mentions(&read("docs/monitoring.md"), &format!("(runbook.md#{name})"));
    }
}

#[test]
fn the_runbooks_commands_and_flags_exist() {
    let (lab, runbook) = (Lab::unmigrated(), read("docs/runbook.md"));
    let blocks = runbook.split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0);
    let commands: BTreeSet<_> =
        blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("sendproof ")).collect();
    assert!(!commands.is_empty());
    for command in commands {
        let words =
            command.split(" #").next().unwrap().replace('"', "'").replace(" ID", &format!(" {}", uuid::Uuid::nil()));
        // Words are judged in order, so a wrong one is refused before the help is printed.
        lab.cli(&format!("{words} --help"));
    }
}
