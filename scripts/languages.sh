# shellcheck shell=bash
# Installs the Python and Node packages of the clients' tests, the linters and the benchmark.
source scripts/tools.sh

install_python_packages() {
  [[ ! -f $1/.complete ]] || return 0
  say "installing tests/clients/requirements.txt from PyPI"
  python3 -m venv "$1" || die "Python 3.11 or later is needed, with venv (Debian's python3-venv)"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile -r tests/clients/requirements.txt >&2
  touch "$1/.complete"
}

# Puts their environment first on PATH.
need_python_packages() {
  local environment
  environment=$STATE/packages/clients-$(sha256sum <tests/clients/requirements.txt | cut -c-12)
  need python3 python python3-venv
  exclusively clients install_python_packages "$environment"
  PATH=$environment/bin:$PATH
}

install_node_packages() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
    npm --prefix "$1" ci --ignore-scripts --no-audit --no-fund >&2
}

# need_node_packages FOLDER
need_node_packages() {
  need npm nodejs npm
  exclusively "node-${1//\//-}" install_node_packages "$1"
}
