# Sourced by the other scripts: `prepare [EXTRAS]` leaves a working .venv, with a database, first on PATH.

cd "$(dirname "${BASH_SOURCE[0]}")/.."

prepare() {
  local target=".${1:+[$1]}" stamp
  [ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
  export PATH="$PWD/.venv/bin:$PATH"
  # Many images set this. Every process would then compile FiftyOne anew, which triples its start.
  unset PYTHONDONTWRITEBYTECODE
  stamp=".venv/installed-${1:-base}-$(cat pyproject.toml requirements.txt | cksum | cut -d' ' -f1)"
  if [ ! -e "$stamp" ]; then
    echo "Installing $target into .venv. The first time, this takes a few minutes."
    # Most of what is installed is never imported, and Python compiles the rest when it is.
    python -m pip install --no-compile -e "$target" >.venv/install.log 2>&1 || { tail -n 30 .venv/install.log; return 1; }
    touch "$stamp"
  fi
  python scripts/get_mongod.py
}
