# shellcheck shell=bash
# Crash, freeze and restore three databases of one fleet, while its configuration is reloaded
source scripts/servers.sh

need_rust
if [[ -z ${SENDPROOF_BIN:-} ]]; then
  cargo build --locked --release --bin sendproof
  export SENDPROOF_BIN=${CARGO_TARGET_DIR:-target}/release/sendproof
fi
./dev test --test integration -- --ignored --nocapture fleet::campaign
