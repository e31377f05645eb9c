//! The route matrix's globs.

use super::*;
use crate::decision::policy::{Facts, Permit, judge};

#[test]
fn a_glob_covers_the_whole_value_and_knows_only_star_and_question_mark() {
    for (pattern, destination, is_allowed) in [
        ("room-1", Some("room-1"), true),
        ("room-1", Some("room-11"), false),
        ("room-1", Some("Room-1"), false),
        ("room-?", Some("room-é"), true),
        ("*@example.com", Some("a/b@example.com"), true),
        ("*@example.com", Some("a@example.com.evil"), false),
        ("*@example.com", Some("a@exampleXcom"), false),
        ("[ab]", Some("a"), false),
        ("*", None, true),
        ("?*", None, false),
    ] {
        let rules =
            Rules { allow: Some(vec![Allow { destination: Some(pattern.into()), ..Allow::default() }]), ..rules() };
        let facts = Facts { destination: destination.map(Into::into), ..Facts::default() };
        let ruling = judge(&stored(), &facts, &rules, at(0), &mut Permit::default());
        assert_eq!(ruling.is_ok(), is_allowed, "{pattern} on {destination:?}");
    }
}
