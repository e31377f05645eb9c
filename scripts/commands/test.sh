# shellcheck shell=bash
# Run the tests against real servers; arguments go to `cargo test`
source scripts/servers.sh

need_rust
# Some tests start a server of their own, even where the URLs are given.
need_postgres
need_rabbitmq
need_pgbouncer
# conda-forge's Prometheus comes without promtool.
PACKAGES=debian need promtool prometheus prometheus
need prometheus prometheus prometheus
use_servers

# One test holds a thousand requests open at once.
ulimit -n "$(ulimit -Hn)"
# The tests mostly wait, so more of them run at a time than there may be cores.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-8}
cargo build --locked --examples
cargo test --locked "$@"
