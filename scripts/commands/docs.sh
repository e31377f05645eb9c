# shellcheck shell=bash
# Build the manual as a site with search, in target/book; with --serve, serve it on loopback until Ctrl-C
source scripts/tools.sh

need python3 python python3
need mdbook mdbook=0.5
[[ $(mdbook --version) == *v0.5.* ]] || die "the site needs mdbook 0.5, and PATH has $(mdbook --version)"
case ${1:-} in
  '') mdbook build ;;
  --serve) mdbook serve --hostname 127.0.0.1 "${@:2}" ;;
  *) die "usage: ./dev docs [--serve]" ;;
esac
