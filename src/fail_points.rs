//! Places at which a test can make the process die. Release builds have none.

/// Ends the process here if `SENDPROOF_FAIL_POINT` holds this name, and the condition, if there is one, is true.
macro_rules! fail_point {
    ($name:literal $(if $condition:expr)?) => {
        #[cfg(debug_assertions)]
        $crate::fail_points::reach($name, &[$($condition)?]);
    };
}

#[cfg(debug_assertions)]
pub(crate) fn reach(name: &str, conditions: &[bool]) {
    static CHOSEN: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::env::var("SENDPROOF_FAIL_POINT").unwrap_or_default());
    if *CHOSEN == name && !conditions.contains(&false) {
        eprintln!("died at the fail point {name}");
        // No destructor runs, so nothing is flushed, acknowledged or rolled back on the way out.
        std::process::exit(137);
    }
}
