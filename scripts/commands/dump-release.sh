# shellcheck shell=bash
# Write tests/releases/VERSION.sql, a database with intents in every state that later releases must open
source scripts/servers.sh

use_servers
# The history names each process's host, so they run under a made-up name.
DEV_STATE=$STATE unshare --map-root-user --uts sh -c 'hostname release-host &&
  exec ./dev test --test integration -- --ignored --exact releases::dump_this_release'
