# shellcheck shell=bash
# Test against Postfix's smtp-sink, Synapse, nginx and the standardwebhooks library, on loopback
source scripts/tools.sh

need_pypi pypi matrix-synapse==1.163.2 standardwebhooks==1.4.2
exclusively install debian_unpack postfix
exclusively install debian_unpack nginx

PATH=$UNPACKED/usr/sbin:$PATH
./dev test --test integration -- --ignored "interop::${1:-}"
