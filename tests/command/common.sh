# shellcheck shell=bash
# What the tests of the command share. They run in a folder of their own, with $tenon set.
tenon=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

fail() {
    printf '%s: %s\n%s\n' "$last" "$1" "$(cat said)" >&2
    exit 1
}

# run STATUS ARGUMENT...: leaves both streams in the file `said`.
run() {
    local status=0
    last="tenon ${*:2}"
    "$tenon" "${@:2}" >said 2>&1 || status=$?
    [[ $status == "$1" ]] || fail "the status is $status, not $1"
}

says() {
    for part; do
        grep -qF -- "$part" said || fail "it does not say: $part"
    done
}

never_says() {
    ! grep -qF -- "$1" said || fail "it says: $1"
}
