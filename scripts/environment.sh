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
  # Asking FiftyOne takes seconds, so it is not asked once its database is in place.
  local mongod=(.venv/lib/python*/site-packages/fiftyone/db/bin/mongod)
  [ -x "${mongod[0]}" ] || python scripts/get_mongod.py
}

# ESLint needs one of these versions, and they load the panel's modules with no package.json beside them.
has_node() {
  command -v node >/dev/null && command -v npm >/dev/null && node -e '
    const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit(major >= 24 || (major === 22 && minor >= 13) || (major === 20 && minor >= 19) ? 0 : 1);'
}

# After `prepare`: leaves Node.js on PATH. Only the panel's linter and unit tests need it.
prepare_node() {
  has_node && return
  export PATH="$PWD/.venv/node/bin:$PATH"
  hash -r
  has_node && return
  echo "Installing Node.js from conda-forge into .venv/node."
  python scripts/conda_forge.py "nodejs>=22.13" .venv/node && hash -r && has_node && return
  echo "Node.js could not be installed. Put Node.js 24 or later, with npm, on PATH." >&2
  return 1
}

# After `prepare_node`: leaves ESLint and Prettier on PATH, in the versions of scripts/js/package-lock.json.
prepare_js_tools() {
  local stamp
  stamp=".venv/js/installed-$(cksum <scripts/js/package-lock.json | cut -d' ' -f1)"
  mkdir -p .venv/js
  cp scripts/js/{package.json,package-lock.json,eslint.config.mjs} .venv/js
  if [ ! -e "$stamp" ]; then
    echo "Installing ESLint and Prettier into .venv/js."
    rm -f .venv/js/installed-*
    (cd .venv/js && npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error)
    touch "$stamp"
  fi
  export PATH="$PWD/.venv/js/node_modules/.bin:$PATH"
}
