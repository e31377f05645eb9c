# shellcheck shell=bash
# Print the variables that lead to those servers: eval "$(./dev env)"
source scripts/servers.sh

for name in postgres rabbitmq; do
  if ! is_given "$name"; then
    is_up "$KEPT" "$name" || die "$name is not running: start it with ./dev up"
    export_url "$KEPT" "$name"
  else
    say "${URL_VARIABLE[$name]} was set already, and stays as it is; unset it to get the server of ./dev up"
  fi
done
# With the last three, plain `cargo test` works too.
for variable in DATABASE_URL AMQP_URL DEV_POSTGRES_BIN DEV_RABBITMQ_BIN DEV_ERLANG_BIN; do
  [[ -z ${!variable:-} ]] || printf 'export %s=%q\n' "$variable" "${!variable}"
done
echo "export SENDPROOF_AMQP_URL=\$AMQP_URL"
