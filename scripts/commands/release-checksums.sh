# shellcheck shell=bash
# Write SHA256SUMS for the files that the other release-* commands made
source scripts/packaging.sh

cd "$DIST" || exit
compgen -G "*-${VERSION}[-.]*" >/dev/null || die "$DIST has no files of $VERSION"
sha256sum -- *-"$VERSION"[-.]* >SHA256SUMS
say "wrote $DIST/SHA256SUMS"
