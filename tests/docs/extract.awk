# Reads Markdown pages and the public headers, and writes into the working folder:
#
#   NAME.inc    a block that follows a line <!-- test: NAME -->
#   PAGE_N.c    any other C block that has a main()
#   commands    the lines of shell blocks that run `xfer explain` or `xfer info`
#   strays      where the other blocks are, unless their language is known not to be C
#   checked.h   for each function that gives a status, a macro that notes a failure

BEGIN {
    printf "" > "commands"
    printf "" > "strays"
}

FILENAME ~ /\.h$/ {
    if ($1 == "XFER_API" && $2 == "xfer_status") {
        sub(/\(.*/, "", $3)
        printf "#define %s(...) noted(%s(__VA_ARGS__))\n", $3, $3 > "checked.h"
    }
    next
}

/^ *(```|~~~)/ {
    if (inside) {
        end_block()
    } else {
        language = $0
        gsub(/[ `~]/, "", language)
        name = split(previous, words, " ") == 4 && words[2] == "test:" ? words[3] : ""
        place = FILENAME ":" FNR
        text = sprintf("#line %d \"%s\"\n", FNR + 1, FILENAME)
    }
    inside = !inside
}

inside && !/^ *(```|~~~)/ {
    text = text $0 "\n"
    if (language == "sh" && /^xfer (explain|info)/)
        print > "commands"
}

{ previous = $0 }

function end_block(    page) {
    if (name && !taken[name]++) {
        printf "%s", text > (name ".inc")
    } else if (language == "c" && text ~ /int main\(/) {
        page = FILENAME
        gsub(/.*\/|\.md$/, "", page)
        printf "%s", text > (page "_" ++programs[page] ".c")
    } else if (language !~ /^(sh|cmake|diff|json|text)$/) {
        print place > "strays"
    }
}
