#!/bin/bash
# Installs a build of tenon into an empty folder, and uses it from there as its users would.
# Usage: check.sh BUILD_FOLDER. CC and CFLAGS are honoured.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/prefix" >/dev/null
cd "$work"
libdir=$(dirname "$(find prefix -name libtenon.a)")

cp -r prefix/share/doc/tenon/examples/* .
for example in api pass op; do
    cmake -S $example -B $example/build -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
    cmake --build $example/build
    ctest --test-dir $example/build --output-on-failure --no-tests=error
done

prefix/bin/tenon test rules/*.tn rules/scale_last.rules

# The same test through pkg-config, with the shared library and with the static one.
export PKG_CONFIG_PATH=$libdir/pkgconfig
read -ra compile <<<"${CC:-cc} ${CFLAGS:-} pass/test_max_to_relu.c pass/max_to_relu.c"
read -ra flags < <(pkg-config --cflags --libs tenon-test)
"${compile[@]}" "${flags[@]}" -o shared
LD_LIBRARY_PATH=$libdir ./shared
read -ra flags < <(pkg-config --cflags --libs --static tenon-test)
"${compile[@]}" "${flags[@]/%-ltenon/-l:libtenon.a}" -o static
./static

for header in prefix/include/tenon/*.h; do
    "${CC:-cc}" -std=c11 -Wall -Werror -fsyntax-only -I prefix/include -x c "$header"
done

# Names that start with an underscore are the toolchain's.
if { nm -gD --defined-only "$libdir/libtenon.so" && nm -g --defined-only "$libdir"/libtenon*.a; } |
    awk 'NF == 3 && $3 !~ /^(tn_|_)/' | grep .; then
    echo "the libraries export these symbols without the prefix tn_" >&2
    exit 1
fi

# Whatever the headers declare, the shared library has.
cat prefix/include/tenon/*.h | grep -oP '^TN_API [^(]*\b\Ktn_\w+(?=\()' | sort -u >declared
nm -gD --defined-only "$libdir/libtenon.so" | awk '{ print $3 }' | sort -u >defined
if comm -23 declared defined | grep .; then
    echo "the shared library lacks these functions" >&2
    exit 1
fi
