# shellcheck shell=bash
# Test against Postfix's smtp-sink, Synapse, nginx and the standardwebhooks library, on loopback
source scripts/tools.sh

PYPI_PACKAGES=(matrix-synapse==1.163.2 standardwebhooks==1.4.2)
PYPI=$STATE/packages/pypi
UNPACKED=$STATE/packages/unpacked

install_from_pypi() {
  [[ $(cat "$PYPI/.complete" 2>/dev/null) != "${PYPI_PACKAGES[*]}" ]] || return 0
  say "installing ${PYPI_PACKAGES[*]} from PyPI"
  python3 -m venv "$PYPI" || die "Python 3.10 or later is needed, with venv (Debian's python3-venv)"
  "$PYPI/bin/pip" install --quiet --disable-pip-version-check "${PYPI_PACKAGES[@]}" >&2
  echo "${PYPI_PACKAGES[*]}" >"$PYPI/.complete"
}

# unpack PACKAGE: with the libraries that the system lacks. Installing it would start a system service.
unpack() {
  local downloads=$UNPACKED/downloads/$1 libraries
  [[ ! -f $downloads/.complete ]] || return 0
  have apt-get || die "$1 comes from a Debian package, so this needs Debian or Ubuntu"
  say "unpacking Debian's $1"
  mkdir -p "$downloads"
  ((UID != 0)) || apt-get update -qq >&2
  mapfile -t libraries < <(apt-get install --simulate --no-install-recommends "$1" | awk '/^Inst lib/ { print $2 }')
  (cd "$downloads" && apt-get download -qq "$1" "${libraries[@]}" >&2)
  for package in "$downloads"/*.deb; do dpkg-deb --extract "$package" "$UNPACKED"; done
  touch "$downloads/.complete"
}

need python3 python python3-venv
exclusively interop install_from_pypi
exclusively interop unpack postfix
exclusively interop unpack nginx

PATH=$PYPI/bin:$UNPACKED/usr/sbin:$PATH
export DEV_UNPACKED_LIBRARIES=$UNPACKED/usr/lib/postfix:$UNPACKED/usr/lib/$HOSTTYPE-linux-gnu
./dev test --test integration -- --ignored "interop::${1:-}"
