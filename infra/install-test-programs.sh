#!/usr/bin/env bash
# Installs the system programs that the tests need, where this machine allows it.
# With --can-install it only answers, by its exit status, whether it does.
set -uo pipefail

PATH=$PATH:/usr/sbin

# program, apt package, Homebrew formula (- if its version is another), the tests that need it
PROGRAMS=(
  "chromium chromium chromium the browser tests"
  "dovecot dovecot-imapd - the tests of IMAP"
  "firefox-esr firefox-esr - the tests in Firefox"
  "npm npm node the tests of the views"
  "pg_ctlcluster postgresql postgresql the tests on PostgreSQL"
  "pdfsig poppler-utils poppler the tests that check PDFs with Poppler"
  "redis-server redis-server redis the tests of the Redis broker"
)

if command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
  installer=apt as_root=env
elif command -v apt-get >/dev/null && sudo -n true 2>/dev/null; then
  installer=apt as_root="sudo -n env"
elif command -v brew >/dev/null; then
  installer=brew
else
  installer=none
fi

if [ "${1:-}" = --can-install ]; then
  [ "$installer" != none ]
  exit
fi

for entry in "${PROGRAMS[@]}"; do
  read -r program package formula tests <<<"$entry"
  command -v "$program" >/dev/null && continue
  case $installer in
    apt)
      echo "Installing $package with apt." >&2
      $as_root apt-get update -qq
      $as_root DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$package"
      # The tests start their own Dovecot. The system's would listen on the network.
      if [ "$program" = dovecot ] && [ -d /run/systemd/system ]; then
        $as_root systemctl disable --now dovecot.service
      fi
      ;;
    brew) [ "$formula" = - ] || brew install "$formula" ;;
  esac
  command -v "$program" >/dev/null ||
    echo "$program is missing and could not be installed, so $tests are skipped." >&2
done

if [ "$installer" = apt ] && ! dpkg -s fonts-noto-core fonts-noto-cjk >/dev/null 2>&1; then
  echo "Installing the Noto fonts with apt, for the tests of PDF text in other scripts." >&2
  $as_root apt-get update -qq
  $as_root DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    fonts-noto-core fonts-noto-cjk || echo "They could not be installed, so those are skipped." >&2
fi
