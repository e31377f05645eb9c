# shellcheck shell=bash
# Start a private PostgreSQL and RabbitMQ on loopback, and keep them running
source scripts/servers.sh

keep_servers
say "ready; for their URLs: eval \"\$(./dev env)\""
