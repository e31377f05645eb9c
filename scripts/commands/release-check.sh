# shellcheck shell=bash
# Check that every package and the changelog have the crate's version; given a tag, also that it can be released
source scripts/tools.sh

need jq jq jq
version=$(crate_version)

# expect FILE FOUND
expect() { [[ $2 == "$version" ]] || die "$1 has the version '$2', and Cargo.toml has $version"; }

expect charts/sendproof/Chart.yaml "$(sed -n 's/^version: //p' charts/sendproof/Chart.yaml)"
expect charts/sendproof/Chart.yaml "$(sed -n 's/^appVersion: //p' charts/sendproof/Chart.yaml)"
expect clients/python/pyproject.toml "$(sed -n 's/^version = "\(.*\)"/\1/p' clients/python/pyproject.toml)"
for file in clients/{node,openclaw}/package.json; do
  expect "$file" "$(jq -r .version "$file")"
done
expect CHANGELOG.md "$(sed -n '/^## /{s///p;q}' CHANGELOG.md)"

if [[ -n ${1:-} ]]; then
  [[ $1 == "v$version" ]] || die "the tag is $1, and must be v$version"
  [[ -f tests/releases/$version.sql ]] || die "there is no dump of $version; run ./dev dump-release, and commit it"
fi
say "every package is at $version"
