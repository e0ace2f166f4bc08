#!/usr/bin/env bash
# Builds examples/port_cuda as its README says, or runs what that built. $1 is `build` or `run`, and
# CMakeLists.txt supplies the upper-case variables.
set -euo pipefail
: "${EXAMPLE:?} ${BUILD:?} ${WORK:?} ${LIBDIR:?} ${NVCC:?} ${CMAKE:?} ${PKG_CONFIG:?}"
export PKG_CONFIG_LIBDIR=$WORK/prefix/$LIBDIR/pkgconfig PKG_CONFIG_PATH=

step_build() {
    rm -rf "$WORK"
    "$CMAKE" --install "$BUILD" --prefix "$WORK/prefix"
    cd "$WORK"
    cp "$EXAMPLE"/*.cu .
    local flags
    # shellcheck disable=SC2162 # pkg-config escapes spaces with backslashes.
    read -a flags < <("$PKG_CONFIG" --cflags --libs xfer)
    "$NVCC" -O2 before.cu -o before
    "$NVCC" -O2 after.cu "${flags[@]}" -o after

    # The README shows every line that went, and what took its place.
    { diff before.cu after.cu || true; } | sed -n 's/^< /-/p; s/^> \( *check(\)/+\1/p' >changed
    sed -n '/^[-+] /p' "$EXAMPLE/README.md" | diff - changed
}

step_run() {
    cd "$WORK"
    if ! ./before >before.txt 2>&1; then
        cat before.txt
        grep -qE 'no CUDA-capable device|driver version is insufficient' before.txt && exit 77
        exit 1
    fi
    LD_LIBRARY_PATH=$WORK/prefix/$LIBDIR${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} ./after >after.txt
    tail before.txt after.txt
    grep -Fx "$(grep '^result: matches' before.txt)" after.txt
}

"step_$1"
