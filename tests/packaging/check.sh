#!/usr/bin/env bash
# Runs the packaging check named by $1. CMakeLists.txt supplies the upper-case variables.
set -euo pipefail
: "${SOURCE:?} ${BUILD:?} ${WORK:?} ${BINDIR:?} ${LIBDIR:?} ${INCLUDEDIR:?} ${VERSION:?}"
: "${CC:?} ${CMAKE:?} ${CPACK:?} ${PKG_CONFIG:?}"

consumer=$SOURCE/tests/packaging/consumer
prefix=$WORK/moved/elsewhere
library=$prefix/$LIBDIR/libxfer.so
include=$prefix/$INCLUDEDIR
strict=(-pedantic-errors -Wall -Wextra -Werror -I"$include")
cxx=${CXX:-c++}
export XFER_DEFAULT_DEVICE=host
unset CMAKE_BUILD_TYPE DESTDIR

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

needed_libraries() {
    readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'
}

run_shared() {
    [[ $(needed_libraries "$1") == *libxfer* ]] || fail "$1 does not use the shared library"
    "$1"
}

run_static() {
    [[ $(needed_libraries "$1") != *libxfer* ]] || fail "$1 uses the shared library"
    "$1"
}

check_install() {
    "$CMAKE" --install "$BUILD" --prefix "$PWD/prefix"
    rm -rf "$WORK/moved"
    mkdir "$WORK/moved"
    mv prefix "$prefix"
    if grep -rIF -e "$SOURCE/" -e "$BUILD/" "$prefix"; then
        fail "installed files name the source or build folder"
    fi
}

# build_with_pkg_config PREFIX [OPTION]: gives ./app.
build_with_pkg_config() {
    local text flags
    export PKG_CONFIG_LIBDIR=$1/$LIBDIR/pkgconfig PKG_CONFIG_PATH=
    "$PKG_CONFIG" --print-errors --exact-version="$VERSION" xfer
    text=$("$PKG_CONFIG" "${@:2}" --cflags --libs xfer)
    # shellcheck disable=SC2162 # pkg-config escapes spaces with backslashes.
    read -a flags <<<"$text"
    "$CC" "$consumer/main.c" "${flags[@]}" -o app
}

check_pkg_config_shared() {
    build_with_pkg_config "$prefix"
    LD_LIBRARY_PATH=$prefix/$LIBDIR run_shared ./app
}

check_pkg_config_static() {
    # The linker takes the archive only where it finds no shared library.
    cp -a "$prefix" static
    rm "static/$LIBDIR"/libxfer.so*
    build_with_pkg_config "$PWD/static" --static
    run_static ./app
}

# build_with_cmake VIA [OPTION...]
build_with_cmake() {
    "$CMAKE" -S "$consumer" -B . -DVIA="$1" "${@:2}"
    "$CMAKE" --build . --parallel "$(nproc)"
    run_shared ./with_shared
    run_static ./with_static
}

# build_with_package PREFIX
build_with_package() {
    build_with_cmake find_package -DCMAKE_PREFIX_PATH="$1" -DWANTED_VERSION="$VERSION"
    grep -F "xfer_DIR:PATH=$1/" CMakeCache.txt || fail "another libxfer was found"
}

check_find_package() {
    build_with_package "$prefix"
}

check_add_subdirectory() {
    build_with_cmake add_subdirectory -DLIBXFER_SOURCE="$SOURCE" \
        -DXFER_WITH_{CUDA,OPENCL,HWLOC}=OFF -DXFER_WERROR=ON
}

# run_tool PREFIX
run_tool() {
    local tool=$1/$BINDIR/xfer
    "$tool" info | tee info.txt
    grep -qw host info.txt || fail "xfer info does not list the host device"
    if ldd "$tool" | grep 'libxfer.* =>' | grep -vF "=> $1/"; then
        fail "xfer loads a library from outside its prefix"
    fi
}

check_tool() {
    run_tool "$prefix"
}

# Moves to a folder that is in neither the checkout nor the build, and is removed on exit.
go_outside() {
    outside=$(realpath "$(mktemp -d)")
    trap 'rm -rf "$outside"' EXIT
    cd "$outside"
}

# use_package PREFIX
use_package() {
    run_tool "$1"
    build_with_pkg_config "$1"
    LD_LIBRARY_PATH=$1/$LIBDIR run_shared ./app
    build_with_package "$1"
}

