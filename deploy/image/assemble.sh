#!/usr/bin/env bash
# assemble.sh BINARY FOLDER: lays out the image's whole file system, from the Debian system that built the binary.
set -euo pipefail
binary=$1 root=$2

install -D "$binary" "$root/usr/local/bin/sendproof"
ldd "$binary" | grep -o '/[^ ]*' | while read -r library; do
  install -D "$library" "$root$library"
done
install -D -m 644 {,"$root"}/etc/ssl/certs/ca-certificates.crt
install -d "$root/etc/sendproof"
echo 'sendproof:x:65532:65532::/:/sbin/nologin' >"$root/etc/passwd"
echo 'sendproof:x:65532:' >"$root/etc/group"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"

install -D -m 644 -t "$root/usr/share/doc/sendproof" LICENSE-*
# With these, a scanner can tell which Debian packages the image has files of.
install -m 644 {,"$root"}/etc/os-release
install -d "$root/var/lib/dpkg/status.d"
for package in libc6 libgcc-s1 ca-certificates; do
  install -D -m 644 {,"$root"}"/usr/share/doc/$package/copyright"
  dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/$package"
done
