# shellcheck shell=bash
# Install the last commit from its package and from git, and run the demo on each binary
source scripts/servers.sh

need_rust
checkout=$PWD
scratch=$(mktemp -d)
at_exit rm -rf "$scratch"
# All three builds share their dependencies.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}

git clone --quiet "$checkout" "$scratch/clone"
(cd "$scratch/clone" && cargo package --locked --no-verify --target-dir "$scratch/packaged")
tar -xzf "$scratch"/packaged/package/sendproof-*.crate -C "$scratch"
(
  cd "$scratch"
  cargo install --debug --locked --root from-package --path sendproof-*/
  cargo install --debug --locked --root from-git --git "file://$scratch/clone" sendproof
)
# A binary that still needed its sources would now fail.
rm -rf "$scratch/clone" "$scratch"/sendproof-*/

use_servers
for source in package git; do
  cargo run --locked --quiet --example demo -- "$scratch/from-$source/bin/sendproof"
  say "the binary installed from $source migrated a database and delivered"
done
