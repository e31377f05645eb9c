# shellcheck shell=bash
# Write a bill of materials, in SPDX: the binary's crates, and the image's Debian packages (on Debian)
source scripts/packaging.sh

need_rust
need syft syft
need jq jq jq
assemble_image
root=$SCRATCH/build/rootfs

# Cargo.lock also has the crates of the tests and of other platforms. Syft reads a copy without them.
cargo tree --locked --edges normal --prefix none --format '{p}' | awk '{ print $1, substr($2, 2) }' |
  sort -u >"$SCRATCH/crates"
awk -F '"' 'NR == FNR { used[$0]; next } !/^\[\[package/ || ($2 " " $4) in used { print $0 "\n" }' \
  "$SCRATCH/crates" RS= Cargo.lock >"$root/Cargo.lock"

SYFT_CHECK_FOR_APP_UPDATE=false syft scan "dir:$root" --quiet --source-name sendproof --source-version "$VERSION" \
  --output "spdx-json=$SCRATCH/bill.json"
jq -r '.packages[] | "\(.name) \(.versionInfo)"' "$SCRATCH/bill.json" | sort -u >"$SCRATCH/listed"
missing=$(comm -23 "$SCRATCH/crates" "$SCRATCH/listed")
[[ -z $missing ]] || die "the bill of materials lacks these crates: $missing"
grep -q '^libc6 ' "$SCRATCH/listed" || die "the bill of materials lacks the image's C library"

file=$DIST/$(platform_name).spdx.json
install -m 644 "$SCRATCH/bill.json" "$file"
say "wrote $file"
