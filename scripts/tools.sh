# shellcheck shell=bash
# Installs programs on demand, from conda-forge or from Debian.
source scripts/common.sh

# Outside the checkout, so that checkouts share it and the servers' unprivileged user can reach it.
STATE=${DEV_STATE:-${TMPDIR:-/tmp}/sendproof-dev-$UID}
umask 022
mkdir -p "$STATE"
[[ -O $STATE && ! -L $STATE ]] || die "$STATE is not a folder of your own; set DEV_STATE to one"

CONDA=$(command -v micromamba || command -v mamba || command -v conda || true)
PACKAGES=${DEV_PACKAGES:-$([[ -n $CONDA ]] && echo conda || echo debian)}
[[ $PACKAGES == conda || $PACKAGES == debian ]] || die "DEV_PACKAGES must be conda or debian, not $PACKAGES"

# exclusively NAME COMMAND...: one at a time across checkouts. Servers must not inherit the lock.
exclusively() {
  {
    flock 9
    "${@:2}" 9>&-
  } 9>"$STATE/$1.lock"
}

# conda_prefix SPEC: where that package is installed. Each has its own, so versions never conflict.
conda_prefix() { echo "$STATE/packages/${1//=/-}"; }

conda_install() {
  local prefix
  prefix=$(conda_prefix "$1")
  [[ ! -f $prefix/.complete ]] || return 0
  [[ -n $CONDA ]] || die "$1 comes from conda-forge: put micromamba, mamba or conda on PATH"
  say "installing $1 from conda-forge"
  rm -rf "$prefix"
  "$CONDA" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$1" >&2
  touch "$prefix/.complete"
}

debian_install() {
  local sudo=()
  have apt-get || die "$1 is missing: install it, or put micromamba on PATH and this script will"
  if ((UID != 0)); then
    sudo=(sudo -n)
    sudo -n true 2>/dev/null || die "$1 is missing: run 'sudo apt-get install $1', or put micromamba on PATH"
  fi
  say "installing $1 with apt"
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$1" >&2
}

UNPACKED=$STATE/packages/unpacked
export DEV_UNPACKED_LIBRARIES=$UNPACKED/usr/lib/postfix:$UNPACKED/usr/lib/$HOSTTYPE-linux-gnu

# debian_unpack PACKAGE: with the libraries and runtimes that the system lacks. Installing it would start a service.
debian_unpack() {
  local downloads=$UNPACKED/downloads/$1 parts package
  [[ ! -f $downloads/.complete ]] || return 0
  have apt-get || die "$1 comes from a Debian package, so this needs Debian or Ubuntu"
  say "unpacking Debian's $1"
  mkdir -p "$downloads"
  ((UID != 0)) || apt-get update -qq >&2
  mapfile -t parts < <(apt-get install --simulate --no-install-recommends "$1" |
    awk '/^Inst (lib|erlang-|postgresql-(client-)?[0-9])/ { print $2 }')
  (cd "$downloads" && apt-get download -qq "$1" "${parts[@]}" >&2)
  for package in "$downloads"/*.deb; do dpkg-deb --extract "$package" "$UNPACKED"; done
  # Erlang's launchers have their own place written into them.
  find "$UNPACKED" -type f -path '*/erlang/*bin/erl' -exec sed -i "s|ROOTDIR=/usr/lib|ROOTDIR=$UNPACKED/usr/lib|" {} +
  touch "$downloads/.complete"
}

# need PROGRAM CONDA_PACKAGE [DEBIAN_PACKAGE]: puts the program on PATH.
need() {
  if have "$1"; then
    return
  elif [[ $PACKAGES == debian && -n ${3:-} ]]; then
    exclusively install debian_install "$3"
  else
    exclusively install conda_install "$2"
    PATH=$PATH:$(conda_prefix "$2")/bin
  fi
  have "$1" || die "$2 was installed, but has no program named $1"
}

pypi_install() {
  [[ $(cat "$1/.complete" 2>/dev/null) != "${*:2}" ]] || return 0
  say "installing ${*:2} from PyPI"
  python3 -m venv "$1" || die "Python 3.10 or later is needed, with venv (Debian's python3-venv)"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}" >&2
  echo "${*:2}" >"$1/.complete"
}

# need_pypi NAME PACKAGE...: puts an environment with those packages first on PATH.
need_pypi() {
  need python3 python python3-venv
  exclusively "$1" pypi_install "$STATE/packages/$1" "${@:2}"
  PATH=$STATE/packages/$1/bin:$PATH
}

need_rust() {
  have cargo || die "cargo is missing: install Rust with rustup"
  have cc || exclusively install debian_install build-essential
}

need_pgbouncer() {
  ! have pgbouncer || return 0
  exclusively install debian_unpack pgbouncer
  PATH=$PATH:$UNPACKED/usr/sbin
}

# These two export where the programs are, for scripts/server.sh.
need_postgres() {
  if [[ $PACKAGES == conda ]]; then
    local spec=postgresql=${DEV_POSTGRES_VERSION:-18}
    exclusively install conda_install "$spec"
    DEV_POSTGRES_BIN=$(conda_prefix "$spec")/bin
  else
    local root=
    if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
      exclusively install debian_unpack postgresql
      root=$UNPACKED
    fi
    DEV_POSTGRES_BIN=$(dirname "$(printf '%s\n' "$root"/usr/lib/postgresql/*/bin/initdb | sort -V | tail -1)")
  fi
  export DEV_POSTGRES_BIN
}

need_rabbitmq() {
  if [[ $PACKAGES == conda ]]; then
    local spec=rabbitmq-server=${DEV_RABBITMQ_VERSION:-4.2}
    exclusively install conda_install "$spec"
    DEV_RABBITMQ_BIN=$(conda_prefix "$spec")/lib/rabbitmq/sbin DEV_ERLANG_BIN=$(conda_prefix "$spec")/bin
  else
    DEV_RABBITMQ_BIN=/usr/lib/rabbitmq/bin DEV_ERLANG_BIN=/usr/bin
    if [[ ! -x $DEV_RABBITMQ_BIN/rabbitmq-server ]]; then
      exclusively install debian_unpack rabbitmq-server
      DEV_RABBITMQ_BIN=$UNPACKED$DEV_RABBITMQ_BIN
      [[ -x /usr/bin/erl ]] || DEV_ERLANG_BIN=$UNPACKED/usr/bin
    fi
  fi
  export DEV_RABBITMQ_BIN DEV_ERLANG_BIN
}
