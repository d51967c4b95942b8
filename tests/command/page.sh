#!/bin/bash
# What the page's file holds, and what it must not. tests/page tries it in a browser.
# Usage: page.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

holds() {
    for part in "${@:2}"; do
        grep -qF -- "$part" "$1" || fail "$1 lacks: $part"
    done
}

lacks() {
    for part in "${@:2}"; do
        ! grep -qF -- "$part" "$1" || fail "$1 holds: $part"
    done
}

mkdir private
cat >private/a.tn <<'END'
x = input f32[1,2]
given = input f32[2] default f32[7654.25,7654.25]
weighted = Mul(x, f32[4321.5,4321.75])
same = Identity(weighted)
shifted = Add(same, given)
y = ai.onnx.ml.Scaler(shifted, offset=[8765.5,8765.25], scale=[1.0,1.0])
END
sed 's/Add(/Sub(/' private/a.tn >private/b.tn

run 0 opt "$PWD/private/a.tn" -o private/out.onnx --report opt.html
says "the report is in opt.html"
holds opt.html '"verdict":"passed"' '"file":"a.tn"' '"file":"out.onnx"' 'offset=[2 items]' '"identity"'
run 0 run private/a.tn --outputs x --save private/feed.npz
run 1 verify private/a.tn "$PWD/private/b.tn" --feed "$PWD/private/feed.npz" --report verify.html --json
says '"report": "verify.html"'
never_says '"page"'
holds verify.html '"first_divergence":"shifted"' feed.npz '"name":"x"'
run 1 verify private/a.tn private/b.tn --report drawn.html
run 0 opt private/a.tn --no-verify --report unchecked.html
holds unchecked.html '"verdict":"unverified"'
run 0 draw private/a.tn private/b.tn --around y -o draw.HTML
holds draw.HTML '"focus":"y"'
for page in *.html draw.HTML; do
    lacks "$page" 4321 7654 8765 private/ "$PWD" src=\" href=\"
done

# Nor does a path in the model show.
echo 'x = input f32[1]; y = org.example.Read(x, file="/home/ann/words.txt", mode="lines")' >reads.tn
run 0 draw reads.tn -o reads.html
holds reads.html lines
lacks reads.html /home/ann

# No name ends the element that holds the data.
printf '%s\n' 'x = input f32[1]; "</script><!--\377" = Neg(x)' >names.tn
run 0 draw names.tn -o names.html
[[ $(grep -o '</script' names.html | wc -l) == 2 ]] || fail "a name ends a script"

# A model that cannot run is drawn all the same.
echo 'a = input f32[2]; b = input f32[3]; y = Add(a, b)' >broken.tn
run 0 draw broken.tn -o broken.html

# The page has the patch that was turned down.
printf '%s\n' 'pass wrong "Drops a Neg"' 'rule drop' '    Neg(x)' becomes '    x' >wrong.rules
run 1 opt names.tn --rules wrong.rules --report fault.html --reproducer private/fault.tn
holds fault.html '"fault":{"patch":1' '"patches":[[1,'
lacks fault.html private/

# Slips are found before the work is done.
run 2 opt private/a.tn -o unwritten.onnx --report private/a.tn
says "an .html file"
run 2 verify private/a.tn private/b.tn --report absent/r.html
says "no folder 'absent'"
run 2 opt private/a.tn -o model.html
says "promises a web page"
run 2 draw private/a.tn --around nowhere -o unwritten.html
[[ -z $(compgen -G 'unwritten*') ]] || fail "it wrote something"
