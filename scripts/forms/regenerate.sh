#!/usr/bin/env bash
# Writes src/sass/forms.def from what inputs.txt lists. `make forms` installs that, and then runs this.
# usage: scripts/forms/regenerate.sh FORMS_SAMPLE
set -euo pipefail
sampler=$(realpath "${1:?usage: scripts/forms/regenerate.sh FORMS_SAMPLE}")
cd "$(dirname "$0")/../.."

tools() {
    echo "$PWD/build/forms/$1/nvidia/cu13/bin"
}

# Prints where to keep what is made from some words and the files among them, so that it is made only once.
kept() {
    local word
    for word; do
        if [[ -f $word ]]; then cat "$word"; else echo "$word"; fi
    done | sha256sum | sed "s|\(.\{16\}\).*|$work/\1|"
}

sample() {
    [[ -e $1/done ]] && return
    rm -rf "$1"
    mkdir "$1"
    "$sampler" "$@"
    touch "$1/done"
}

work=build/forms/work
mkdir -p "$work"
folders=() own=()
echo "forms: compiling and sampling" >&2
while read -r kind first rest; do
    read -ra words <<<"$rest"
    wheels=build/forms/${first%%/*}/wheels
    case $kind in
    library)
        words=("$first" "${words[@]}")
        pins=("${words[@]/%\/*//wheels}")
        libraries=("${words[@]/#/build/forms/}")
        folders+=("$(kept scripts/forms/sampler.c "${pins[@]/#/build/forms/}" "${libraries[*]}")")
        sample "${folders[-1]}" "${libraries[@]}"
        ;;
    zoo)
        for arch in "${words[@]}"; do
            own+=("$(kept "$wheels" "$arch" scripts/forms/zoo.{py,txt}).cubin")
            [[ -e ${own[-1]} ]] || scripts/forms/zoo.py "$(tools "$first")/ptxas" "${arch%+*}" "${own[-1]}" "$first${arch#"${arch%+*}"}"
        done
        ;;
    source)
        own+=("$(kept "$wheels" "${words[@]}").fatbin")
        codes=$(IFS=, && echo "${words[*]:2}")
        [[ -e ${own[-1]} ]] ||
            "$(tools "$first")/nvcc" -fatbin -w "${words[@]:0:2}" -arch="${words[2]/sm/compute}" -code="$codes" -o "${own[-1]}"
        ;;
    esac
done <scripts/forms/inputs.txt

folders+=("$(kept scripts/forms/sampler.c "${own[@]}")")
sample "${folders[-1]}" "${own[@]}"
echo "forms: learning" >&2
PATH=$(tools newest):$PATH scripts/forms/learn.py "${folders[@]}" >"$work/forms.def"
mv "$work/forms.def" src/sass/forms.def
echo "forms: src/sass/forms.def has $(grep -c '^FORM' src/sass/forms.def) forms" >&2
