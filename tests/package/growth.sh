#!/bin/bash
# Adds a field to each public struct that may grow, as a later release could. Users' source must
# still compile under strict warnings. CC is honoured; with CXX, C++ is tried too.
set -euo pipefail

source=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$source/include/tenon" "$work"
sed -i -E '/^typedef struct .*\{/,/^\}/{/ tn_(shape|string|datum);/!s/^\}/    int later;\n}/}' \
    "$work"/tenon/*.h
grep -B1 '^} tn_rule;' "$work/tenon/pass.h" | grep -q 'int later'

strict=(-Wall -Wextra -Werror -fsyntax-only -I "$work")
for file in "$source"/examples/*/*.c "$source/tests/package/filled.c"; do
    "${CC:-cc}" -std=c11 "${strict[@]}" "$file"
done
for standard in ${CXX:+c++11 c++20}; do
    "$CXX" -std="$standard" "${strict[@]}" -x c++ "$source/tests/package/filled.c"
done

if "${CC:-cc}" "${strict[@]}" -DTN_WARN_OF_MISSING_FIELDS "$source/tests/package/filled.c" 2>/dev/null; then
    echo "TN_WARN_OF_MISSING_FIELDS does not bring the warning back" >&2
    exit 1
fi
