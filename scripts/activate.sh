# Sourced from the repository root: `. scripts/activate.sh DIRECTORY` activates the virtual environment in DIRECTORY.
# It is recreated unless it runs the Python version in .python-version.
python_version=$(<.python-version)
if [[ "$("$1/bin/python" --version 2>/dev/null)" != "Python $python_version."* ]]; then
  if ! "python$python_version" --version >/dev/null 2>&1; then
    echo "python$python_version is not on PATH. Install Python $python_version, which .python-version requires." >&2
    exit 1
  fi
  "python$python_version" -m venv --clear "$1"
fi
. "$1/bin/activate"
# Most of torch is never imported, so modules are byte-compiled on first import, not by pip.
unset PYTHONDONTWRITEBYTECODE
install_packages() { python -m pip install --quiet --disable-pip-version-check --no-compile "$@"; }
