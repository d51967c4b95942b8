#!/bin/bash
# Builds built-in passes as plugins, against the installed headers alone, and runs their tests on
# those plugins. Usage: passes.sh BUILD_FOLDER. CC and CFLAGS are honoured.
set -euo pipefail

source=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/prefix" >/dev/null
cd "$work"
mkdir passes
cp -r "$source/passes/library" passes
read -ra compile <<<"${CC:-cc} ${CFLAGS:-} -std=c11 -fPIC -fvisibility=hidden -I . -I prefix/include"

# Usage: check PASS TEST_FILE SOURCE...
check() {
    local pass=$1 tests=$2
    shift 2
    for name; do
        [ -e "$name.o" ] || "${compile[@]}" -Werror=implicit -c "passes/library/$name.c"
    done
    local text=()
    if [ -e "passes/library/$pass.rules" ]; then
        text=("$pass-rules.c")
        cmake -Dsymbol="tn_${pass}_rules" -Doutput="${text[0]}" -Dfiles="passes/library/$pass.rules" \
            -P "$source/cmake/Embed.cmake"
    fi
    "${compile[@]}" -shared "${text[@]}" -DPASS="tn_${pass}_pass" "$source/tests/package/as_plugin.c" \
        "${@/%/.o}" -lm -o "$pass.so"
    sed -E "/^passes /s/([ ,])$pass\b/\1own-$pass/g" "$source/tests/$tests" >"$pass.tn"
    grep -q "^passes .*own-$pass" "$pass.tn"
    prefix/bin/tenon test "$pass.tn" --plugin "./$pass.so"
}

check cse passes/cse.tn cse
check inline flow/functions.tn inline
check strip passes/strip.tn strip
check slices passes/slices.tn slices
check transposes passes/transposes.tn transposes transposes_views
