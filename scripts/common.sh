# shellcheck shell=bash
# What the scripts share. Source it; it leaves the working folder alone.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export STOKER_PEERS=${STOKER_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/stoker/peers}
export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$root} CCACHE_NOHASHDIR=1

say() { printf '\n== %(%T)T %s\n' -1 "$*" >&2; }

# install_packages SECTION...: installs those of packages.txt that are missing.
install_packages() {
  local section package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed: see docs/install.md for the packages." >&2
    return
  fi
  for section in "$@"; do
    while read -r package; do
      [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done < <(awk -v want="[$section]" '/^\[/ { on = $0 == want; next } on && /^[a-z]/ { print $1 }' "$root/scripts/packages.txt")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || { echo "error: run as root: apt-get install ${missing[*]}" >&2; exit 2; }
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack_peer NAME PACKAGE...: for packages that would start services if they were installed.
unpack_peer() (
  local name=$1 programs=("${@:2}") libraries package
  if [[ -d $STOKER_PEERS/$name ]] || ! command -v apt-get >/dev/null; then return; fi
  say "Unpacking $name in $STOKER_PEERS/$name"
  ((EUID != 0)) || apt-get update -qq
  mapfile -t libraries < <(apt-get install --simulate --no-install-recommends "${programs[@]}" |
    awk '$1 == "Inst" && $2 ~ /^(lib|python3-)/ { print $2 }')
  unpacking=$(mktemp -d "$STOKER_PEERS/unpacking.XXXXXX")
  trap 'rm -rf "$unpacking"' EXIT
  cd "$unpacking"
  apt-get download -qq -o APT::Sandbox::User=root "${programs[@]}" "${libraries[@]}"
  for package in *.deb; do dpkg-deb --extract "$package" "$name"; done
  ln -s usr/bin "$name/bin"
  mv "$name" "$STOKER_PEERS/$name"
)

# Python's, conda-forge's and Debian's programs that the tests use as peers, kept outside the checkout.
install_peers() (
  local apart venv=$STOKER_PEERS/venv wanted=$root/tests/e2e/requirements.txt
  # The linters and the tests may ask at the same time.
  mkdir -p "$STOKER_PEERS"
  exec 9>"$STOKER_PEERS/lock"
  flock 9
  if ! cmp -s "$wanted" "$venv/requirements.txt"; then
    say "Installing the Python peers in $venv"
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$wanted"
    cp "$wanted" "$venv/requirements.txt"
  fi
  if [[ ! -x $STOKER_PEERS/minio/bin/minio ]] && command -v micromamba >/dev/null; then
    say "Installing MinIO in $STOKER_PEERS/minio"
    micromamba create --yes --quiet --prefix "$STOKER_PEERS/minio" --channel conda-forge minio-server
  fi
  unpack_peer ceph ceph-base ceph-common ceph-mon ceph-osd radosgw
  # Some releases have promtool in a package of its own.
  mapfile -t apart < <(apt-cache pkgnames promtool 2>/dev/null)
  unpack_peer prometheus prometheus prometheus-node-exporter "${apart[@]}"
)

# A compiler takes up to 2 GiB.
build_jobs() { awk -v cores="$(nproc)" '/^MemAvailable/ { n = int($2 / 2000000); print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo; }

# build_sanitized asan|tsan: the unit tests that run under that sanitizer.
build_sanitized() {
  install_packages checks
  say "Building for $1"
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build --preset "$1" --parallel "$(build_jobs)"
}
