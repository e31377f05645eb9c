# shellcheck shell=bash
# Show a delivery, a safe retry and a lost reply, then clean up; with --stay, serve the console until Ctrl-C
source scripts/servers.sh

need_rust
cargo build --locked --bin sendproof --example demo
use_servers
cargo run --locked --quiet --example demo -- "$@"
