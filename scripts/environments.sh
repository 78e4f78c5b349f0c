# Sourced by the scripts beside it. Installs environments outside the checkout, once each, keyed by what they hold.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
cache=${NODEREADY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/nodeready-aws}
[[ $cache == /* ]] || cache=$PWD/$cache

die() { echo "$*" >&2; exit 1; }
digest() { cksum | cut -d' ' -f1; }

find_python() {
    local name
    for name in ${PYTHON:+"$PYTHON"} python3 python3.13 python3.12 python3.11; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then echo "$name"; return; fi
        [ "$name" != "${PYTHON:-}" ] || die "PYTHON is $PYTHON, which is not Python 3.11 or newer."
    done
    die "No Python 3.11 or newer found: install one, or name it in PYTHON."
}

find_conda() {
    local name
    for name in micromamba mamba conda; do
        if command -v "$name" >/dev/null; then echo "$name"; return; fi
    done
    die "No conda client found: install micromamba, mamba or conda, which fetches $1."
}

# install_once PREFIX WHAT COMMAND...: the command's output is shown only if it fails.
# The kernel drops the lock of a killed holder, and the marker comes last, so an interrupted install starts afresh.
install_once() (
    prefix=$1 what=$2
    shift 2
    python=$(find_python) || exit
    mkdir -p "$cache"
    exec 9>"$prefix.lock"
    "$python" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)' || exit  # macOS has no flock(1).
    [ ! -e "$prefix/.installed" ] || exit 0
    echo "Installing $what into $prefix" >&2
    rm -rf "$prefix"
    if ! output=$("$@" 2>&1); then
        echo "$output" >&2
        die "Installing $what failed."
    fi
    touch "$prefix/.installed"
)

# conda_env FILE WHAT: prints the prefix that holds the packages of a conda environment file.
conda_env() {
    local conda prefix
    prefix=$cache/programs-$(digest <"$1")
    if [ ! -e "$prefix/.installed" ]; then
        conda=$(find_conda "$2") || exit
        install_once "$prefix" "$2" "$conda" env create --quiet --yes --prefix "$prefix" --file "$1" || exit
    fi
    echo "$prefix"
}

# exact_python VERSION: prints that minor version's interpreter, from PATH or else from conda-forge.
exact_python() {
    local conda prefix=$cache/interpreter-$1
    if "python$1" -c 'import venv' 2>/dev/null; then echo "python$1"; return; fi
    if [ ! -e "$prefix/.installed" ]; then
        conda=$(find_conda "Python $1") || exit
        install_once "$prefix" "Python $1" \
            "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "python=$1" || exit
    fi
    echo "$prefix/bin/python"
}

# Debian's Python has no pip outside a virtual environment, and making one takes longer than installing uv.
fill_uv() {
    local python=$1
    if ! "$python" -m pip --version; then
        "$python" -m venv "$2/bootstrap" || return
        python=$2/bootstrap/bin/python
    fi
    PIP_REQUIRE_VIRTUALENV=false PIP_USER=false \
        "$python" -m pip install --quiet --target "$2" --requirement "$root/scripts/uv.txt"
}

# run_uv ARGUMENT...: runs the pinned uv, whose cache lets the environments share their files.
run_uv() (
    python=$(find_python) || exit
    prefix=$cache/uv-$(digest <"$root/scripts/uv.txt")
    install_once "$prefix" uv fill_uv "$python" "$prefix" || exit
    # uv does not read pip's settings, where a mirror may be named.
    index=${PIP_INDEX_URL:-$("$python" -m pip config get global.index-url 2>/dev/null || true)}
    [ -z "$index" ] || export UV_INDEX_URL=${UV_INDEX_URL:-$index}
    UV_CACHE_DIR=$cache/uv-cache UV_PYTHON_DOWNLOADS=never exec "$prefix/bin/uv" --quiet "$@"
)

fill_venv() {
    "$1" -m venv --without-pip "$2" && run_uv pip install --python "$2/bin/python" --requirement "$3"
}

# python_env FILE [VERSION]: prints the virtual environment that holds the packages of a lock.
python_env() {
    local python prefix
    [ -f "$1" ] || die "There is no requirements file $1."
    prefix=$cache/python${2:-}-$(digest <"$1")
    if [ ! -e "$prefix/.installed" ]; then
        if [ -n "${2:-}" ]; then python=$(exact_python "$2") || exit; else python=$(find_python) || exit; fi
        install_once "$prefix" "Python packages" fill_venv "$python" "$prefix" "$1" || exit
    fi
    echo "$prefix"
}

fill_node() {
    mkdir -p "$1" && cp "$2"/package*.json "$1" && ln -s "$(command -v node)" "$1/node" &&
        npm clean-install --prefix "$1" --ignore-scripts --no-audit --no-fund
}

# node_env LOCK: prints the prefix that holds the packages of an npm lock, and node. node.yml lies beside the lock.
node_env() {
    local programs prefix
    prefix=$cache/node-$(digest <"$1")
    if [ ! -e "$prefix/.installed" ]; then
        if ! command -v npm >/dev/null; then
            programs=$(conda_env "$(dirname "$1")/node.yml" Node.js) || exit
            PATH=$programs/bin:$PATH
        fi
        install_once "$prefix" "npm packages" fill_node "$prefix" "$(dirname "$1")" || exit
    fi
    echo "$prefix"
}
