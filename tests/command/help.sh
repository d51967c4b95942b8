#!/bin/bash
# Help, the man page, completion and colour. Usage: help.sh TENON
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tools/completion.bash
source "$root/tools/completion.bash"

# completes WORD...: leaves what bash would offer for the last word in `said`, on one line.
completes() {
    last="completing tenon $*"
    COMP_WORDS=("$tenon" "$@") COMP_CWORD=$#
    _tenon "$tenon"
    echo "<${COMPREPLY[*]}>" >said
}

# on_terminal NAME=VALUE ARGUMENT...
on_terminal() {
    last="$1 tenon ${*:2} on a terminal"
    SHELL=/bin/bash script -qfc "$(printf '%q ' env -u NO_COLOR TERM=xterm "$1" "$tenon" "${@:2}")" \
        /dev/null </dev/null >said
}

run 0 --version
grep -qxE 'tenon [0-9]+\.[0-9]+\.[0-9]+' said || fail "that is no version"
run 2
says "Usage: tenon COMMAND"
run 2 help optimise
says "there is no command 'optimise'"

# Each command has an example, and each of its options is in the man page and is completed.
"$tenon" --man-page | sed 's/\\&//g; s/\\-/-/g' >manual
run 0 --help
mapfile -t commands < <(grep -v '^  tenon ' said | grep -oP '^  \K[a-z]+')
((${#commands[@]} > 10)) || fail "commands are missing"
for command in "${commands[@]}"; do
    run 0 help "$command"
    says "Usage: tenon $command " "Example:" "  tenon $command "
    grep -q "^.SS tenon $command " manual || fail "the man page lacks the command"
    mapfile -t options < <(grep -oP '^  (-\w,|   ) \K--[\w-]+' said)
    completes "$command" --
    for option in "${options[@]}"; do
        grep -qF -- "\\fB$option\\fR" manual || fail "the man page lacks $option"
        grep -qE -- "[< ]${option}[ >]" said || fail "it lacks $option"
    done
    [[ ${#options[@]} == "${#COMPREPLY[@]}" ]] || fail "it has other options than --help"
done

completes op
says "<opt ops>"
completes --v
says "<--version>"
completes help sh
says "<shapes>"
completes opt model.pb --target te
says "<tensorflow tenon>"
completes opt --target = onnx
says "<onnxruntime>"
completes opt --target =
says "<portable tensorflow onnxruntime tenon>"
completes opt -p prune,constant-f
says "<prune,constant-fold>"
completes passes infers
says "<infershape>"
for words in "opt mo" "opt -o out" "opt --plugin lib" "nothing --"; do # Bash offers files.
    read -ra words <<<"$words"
    completes "${words[@]}"
    says "<>"
done

echo 'x = input f32[9]; y = Relu(x)' >a.tn
echo 'x = input f32[9]; y = Neg(x)' >b.tn
on_terminal NO_COLOR= verify a.tn a.tn
says $'\e[32mpassed\e[m: '
on_terminal TERM=xterm verify a.tn b.tn
says $'\e[31mfailed\e[m: '
for setting in NO_COLOR=1 TERM=dumb; do
    on_terminal $setting verify a.tn a.tn
    says "passed: "
    never_says $'\e[32m'
done
TERM=xterm run 0 verify a.tn a.tn
never_says $'\e'

# The progress line appears while the command waits for a reader, and is wiped before the report.
mkfifo pipe.tn
on_terminal TERM=xterm opt a.tn -o pipe.tn &
for _ in {1..600}; do
    ! grep -qF $'\r\e[Kwriting ' said || break
    sleep 0.1
done
timeout 60 cat pipe.tn >written.tn
wait $!
last="tenon opt a.tn -o pipe.tn on a terminal"
says $'\r\e[Kwriting ' "wrote pipe.tn"
grep -qP '\e\[K +before +after' said || fail "the table does not start on a clean line"
