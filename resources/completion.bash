# shellcheck shell=bash
# Commands and options come from the program's own help, so they cannot fall behind it.
_kiloloop() {
    local typed=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} words=
    if [[ $typed == -* ]]; then
        words=$(kiloloop "$command" --help | grep -oE '^  --[a-z-]+')
    elif ((COMP_CWORD == 1)); then
        words=$(kiloloop --help | sed -n '/^Commands/,$s/^  \([a-z0-9]*\) .*/\1/p')
    elif [[ $command == ctl ]] && ((COMP_CWORD == 2)); then
        words="status events start stop remove set undo take close open zero record reset add save quit"
    elif [[ $command == ctl && ${COMP_WORDS[2]} != add && ${COMP_WORDS[2]} != save ]] && ((COMP_CWORD == 3)); then
        words=$(kiloloop ctl status 2>/dev/null | sed -nE 's/^([[:alnum:]_.-]+): (running|waiting|stopped|failed).*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}
complete -o default -F _kiloloop kiloloop
