# shellcheck shell=bash
# Run the tests on PostgreSQL 15 with RabbitMQ 3.10, then behind PgBouncer; arguments go to `cargo test`
source scripts/tools.sh

failed=()
PACKAGES=debian need_postgres
PACKAGES=debian need_rabbitmq
[[ $DEV_POSTGRES_BIN == */15/bin && $(realpath "$DEV_RABBITMQ_BIN/rabbitmq-server") == *-3.10.* ]] ||
  die "this needs Debian 12, whose packages are PostgreSQL 15 and RabbitMQ 3.10"

say "PostgreSQL 15 and RabbitMQ 3.10"
for tests in test test-slow; do
  DEV_PACKAGES=debian DATABASE_URL='' AMQP_URL='' ./dev "$tests" --no-fail-fast "$@" ||
    failed+=("./dev $tests on the oldest servers")
done

say "behind PgBouncer"
for tests in test test-slow; do
  DEV_PGBOUNCER=1 ./dev "$tests" --no-fail-fast "$@" || failed+=("./dev $tests behind PgBouncer")
done

((${#failed[@]} == 0)) || die "tests failed:$(printf ' %s;' "${failed[@]}")"
