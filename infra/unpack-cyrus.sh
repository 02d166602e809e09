#!/usr/bin/env bash
# Unpacks Debian 12's Cyrus into a folder. It is not installed, as it conflicts with Dovecot.
set -euo pipefail

mkdir -p "$1"
cd "$1"
[ -O . ] || { echo "$1 belongs to another user." >&2; exit 1; }
[ -x usr/lib/cyrus/bin/master ] && exit
apt-get download -qq cyrus-common cyrus-imapd libical3 libjansson4 libpcre3 libwrap0 libxapian30 libzephyr4
for package in *.deb; do
  dpkg -x "$package" .
  rm "$package"
done
