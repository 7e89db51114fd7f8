# Completion of cuwhy in bash 4.4 or later, with or without the bash-completion package.
# Printed by `cuwhy completion bash`. To use it at once: source <(cuwhy completion bash)

# Sets the caller's `operand`, `runs_program` and `options`, or fails for a word that is no command. An option is
# followed by a space and the kind of its value, if it takes one. A kind is a name, and then any fixed choices.
_cuwhy_command() {
    case $1 in
@COMMANDS@
    *) return 1 ;;
    esac
}

_cuwhy_takes_value() {
    case $1 in
    @VALUED_OPTIONS@) return 0 ;;
    *) return 1 ;;
    esac
}

# Sets REPLY to a word without its quotes, which may still be open. Nothing is expanded.
_cuwhy_unquote() {
    local at character quote=
    REPLY=
    for ((at = 0; at < ${#1}; at++)); do
        character=${1:at:1}
        if [[ $character == \\ && $quote != \' ]]; then
            REPLY+=${1:++at:1}
        elif [[ $character == [\"\'] && -z $quote ]]; then
            quote=$character
        elif [[ $character == "$quote" ]]; then
            quote=
        else
            REPLY+=$character
        fi
    done
}

# Bash splits words at = and : as well. This fills `words` with the whole ones up to the cursor, and `starts` with the
# index of each in COMP_WORDS.
_cuwhy_join_words() {
    local index gap piece line=${COMP_LINE:0:COMP_POINT}
    for ((index = 0; index <= COMP_CWORD; index++)); do
        gap=${line%%[![:space:]]*}
        line=${line#"$gap"}
        piece=${COMP_WORDS[index]-}
        ((index < COMP_CWORD)) || piece=$line
        line=${line#"$piece"}
        if [[ $gap ]] || ((index == 0)); then
            words+=("$piece") starts+=("$index")
        else
            words[-1]+=$piece
        fi
    done
}

_cuwhy_offer_words() {
    local choice
    for choice; do
        [[ $choice != "$value"* ]] || COMPREPLY+=("$lead$choice")
    done
}

# Prints the folders that start with $value, and the files of a kind. It has a subshell for the sake of its options.
_cuwhy_list_paths() (
    set +f
    shopt -s nullglob
    shopt -u failglob
    local path home='' stem=$value
    [[ $value != \~/* ]] || home=$HOME stem=$HOME${value:1}
    for path in "$stem"*; do
        if [[ ! -d $path ]]; then
            case $1:${path,,} in
            files:* | @SOURCE_CASES@ | @BINARY_CASES@) ;;
            inputs:* | programs:*) [[ -x $path ]] || continue ;;
            *) continue ;;
            esac
        elif [[ $attached ]]; then
            path+=/ # readline cannot see that -Ifolder is one
        fi
        printf '%s\0' "$lead${home:+"~"}${path#"$home"}"
    done
)

# cuwhy goes by a file's content, so where no name fits, all are offered. Readline knows $VARIABLE/ and ~user.
_cuwhy_offer_paths() {
    local paths
    mapfile -d '' paths < <(_cuwhy_list_paths "$1")
    if ((${#paths[@]})); then
        COMPREPLY+=("${paths[@]}")
        compopt -o filenames
        [[ ${paths[0]} != */ ]] || compopt -o nospace
    elif [[ $1 == folders ]]; then
        compopt -o dirnames
    else
        compopt -o default
    fi
}

_cuwhy_offer_programs() {
    local names
    if [[ $value == */* || $value == [.~]* ]]; then
        _cuwhy_offer_paths programs
    else
        mapfile -t names < <(compgen -c -- "$value")
        _cuwhy_offer_words "${names[@]}"
    fi
}

_cuwhy_offer_revisions() {
    local names
    mapfile -t names < <(git for-each-ref --format='%(refname:short)' 2>/dev/null)
    _cuwhy_offer_words HEAD "${names[@]}"
}

_cuwhy_offer_kind() {
    local kind
    IFS=' ' read -ra kind <<<"$1"
    _cuwhy_offer_words "${kind[@]:1}"
    case ${kind[0]} in
    words) ;;
    programs | revisions) "_cuwhy_offer_${kind[0]}" ;;
    *) _cuwhy_offer_paths "${kind[0]}" ;;
    esac
}

_cuwhy_offer_value() {
    local option
    for option in "${options[@]}"; do
        [[ $option != "$1 "* ]] || _cuwhy_offer_kind "${option#* }"
    done
}

_cuwhy_offer_option() {
    local name=${value%%=*} attached=
    if [[ $value == --*=* ]]; then
        lead=$name= value=${value#*=}
    elif [[ $value == -[!-]* ]] && _cuwhy_takes_value "${value:0:2}"; then
        name=${value:0:2} lead=${value:0:2} value=${value:2} attached=1
    else
        _cuwhy_offer_words "${options[@]%% *}" ${runs_program:+--}
        return
    fi
    _cuwhy_offer_value "$name"
}

# Hands the line from COMP_WORDS[$1] on to that program's own completion.
_cuwhy_delegate() {
    local index specification
    if declare -F _comp_command_offset >/dev/null; then
        _comp_command_offset "$1"
        return
    elif declare -F _command_offset >/dev/null; then
        _command_offset "$1"
        return
    fi
    compopt -o default
    specification=$(complete -p -- "${COMP_WORDS[$1]}" 2>/dev/null) || return 0
    [[ $specification =~ \ -F\ ([^ ]+) ]] || return 0
    local line=$COMP_LINE
    for ((index = 0; index < $1; index++)); do
        line=${line#*"${COMP_WORDS[index]}"}
    done
    line=${line#"${line%%[![:space:]]*}"}
    COMP_POINT=$((COMP_POINT - ${#COMP_LINE} + ${#line})) COMP_LINE=$line
    COMP_CWORD=$((COMP_CWORD - $1)) COMP_WORDS=("${COMP_WORDS[@]:$1}")
    "${BASH_REMATCH[1]}" "${COMP_WORDS[0]}" "$2" "${COMP_WORDS[COMP_CWORD - 1]}"
}

_cuwhy() {
    local words=() starts=() options=() operand runs_program first='' pending='' lead='' attached='' at REPLY
    COMPREPLY=()
    _cuwhy_join_words
    _cuwhy_unquote "${words[-1]}"
    local whole=$REPLY value=$REPLY last=$((${#words[@]} - 1))

    for ((at = 1; at < last; at++)); do
        if [[ $pending ]]; then
            pending=
        elif [[ ${words[at]} == -- ]]; then
            break
        elif _cuwhy_takes_value "${words[at]}"; then
            pending=${words[at]}
        elif [[ ${words[at]} != -?* && -z $first ]]; then
            first=${words[at]}
        fi
    done
    _cuwhy_command "$first" || _cuwhy_command check

    if ((at < last)) && [[ -z $runs_program ]]; then
        return
    elif ((at + 1 < last)); then
        _cuwhy_delegate "${starts[at + 1]}" "$2"
        return
    elif ((at < last)); then
        _cuwhy_offer_programs
    elif [[ $pending ]]; then
        _cuwhy_offer_value "$pending"
    elif [[ $first == help ]]; then
        _cuwhy_offer_words @COMMAND_NAMES@
    elif [[ $value == -* || $operand == words ]]; then
        _cuwhy_offer_option
    elif [[ $first ]]; then
        _cuwhy_offer_kind "$operand"
    else
        _cuwhy_offer_words @COMMAND_NAMES@ help
        [[ -z $value ]] || _cuwhy_offer_kind "$operand"
    fi

    # Readline replaces only $2, which follows the last = or : of the word.
    _cuwhy_unquote "$2"
    [[ $whole != *"$2" ]] || REPLY=$2
    [[ $whole != *"$REPLY" ]] || COMPREPLY=("${COMPREPLY[@]#"${whole%"$REPLY"}"}")
}

complete -F _cuwhy cuwhy
