#compdef cuwhy
# Completion of cuwhy in zsh. Printed by `cuwhy completion zsh`.
# Save it as _cuwhy in a folder of $fpath, or after compinit run: source <(cuwhy completion zsh)

# Sets the caller's `operand`, `runs_program` and `specs`, or fails for a word that is no command.
_cuwhy_command() {
    case $1 in
@COMMANDS@
    *) return 1 ;;
    esac
}

_cuwhy_commands() {
    local -a described=(
@DESCRIBED_COMMANDS@
    )
    _describe -t commands command described
}

_cuwhy_rules() {
    local -a described=(
@DESCRIBED_RULES@
    )
    _describe -t rules rule described
}

_cuwhy_files() {
    _files "$@"
}

_cuwhy_folders() {
    _path_files "$@" -/
}

_cuwhy_sources() {
    _files "$@" -g '(#i)(@SOURCE_GLOBS@)(-.)'
}

_cuwhy_inputs() {
    _files "$@" -g '(#i)(@SOURCE_GLOBS@|@BINARY_GLOBS@)(-.)' -g '*(-*)'
}

_cuwhy_programs() {
    _command_names -e
}

_cuwhy_revisions() {
    compadd "$@" -- HEAD ${(f)"$(git for-each-ref --format='%(refname:short)' 2>/dev/null)"}
}

_cuwhy_first() {
    if [[ -z $PREFIX ]]; then
        _cuwhy_commands
    else
        _alternative 'commands:command:_cuwhy_commands' 'help:command:(help)' 'files:input:_cuwhy_inputs'
    fi
}

_cuwhy() {
    local operand runs_program
    local -a specs
    local -i at first=0
    for ((at = 2; at < CURRENT; at++)); do
        case $words[at] in
        --) break ;;
        @VALUED_OPTIONS@) ((at++)) ;;
        -?*) ;;
        *) ((first)) || first=at ;;
        esac
    done

    if ((first)) && [[ $words[first] == help ]]; then
        _cuwhy_commands
        return
    elif ((first)) && _cuwhy_command $words[first]; then
        words[first]=()
        ((CURRENT--, at--))
    else
        _cuwhy_command check
        ((first)) || operand=': :_cuwhy_first'
    fi

    if ((at < CURRENT)); then
        [[ -n $runs_program ]] || return 1
        shift $at words
        ((CURRENT -= at))
        _normal
        return
    fi
    _arguments $specs $operand ${runs_program:+'--[run the program that follows]'}
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
    _cuwhy "$@"
else
    compdef _cuwhy cuwhy
fi
