#!/bin/bash
# Uses the latest commit through FetchContent, from a local git URL. It compiles all of tenon.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake -S "$root/tests/package/fetch" -B "$work" -DREPOSITORY="file://$root" \
    -DCOMMIT="$(git -C "$root" rev-parse HEAD)" >/dev/null
cmake --build "$work" --parallel "$(nproc)" >/dev/null
ctest --test-dir "$work" --output-on-failure --no-tests=error

cmake --install "$work" --prefix "$work/prefix" >/dev/null
if [[ -e $work/prefix ]]; then
    echo "tenon installs files of its own with a project that fetches it" >&2
    exit 1
fi
