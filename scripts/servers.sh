# shellcheck shell=bash
# Finds or starts the PostgreSQL and RabbitMQ that commands work with.
source scripts/tools.sh

# The servers of `./dev up`. Each version has its own, since data does not move between versions.
KEPT=$STATE/servers/$PACKAGES${DEV_POSTGRES_VERSION:+-pg$DEV_POSTGRES_VERSION}${DEV_RABBITMQ_VERSION:+-mq$DEV_RABBITMQ_VERSION}

declare -A URL_VARIABLE=([postgres]=DATABASE_URL [rabbitmq]=AMQP_URL)
declare -A URL_FORMAT=([postgres]=postgres://postgres@127.0.0.1:%s/postgres [rabbitmq]=amqp://guest:guest@127.0.0.1:%s)
declare -A USUAL_PORT=([postgres]=23432 [rabbitmq]=23672)

# server HOME SERVER ACTION
server() { scripts/server.sh "$2" "$1/$2" "$(<"$1/$2.port")" "$3"; }
is_up() { [[ -f $1/$2.port ]] && "need_$2" && server "$1" "$2" running; }
is_given() { [[ -n ${!URL_VARIABLE[$1]:-} ]]; }
export_url() { export "${URL_VARIABLE[$2]}=${URL_FORMAT[$2]/\%s/$(<"$1/$2.port")}"; }

# start_server HOME SERVER PORT: on the first three free ports in a row from there on.
start_server() {
  local port=$3
  ! is_up "$1" "$2" || return 0
  "need_$2"
  while listening "$port" || listening $((port + 1)) || listening $((port + 2)); do ((port += 3)); done
  mkdir -p "$1"
  echo "$port" >"$1/$2.port"
  say "starting $2 on 127.0.0.1:$port"
  server "$1" "$2" start
}

keep_servers() {
  local name
  for name in postgres rabbitmq; do
    if is_given "$name"; then
      say "${URL_VARIABLE[$name]} is set, so $name is not started"
    else
      exclusively servers start_server "$KEPT" "$name" "${USUAL_PORT[$name]}"
    fi
  done
}

# Sets DATABASE_URL and AMQP_URL: as given, else to the kept servers, else to ones that end with this script.
# POSTGRES_SETTINGS, if set, are lines for postgresql.conf, and the kept servers are then passed over.
# DEV_SERVERS is the folder of those that it starts.
use_servers() {
  local name home
  home=$(mktemp -d "$STATE/run.XXXXXX")
  chmod 755 "$home"
  export DEV_SERVERS=$home
  at_exit rm -rf "$home"
  mkdir "$home/postgres"
  echo "${POSTGRES_SETTINGS:-}" >"$home/postgres/extra.conf"
  for name in postgres rabbitmq; do
    if is_given "$name"; then
      continue
    elif [[ -z ${POSTGRES_SETTINGS:-} ]] && is_up "$KEPT" "$name"; then
      export_url "$KEPT" "$name"
    else
      "need_$name"
      at_exit server "$home" "$name" crash
      exclusively servers start_server "$home" "$name" $((26000 + RANDOM % 1000))
      export_url "$home" "$name"
    fi
  done
}
