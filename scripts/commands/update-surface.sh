# shellcheck shell=bash
# Rewrite tests/surface, the snapshot of the public surface, and show what changed
source scripts/common.sh

UPDATE_SURFACE=1 ./dev test --test integration surface::
git --no-pager diff -- tests/surface
