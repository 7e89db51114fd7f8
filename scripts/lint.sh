#!/usr/bin/env bash
# Checks or rewrites the style of all source files. `make lint` and `make format` install the tools first.
# usage: scripts/lint.sh check BUILD_DIR | format
set -euo pipefail
cd "$(dirname "$0")/.."
shopt -s nullglob

PATH=$PWD/build/venv/bin:$PATH
sources=(src/*/*.c src/commands/*/*.c scripts/forms/*.c tests/*_probe.c tests/{unit,fuzz,recorded}/*.c)
headers=(src/*/*.h src/commands/*/*.h tests/{unit,fuzz,recorded}/*.h tests/emulator/* include/*.h examples/*.h examples/*/*.{h,cu,cuh}) # formatted only
page=(src/render/script/*.js)
typed_python=(scripts/*.py scripts/forms/*.py bench/*.py examples/*.py)

if [[ $1 == format ]]; then
    clang-format -i "${sources[@]}" "${headers[@]}" "${page[@]}"
    ruff format --quiet
    exit
fi

clang-format --dry-run --Werror "${sources[@]}" "${headers[@]}" "${page[@]}"
shellcheck .ci/run scripts/*.sh scripts/forms/*.sh bench/machine/*.sh
ruff format --check --quiet
ruff check --quiet
if ((${#typed_python[@]})); then
    mypy "${typed_python[@]}"
fi
tsc -p src/render/script/jsconfig.json
# As one script, which is how a page has them. Debian's eslint needs its modules named to any other node than Debian's.
cat "${page[@]}" | NODE_PATH=/usr/share/nodejs eslint --stdin --format unix --config src/render/script/.eslintrc.json
# At its default depth the path analyser alone would take half of CI's time.
depth=(--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=20000})
printf '%s\0' "${sources[@]}" | xargs -0 -n 1 -P "$(nproc)" clang-tidy --quiet -p "$2" --extra-arg=-fno-caret-diagnostics \
    --extra-arg=-Wno-ignored-optimization-argument "${depth[@]}"
echo "lint: clean"
