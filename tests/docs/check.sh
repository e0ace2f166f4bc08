#!/usr/bin/env bash
# check.sh CHECK PAGE...: CMakeLists.txt supplies the upper-case variables.
set -euo pipefail
: "${SOURCE:?} ${BLOCKS:?}"
cd "$SOURCE"
status=0

complain() {
    echo "$*" >&2
    status=1
}

check_blocks_are_run() {
    local place block
    while read -r place; do
        complain "$place: no test runs this block. Give it a main(), a <!-- test: NAME --> line with" \
            "a name of its own, or its true language (sh, cmake, diff, json or text)"
    done <"$BLOCKS/strays"
    for block in "$BLOCKS"/*.inc; do
        grep -qF "#include \"${block##*/}\"" tests/docs/*.c ||
            complain "no file in tests/docs includes ${block##*/}"
    done
}

# Prints the anchors of a page's headings.
anchors() {
    sed -n 's/^#\+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd 'a-z0-9_\n-'
}

check_links() {
    local page link file
    for page; do
        while read -r link; do
            file=${page%/*}/${link%%#*}
            [[ $link != '#'* ]] || file=$page
            if [[ ! -e $file ]] ||
                { [[ $link == *'#'* ]] && ! grep -qxF -- "${link#*#}" <(anchors "$file"); }; then
                complain "$page: the link to $link leads nowhere"
            fi
        done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
    done
}

# Every libxfer name is in a header, an environment variable, or a part of the build.
check_names() {
    local place
    while read -r place; do
        complain "$place does not exist"
    done < <(grep -HoP '(?<!#)\b(xfer_[a-z0-9_]+|XFER_[A-Z0-9_]+)' "$@" | sort -u | awk -F: '
        NR == FNR { known[$0]; next }
        !($NF in known)' <({
        grep -ohE '\b(xfer|XFER)_\w+' include/xfer/*.h CMakeLists.txt cmake/* {src,tests/*}/CMakeLists.txt
        grep -rohP '"\KXFER_\w+(?=")' src tools bench tests/support --include='*.c'
    }) -)
}

check_commands() {
    local words
    [[ -s $BLOCKS/commands ]] || complain "the pages have no xfer command"
    while read -ra words; do
        "${XFER:?}" "${words[@]:1}" || complain "this fails: ${words[*]}"
    done < <(sed 's/ *#.*//' "$BLOCKS/commands")
}

"check_$1" "${@:2}"
((status == 0))
