# shellcheck shell=bash
# Stop the servers that `up` started, keeping their data
source scripts/servers.sh

for name in postgres rabbitmq; do
  if [[ -f $KEPT/$name.port ]]; then
    "need_$name"
    exclusively servers server "$KEPT" "$name" stop
  fi
done
