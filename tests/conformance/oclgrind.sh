#!/usr/bin/env bash
# Usage: oclgrind.sh XFER_CONFORMANCE OCLGRIND_ICD_LIBRARY OCLGRIND_KERNEL
#
# Runs libxfer's kernels in Oclgrind's simulator, and fails on any diagnostic.
set -euo pipefail
conformance=$1
oclgrind_kernel=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

export OCL_ICD_VENDORS=$2 OCLGRIND_LOG=$work/log OCLGRIND_MAX_ERRORS=20 OCLGRIND_CHECK_API=1
export OCLGRIND_UNIFORM_WRITES=1
# The race check takes time for every byte of every buffer, so the ring is small.
export XFER_DEFAULT_DEVICE=opencl XFER_STRATEGY=kernel XFER_STAGING_MIB=2 XFER_THREADS=1

# Oclgrind leaves the exit status alone.
runs_clean() {
    rm -f "$OCLGRIND_LOG"
    "$@" >"$work/output" 2>&1 && [[ -f $OCLGRIND_LOG && ! -s $OCLGRIND_LOG ]]
}

fail() {
    cat "$work/output" "$OCLGRIND_LOG" || true
    echo "$0: $*" >&2
    exit 1
}

cp "$(dirname "$0")/faulty.cl" "$work"
printf '%s\n' faulty.cl faulty '2 1 1' '2 1 1' '<size=16 fill=0>' >"$work/faulty.sim"

# check MISTAKE [PATTERN...]: the settings must find the mistake in faulty.cl, and none in libxfer.
check() {
    local mistake
    ! runs_clean env -C "$work" "$oclgrind_kernel" faulty.sim || fail "a faulty kernel passed"
    for mistake in "$1" 'Invalid write'; do
        grep -q "$mistake" "$OCLGRIND_LOG" || fail "no '$mistake' was reported for a faulty kernel"
    done
    runs_clean "$conformance" kernels "${@:2}" || fail "libxfer's kernels did not run clean"
    grep -q 'testing .*Oclgrind' "$work/output" || fail "the tests ran on another device"
    grep -q 'OK.*rows_at_every_alignment' "$work/output" || fail "the kernel tests did not run"
}

OCLGRIND_DATA_RACES=1 check 'data race'

# This check has two false alarms. When Oclgrind optimises, it stores a vector that was built from
# parts as an undefined one followed by the parts. And it misses what the host writes through a
# lasting mapping, as it does the table for pieces that it packs.
OCLGRIND_UNINITIALIZED=1 OCLGRIND_BUILD_OPTIONS=-cl-opt-disable \
    check 'Uninitialized value' ^pieces_to_and_from_the_host
