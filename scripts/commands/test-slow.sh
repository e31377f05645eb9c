# shellcheck shell=bash
# Run the tests that start a broker of their own or work through a large backlog; arguments go to `cargo test`
source scripts/common.sh

# Other commands have ignored tests too, so these are picked by the reason that they give.
mapfile -t names < <(grep -rh -A1 -F '#[ignore = "slow: run ./dev test-slow"]' tests/integration |
  sed -n 's/^fn \([a-z0-9_]*\).*/\1/p')
((${#names[@]} > 0)) || die "no test is marked as slow"

RUST_TEST_THREADS=${RUST_TEST_THREADS:-4} ./dev test --test integration "$@" -- --ignored "${names[@]}"
