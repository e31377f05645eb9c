# shellcheck shell=bash
# Attach a whole release's files to a draft on GitHub, for a person to publish; it needs GH_TOKEN, GH_REPO and the tag
source scripts/packaging.sh

files=(
  {"$(platform_name x86_64)","$(platform_name aarch64)"}.{tar.gz,image.tar.gz,spdx.json}
  "sendproof-chart-$VERSION.tgz"
  "sendproof-$VERSION"{.tar.gz,-py3-none-any.whl,.tgz}
  "openclaw-sendproof-$VERSION.tgz"
)
awk -v heading="## $VERSION" '/^## / { is_ours = $0 == heading; next } is_ours' CHANGELOG.md >"$SCRATCH/notes.md"

cd "$DIST" || exit
sha256sum --check --quiet SHA256SUMS
for file in "${files[@]}"; do
  grep -qF "  $file" SHA256SUMS || die "the release lacks $file"
done

need gh gh gh
gh release create "v$VERSION" --draft --verify-tag --title "sendproof $VERSION" --notes-file "$SCRATCH/notes.md" \
  "${files[@]}" SHA256SUMS
