#!/bin/bash
# usage: mistakes.sh plain|sanitized PROGRAM
# Runs the programs of mistakes.c, and checks what is said about each.
set -u
program=$2
export ASAN_OPTIONS=detect_leaks=0:symbolize=0

# expect STATUS PATTERN TEST...
expect() {
    local output status
    output=$("$program" "${@:3}" 2>&1)
    status=$?
    # shellcheck disable=SC2053 # It is a pattern.
    if [[ $status != "$1" || $output != $2 ]]; then
        printf '%s\n%s: wanted status %s and "%s", got status %s\n' "$output" "${*:3}" "$1" "$2" \
            "$status"
        exit 1
    fi
}

if [[ $1 == sanitized ]]; then
    for mistake in use_after_free overrun overrun_towards_a_neighbour; do
        expect 1 '*at the mistake*AddressSanitizer: use-after-poison*' $mistake
    done
    expect 0 '*0 failed in all*' 'free_with_*'
else
    XFER_DEBUG=1 expect 0 '*it holds dd dd*' read_freed_memory 'free_with_*'
    XFER_DEBUG=0 expect 0 '*it holds ?? 01*' read_freed_memory
fi
XFER_DEBUG=1 expect 0 '*at the mistake*libxfer: double free of the device buffer "weights" of 123 *' \
    double_free
