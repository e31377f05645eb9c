# shellcheck shell=bash
# What every script needs.
set -euo pipefail

say() { echo "dev: $*" >&2; }
die() { say "$@"; exit 1; }
# timed COMMAND...: runs it, and says how long the script has taken so far.
timed() {
  "$@"
  say "$* passed, $SECONDS s into the run"
}
have() { command -v "$1" >/dev/null; }
listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }
crate_version() { sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q}' Cargo.toml; }
is_released() { [[ -f tests/releases/$1/SHA256SUMS ]]; }

# wait_for SECONDS COMMAND...: fails if the command has not succeeded by then.
wait_for() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

# at_exit COMMAND...: runs when the script ends, however it ends; the last one added runs first.
at_exit() {
  CLEANUP="$(printf '%q ' "$@") || true; ${CLEANUP:-}"
  trap 'eval "$CLEANUP"' EXIT
  trap 'exit 130' INT TERM
}
