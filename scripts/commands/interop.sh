# shellcheck shell=bash
# Test against Postfix's smtp-sink, Synapse, nginx and the standardwebhooks library, on loopback
source scripts/tools.sh

UNPACKED=$STATE/packages/unpacked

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

need_pypi pypi matrix-synapse==1.163.2 standardwebhooks==1.4.2
exclusively interop unpack postfix
exclusively interop unpack nginx

PATH=$UNPACKED/usr/sbin:$PATH
export DEV_UNPACKED_LIBRARIES=$UNPACKED/usr/lib/postfix:$UNPACKED/usr/lib/$HOSTTYPE-linux-gnu
./dev test --test integration -- --ignored "interop::${1:-}"
