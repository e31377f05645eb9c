# shellcheck shell=bash
# Drive the console in headless Chromium; a folder as the argument receives screenshots of every page
source scripts/languages.sh

have chromium || exclusively install debian_install chromium
have chromedriver || exclusively install debian_install chromium-driver
need_node_packages tests/browser
if (($# > 0)); then
  mkdir -p "$1"
  DEV_SCREENSHOTS=$(realpath "$1")
  export DEV_SCREENSHOTS
fi
# A browser keeps a core busy, so fewer run at a time than other tests do.
RUST_TEST_THREADS=${RUST_TEST_THREADS:-4} ./dev test --test integration -- --ignored console::
