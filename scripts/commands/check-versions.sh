# shellcheck shell=bash
# Run the tests on PostgreSQL 15 with RabbitMQ 3.10, then behind PgBouncer; arguments go to `cargo test`
source scripts/tools.sh

failed=()
PACKAGES=debian need_postgres
PACKAGES=debian need_rabbitmq
[[ $DEV_POSTGRES_BIN == */15/bin && $(realpath "$DEV_RABBITMQ_BIN/rabbitmq-server") == *-3.10.* ]] ||
  die "this needs Debian 12, whose packages are PostgreSQL 15 and RabbitMQ 3.10"

say "PostgreSQL 15 and RabbitMQ 3.10"
DEV_PACKAGES=debian DATABASE_URL='' AMQP_URL='' ./dev test --no-fail-fast "$@" || failed+=("on the oldest servers")

say "behind PgBouncer"
DEV_PGBOUNCER=1 ./dev test --no-fail-fast "$@" || failed+=("behind PgBouncer")

((${#failed[@]} == 0)) || die "tests failed:$(printf ' %s;' "${failed[@]}")"
