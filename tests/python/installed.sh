#!/bin/bash
# usage: installed.sh PYTHON FOLDER README
# Runs the README's Python program in an empty folder, with the package that is installed in FOLDER
# and the private daemon that it starts.
set -euo pipefail
trap 'echo "installed.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR

python=$1 site=$2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
awk '/^```$/ { on = 0 } on; /^```python$/ { on = 1 }' "$3" >"$folder/first.py"
cd "$folder"
unset PHALANSTERY_SOCKET XDG_RUNTIME_DIR

# Another installation on this machine must not stand in for this one.
[[ $("$python" -c 'import phalanstery; print(phalanstery.__path__[0])') -ef $site/phalanstery ]]
[[ $("$python" first.py) == "$(sed -n 's/.*# \([0-9.]*\),.*/\1/p' first.py)" ]]
"$python" -m phalanstery --version
