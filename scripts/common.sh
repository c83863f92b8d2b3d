# Shared by the scripts and CI. Sourcing it moves to the root of the repository.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS" >&2; }
fail() { echo "Failed: $*" >&2 && exit 1; }

# Prints the packages in the named sections of scripts/packages.txt.
packages_in() {
  awk -v wanted=" $* " '
    /^\[/ { chosen = index(wanted, " " substr($1, 2, length($1) - 2) " "); next }
    chosen && /^[a-z0-9]/ { print $1 }' scripts/packages.txt | sort -u
}

# is_offered PACKAGE: whether this system's apt could install it.
is_offered() { [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]; }

# Installs what is missing from the named sections. Where it cannot, it prints the line that would
# and goes on, since the libraries may be somewhere else, such as on CMAKE_PREFIX_PATH.
install_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package missing=() as_root=()
  for package in $(packages_in "$@"); do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  step "Installing ${missing[*]}"
  if ((EUID != 0)); then
    # sudo may ask for a password only where somebody can answer.
    if [[ -t 0 && -z ${CMAKE_PREFIX_PATH:-} ]]; then as_root=(sudo); else as_root=(sudo -n); fi
  fi
  # apt installs nothing if it does not know one of the names, so those are left out.
  local known=() unknown=()
  if "${as_root[@]}" apt-get update -qq; then
    for package in "${missing[@]}"; do
      if is_offered "$package"; then known+=("$package"); else unknown+=("$package"); fi
    done
    ((${#unknown[@]} == 0)) || echo "Going on without ${unknown[*]}, which this system lacks." >&2
    missing=("${known[@]}")
    if "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null; then return 0; fi
  fi
  printf 'Going on without them. To install them:\n  sudo apt-get install %s\n' "${missing[*]}" >&2
}

# install_python_tools FILE: makes .venv if there is none, and installs the requirements in FILE.
install_python_tools() {
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  .venv/bin/pip install --quiet --disable-pip-version-check --requirement "$1"
}

# Build folders that are made from now on share their objects, as do pip's.
use_ccache() {
  install_packages cache
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD
  export CXX=${CXX:-c++}          # pip would name the same compiler g++, which ccache tells apart.
  export CCACHE_SLOPPINESS=locale # Python may set one for the compilers that it starts.
}

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# configure_in FOLDER [CMAKE OPTION...]
configure_in() {
  local folder=$1
  shift
  step "Building in $folder"
  if [[ ! -f $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then set -- -G Ninja "$@"; fi
  cmake -S . -B "$folder" --log-level=WARNING "$@" >&2
}

# build_in FOLDER [CMAKE OPTION...]
build_in() {
  configure_in "$@"
  cmake --build "$1" >&2
}

# test_in FOLDER [CTEST OPTION...]: the C++ tests and the command's tests of one build.
test_in() {
  local folder=$1
  shift
  step "C++ tests in $folder"
  ctest --test-dir "$folder" --output-on-failure --no-tests=error --parallel 2 --timeout 1800 "$@"
  step "Command tests in $folder"
  NEARKIN=$PWD/$folder/nearkin .venv/bin/python -m pytest -q tests/cli
}
