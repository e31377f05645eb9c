# shellcheck shell=bash
# Check formatting, and lint the Rust, its dependencies, the shell scripts, the Python and the JavaScript
source scripts/languages.sh

need_rust
need shellcheck shellcheck shellcheck
shellcheck --external-sources dev .ci/run .ci/slow scripts/*.sh scripts/commands/*.sh deploy/image/*.sh
need actionlint actionlint
actionlint
cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
need cargo-deny cargo-deny
cargo-deny --locked check bans licenses sources

need_python_packages
ruff format --no-cache --check --exclude '*.md'
ruff check --no-cache
mypy --strict --cache-dir target/mypy clients/python/src/sendproof examples/shop/shop.py examples/receiver.py \
  examples/tutorial scripts/docs
for package in benches/peer tests/browser; do
  need_node_packages "$package"
  npm --prefix "$package" run --silent lint
done
