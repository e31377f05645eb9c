# shellcheck shell=bash
# Check formatting, and lint the Rust and the shell scripts
source scripts/tools.sh

need_rust
need shellcheck shellcheck shellcheck
shellcheck --external-sources dev .ci/run scripts/*.sh scripts/commands/*.sh deploy/image/*.sh
cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
