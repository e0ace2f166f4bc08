#!/usr/bin/env bash
# Every libxfer name in the porting guide is in a header, or is one of the environment variables.
set -euo pipefail

names=$(grep -oE '\b(xfer_[a-z0-9_]+|XFER_[A-Z0-9_]+)' docs/porting.md | sort -u)
status=0
for name in $names; do
    if ! grep -qw "$name" include/xfer/*.h && ! grep -rqF "\"$name\"" src; then
        echo "docs/porting.md names $name, which does not exist" >&2
        status=1
    fi
done
exit $status
