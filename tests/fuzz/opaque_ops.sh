#!/usr/bin/env bash
# Usage: opaque_ops.sh FUZZ_SEEDS FUZZ_TARGETS
# An opaque op's result has no dtype and no shape, and any rule may meet one. So the graphs of the
# passes' tests go through the `whole` target with each of their values in turn behind such an op.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir "$work"/{seeds,variants}
"$1" "$work/seeds" "$(dirname "$0")"/../passes/*.tn >/dev/null

# The target that is optimised for goes by the file's size, hence the blank lines.
awk -v folder="$work/variants" '
  BEGIN { RS = "\001"; FS = "\n" }
  {
    for (hidden = 1; hidden <= NF; hidden++) {
      if ($hidden !~ /^ *[a-z0-9_]+ = .*[])]$/) continue
      split($hidden, words, " ")
      line = $hidden
      sub(/ =/, "_hidden =", line)
      line = line "\n" words[1] " = Opaque(" words[1] "_hidden)"
      for (blanks = ""; length(blanks) < 4; blanks = blanks "\n") {
        file = folder "/" ++count
        for (i = 1; i <= NF; i++) print (i == hidden ? line : $i) >file
        printf "%s", blanks >file
        close(file)
      }
    }
  }' "$work"/seeds/*.tn

[[ -e $work/variants/1000 ]]
find "$work/variants" -type f -print0 | TENON_FUZZ_TARGET=whole xargs -0 "$2" &>"$work/log" ||
  { tail -40 "$work/log" && cat "$(grep -aoE "$work/variants/[0-9]+" "$work/log" | tail -1)" && exit 1; }
