# shellcheck shell=bash
# What the release-* commands share.
source scripts/tools.sh

VERSION=$(crate_version)
# They add their files to this folder.
DIST=$(realpath -m "${DEV_DIST:-target/dist}")
SCRATCH=$(mktemp -d)
at_exit rm -rf "$SCRATCH"
mkdir -p "$DIST"

# platform_name [ARCHITECTURE]: how the names of one architecture's files start. By default it is this machine's.
platform_name() { echo "sendproof-$VERSION-linux-${1:-$HOSTTYPE}"; }

# expect_version COMMAND...: the command runs a sendproof, which must be of this version.
expect_version() {
  local found
  found=$("$@" --version)
  [[ $found == "sendproof $VERSION" ]] || die "expected sendproof $VERSION, and found $found"
}

# Lays out the image's files in $SCRATCH/build/rootfs, around the very binary that is released.
assemble_image() {
  local name
  name=$(platform_name)
  [[ -f $DIST/$name.tar.gz ]] || die "there is no $name.tar.gz; run ./dev release-binary first"
  tar --extract --file "$DIST/$name.tar.gz" --directory "$SCRATCH"
  deploy/image/assemble.sh "$SCRATCH/$name/sendproof" "$SCRATCH/build/rootfs"
}
