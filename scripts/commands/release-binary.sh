# shellcheck shell=bash
# Pack SENDPROOF_BIN, or else a release build, for this machine's architecture
source scripts/packaging.sh

if [[ -z ${SENDPROOF_BIN:-} ]]; then
  need_rust
  cargo build --locked --release --bin sendproof
  SENDPROOF_BIN=${CARGO_TARGET_DIR:-target}/release/sendproof
fi

name=$(platform_name)
install -D "$SENDPROOF_BIN" "$SCRATCH/$name/sendproof"
install -m 644 -t "$SCRATCH/$name" README.md CHANGELOG.md LICENSE-*
expect_version "$SCRATCH/$name/sendproof"
tar --create --gzip --owner 0 --group 0 --numeric-owner --file "$DIST/$name.tar.gz" --directory "$SCRATCH" "$name"
say "wrote $DIST/$name.tar.gz"
