# shellcheck shell=bash
# Build the manual's site, check its links offline, and run the commands of the README and the tutorial
source scripts/servers.sh

while read -r page; do
  grep -qF "]($page)" docs/SUMMARY.md || die "docs/SUMMARY.md does not list $page"
done < <(find docs -name '*.md' ! -name SUMMARY.md -printf '%P\n')

./dev docs
compgen -G 'target/book/searchindex*.js' >/dev/null || die "the site has no search index"
need lychee lychee=0.23
check_links() { lychee --offline --include-fragments --no-progress "$@"; }
# The page for a missing address links from the root of whatever serves it.
check_links --exclude-path 'target/book/404\.html' 'target/book/**/*.html'
# The same pages are also read as Markdown, in the repository.
check_links ./*.md 'docs/**/*.md'

if [[ -z ${SENDPROOF_BIN:-} ]]; then
  need_rust
  cargo build --locked --bin sendproof
  SENDPROOF_BIN=${CARGO_TARGET_DIR:-target}/debug/sendproof
fi
scratch=$(mktemp -d)
at_exit rm -rf "$scratch"
ln -s "$(realpath "$SENDPROOF_BIN")" "$scratch/sendproof"
unset "${!SENDPROOF_@}"
need python3 python python3
need curl curl curl
PACKAGES=debian need prometheus prometheus prometheus

# The pages name their databases, so they get a PostgreSQL of their own. They use no broker, and one that is given is not started.
unset DATABASE_URL
export AMQP_URL=unused
POSTGRES_SETTINGS='# private' use_servers
PATH=$scratch:$PATH:$DEV_POSTGRES_BIN DEV_STATE=$STATE TMPDIR=$scratch python3 scripts/docs/run_page.py README.md docs/tutorial.md