check_deb() {
    go_outside
    "$CPACK" --config "$BUILD/CPackConfig.cmake" -G DEB
    local deb
    deb=libxfer_${VERSION}_$(dpkg --print-architecture).deb
    dpkg-deb --info "$deb"
    [[ $(dpkg-deb --field "$deb" Depends) =~ ^libc6\ \([^,]*$ ]] || fail "it needs more than libc"
    [[ $(dpkg-deb --info "$deb" postinst) == *ldconfig* ]] || fail "it does not run ldconfig"
    dpkg-deb --extract "$deb" root
    use_package "$PWD/root/usr"
}

check_tar_gz() {
    go_outside
    "$CPACK" --config "$BUILD/CPackConfig.cmake" -G TGZ
    mkdir unpacked
    tar -xf libxfer-"$VERSION"-*.tar.gz -C unpacked --strip-components=1
    use_package "$PWD/unpacked"
}

# make_repository FOLDER: of the working tree as it is now, which need not be in a repository itself.
make_repository() {
    git init --quiet --bare "$1"
    mkdir -p "$1/info"
    echo "/${BUILD#"$SOURCE"/}/" >"$1/info/exclude"
    local git=(git -C "$SOURCE" --git-dir="$1" --work-tree="$SOURCE" -c user.name=test -c user.email=)
    "${git[@]}" add --all
    "${git[@]}" commit --quiet --message release
    "${git[@]}" tag release
}

check_fetch_content() {
    go_outside
    unset "${!GIT_@}"
    export GIT_CONFIG_GLOBAL=/dev/null
    make_repository "$PWD/libxfer.git"
    mkdir build
    # One architecture shows as much of nvcc's part as all of them.
    (cd build && build_with_cmake fetch_content -DLIBXFER_URL="file://$outside/libxfer.git" \
        -DXFER_BUILD_TOOLS=ON -DXFER_INSTALL=ON -DCMAKE_INSTALL_BINDIR="$BINDIR" -DXFER_CUDA_ARCH=sm_80)
    "$CMAKE" --install build --prefix "$PWD/prefix"
    rm -rf build libxfer.git
    run_tool "$PWD/prefix"
    run_shared "prefix/$BINDIR/with_shared"
    run_static "prefix/$BINDIR/with_static"
}

check_headers() {
    diff -r "$SOURCE/include/xfer" "$include/xfer"
    local header
    for header in "$include"/xfer/*.h; do
        echo "#include <xfer/${header##*/}>" | tee alone.c
        "$CC" -std=c11 "${strict[@]}" -Wstrict-prototypes -fsyntax-only alone.c
        "$cxx" -std=c++11 "${strict[@]}" -fsyntax-only -x c++ alone.c
        # Vendor headers can be on the system's own include path, so look at what was read.
        "$CC" -I"$include" -M alone.c >read.txt
        if sed 's|/xfer/[a-z_]*\.h||g' read.txt | grep -E '/(CL/[a-z_]*|cuda[a-zA-Z_]*)\.h'; then
            fail "${header##*/} includes a vendor header"
        fi
    done
}

check_exports() {
    (cd "$include" && printf '#include <%s>\n' xfer/*.h) >all.h
    "$CC" -I"$include" -E -P all.h | grep -oE '\bxfer_[a-z0-9_]+\(' | tr -d '(' | sort -u >declared
    # Symbols of type A are the names of the version nodes.
    nm --dynamic --defined-only "$library" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' |
        sort -u >exported
    diff -u declared exported || fail "the exports are not the functions that the headers declare"

    # This links only if every declaration has C linkage.
    {
        echo '#include "all.h"'
        sed 's/.*/auto *use_& = &;/' declared
        echo 'int main() {}'
    } >all.cpp
    "$cxx" -std=c++11 "${strict[@]}" all.cpp "$library" -o all
}

check_dependencies() {
    needed_libraries "$library" | tee needed
    grep -q '^libc\.so' needed || fail "libc is not among the libraries that were found"
    # The dynamic loader is the part of libc that has thread-local storage.
    if grep -vE '^(libc|libpthread|libdl|ld-linux[a-z0-9_-]*)\.so' needed; then
        fail "the shared library needs more than libc"
    fi
}

rm -rf "${WORK:?}/$1"
mkdir -p "$WORK/$1"
cd "$WORK/$1"
"check_$1"
