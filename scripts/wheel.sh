#!/usr/bin/env bash
# Builds a wheel as pip would, and tags it with the oldest C library that its files run on. `make wheel` calls this.
# usage: scripts/wheel.sh SOURCE FOLDER, where SOURCE is a folder or a git URL
set -euo pipefail

python=$(dirname "$0")/../build/venv/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$python" -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$work" "$1"
"$python" -m zipfile --extract "$work"/*.whl "$work/files"

needs=$(readelf --version-info --wide "$work"/files/*.data/{scripts,data/libexec/cuwhy}/* | grep -o 'GLIBC_[0-9A-Z_.]*')
if [[ $needs == *GLIBC_ABI_* ]]; then # a feature, which names no version
    needs=$(getconf GNU_LIBC_VERSION)
fi
minor=$(sed -n 's/^[^0-9]*2\.\([0-9]*\).*/\1/p' <<<"$needs" | sort -n | tail -n 1)

name=$("$python" -m wheel tags --remove --platform-tag "manylinux_2_${minor}_$(uname -m)" "$work"/*.whl)
mkdir -p "$2"
mv "$work/$name" "$2"
echo "$2/$name"
