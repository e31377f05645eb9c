#!/usr/bin/env bash
# Controls one private server on loopback. ./dev uses it, and so do tests that crash or reconfigure one.
#
#   server.sh postgres FOLDER PORT start|stop|crash
#   server.sh rabbitmq FOLDER PORT start|stop|crash|ctl ARGUMENTS...   (also takes PORT+1 and PORT+2)
#
# The data is in FOLDER/data. FOLDER/extra.conf, if there is one, adds to the server's settings.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

SERVER=$1 FOLDER=$2 PORT=$3 ACTION=$4
export LC_ALL=C.UTF-8
[[ -z ${DEV_UNPACKED_LIBRARIES:-} ]] || export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$DEV_UNPACKED_LIBRARIES
mkdir -p "$FOLDER"
cd "$FOLDER" || exit

# PostgreSQL refuses to run as root, and RabbitMQ has no need to.
unprivileged() {
  if ((UID == 0)); then
    setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups env HOME="$FOLDER" "$@"
  else
    HOME=$FOLDER "$@"
  fi
}

hand_over_folder() {
  touch extra.conf
  ((UID != 0)) || chown -R nobody .
  unprivileged test -w "$FOLDER" || die "the user nobody cannot reach $FOLDER; set TMPDIR to a folder that it can"
}

failed_to_start() {
  tail -n 20 log >&2
  die "$SERVER did not start on port $PORT"
}

pg_ctl() { unprivileged "$DEV_POSTGRES_BIN/pg_ctl" --pgdata data --silent --wait --timeout 120 "$@"; }
postgres_running() { [[ -f data/postmaster.pid ]] && pg_ctl status >/dev/null; }
postgres_stop() { ! postgres_running || pg_ctl stop --mode fast; }
postgres_crash() { ! postgres_running || pg_ctl stop --mode immediate; }

postgres_start() {
  ! postgres_running || return 0
  hand_over_folder
  if [[ ! -d data ]]; then
    unprivileged "$DEV_POSTGRES_BIN/initdb" --pgdata data --username postgres --auth trust --encoding UTF8 \
      --no-sync >/dev/null
    cat >>data/postgresql.conf <<'END'
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_connections = 300
fsync = on
include '../extra.conf'
END
  fi
  pg_ctl start --log log --options "-p $PORT" </dev/null || failed_to_start
}

rabbitmq() {
  unprivileged env PATH="$DEV_ERLANG_BIN:$PATH" \
    RABBITMQ_NODENAME="sendproof@localhost" RABBITMQ_DIST_PORT=$((PORT + 1)) \
    ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$((PORT + 2)) \
    RABBITMQ_CONF_ENV_FILE=/dev/null RABBITMQ_CONFIG_FILE="$FOLDER/rabbitmq.conf" \
    RABBITMQ_ENABLED_PLUGINS_FILE="$FOLDER/plugins" RUNNING_UNDER_SYSTEMD=true \
    RABBITMQ_MNESIA_BASE="$FOLDER/data" RABBITMQ_LOG_BASE="$FOLDER" RABBITMQ_LOGS=- \
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="$ERLANG_FLAGS" "$@"
}
# Erlang's schedulers spin while idle unless told not to, and take the processor from what is being tested.
ERLANG_FLAGS='+sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}'

# The folder in the environment tells our process from a stranger that was given a stale file's id.
rabbitmq_running() { [[ -s pid ]] && unprivileged grep -qsF "=$FOLDER/plugins" "/proc/$(<pid)/environ"; }
rabbitmq_gone() { ! rabbitmq_running && ! listening "$PORT"; }
rabbitmq_ctl() { rabbitmq "$DEV_RABBITMQ_BIN/rabbitmqctl" --quiet "$@"; }
rabbitmq_stop() { rabbitmq_end TERM; }
rabbitmq_crash() { rabbitmq_end KILL; }
rabbitmq_settled() { grep -qE 'Server startup complete|BOOT FAILED' log; }

rabbitmq_start() {
  ! rabbitmq_running || return 0
  touch extra.conf
  echo "listeners.tcp.default = 127.0.0.1:$PORT" | cat - extra.conf >rabbitmq.conf
  echo '[].' >plugins
  hand_over_folder
  # RabbitMQ's own pid file comes late and goes early. With RUNNING_UNDER_SYSTEMD, the server keeps this shell's id.
  rabbitmq setsid --fork sh -c "echo \$\$ >pid && exec \"\$0\"" "$DEV_RABBITMQ_BIN/rabbitmq-server" </dev/null >log 2>&1
  { wait_for 180 rabbitmq_settled && listening "$PORT"; } || failed_to_start
}

rabbitmq_end() {
  if rabbitmq_running; then
    kill -s "$1" "$(<pid)"
    wait_for 60 rabbitmq_gone || die "rabbitmq (process $(<pid)) did not stop"
  fi
  # Erlang's name server outlives the node that started it.
  ! listening $((PORT + 2)) || wait_for 10 rabbitmq "$DEV_ERLANG_BIN/epmd" -kill >/dev/null
}

"${SERVER}_$ACTION" "${@:5}"
