# shellcheck shell=bash
# Bash completion for tenon. The command itself knows its options and passes.
_tenon() {
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _tenon tenon
