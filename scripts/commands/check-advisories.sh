# shellcheck shell=bash
# Check the dependencies against the RustSec advisories, which are fetched from GitHub
source scripts/tools.sh

need_rust
need cargo-deny cargo-deny
cargo-deny --locked check advisories
