# shellcheck shell=bash
# Set-up that the scripts share. A thing counts as present when it works, wherever it came
# from; only what does not work is installed, with apt. Nothing here changes the working directory.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=$(nproc)
wanted=()
apt_updated=false

# CMake does not search the compiler's own variables.
export CMAKE_INCLUDE_PATH=${CMAKE_INCLUDE_PATH:-}:${CPATH:-}:${C_INCLUDE_PATH:-}
export CMAKE_LIBRARY_PATH=${CMAKE_LIBRARY_PATH:-}:${LIBRARY_PATH:-}
if [[ -z ${CMAKE_GENERATOR:-} ]] && command -v ninja >/dev/null; then
    export CMAKE_GENERATOR=Ninja
fi

say() {
    echo "==> $*" >&2
}

die() {
    echo "$0: $*" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Prints the CUDA toolkit's folder, or fails.
cuda_toolkit() {
    local nvcc
    for nvcc in "${CUDACXX:-}" "${CUDAToolkit_ROOT:-}/bin/nvcc" "$(command -v nvcc)" \
        "${CUDA_PATH:-}/bin/nvcc" /usr/local/cuda/bin/nvcc; do
        if [[ -x $nvcc ]]; then
            dirname "$(dirname "$nvcc")"
            return
        fi
    done
    return 1
}

# compile SOURCE [ARGUMENT...]: quietly runs the C compiler with the paths that CMake will search.
compile() {
    local flags=() folders folder
    IFS=: read -ra folders <<<"${CMAKE_PREFIX_PATH:-}:$(cuda_toolkit)"
    for folder in "${folders[@]}"; do
        [[ -z $folder ]] || flags+=(-I"$folder/include" -L"$folder/lib" -L"$folder/lib64"
            -L"$folder/lib/$(uname -m)-linux-gnu")
    done
    CPATH=$CMAKE_INCLUDE_PATH LIBRARY_PATH=$CMAKE_LIBRARY_PATH:${LD_LIBRARY_PATH:-} \
        "${CC:-cc}" "${flags[@]}" -x c - "${@:2}" <<<"$1" &>/dev/null
}

# links HEADER [LIBRARY...]
links() {
    compile "#include <$1>"$'\nint main(void) { return 0; }' "${@:2}" -o /dev/null
}

have_opencl_device() {
    local program status=0
    program=$(mktemp)
    compile '#include <CL/cl.h>
        int main(void)
        {
            cl_platform_id platforms[16];
            cl_uint count = 0, devices = 0;
            clGetPlatformIDs(16, platforms, &count);
            for (cl_uint i = 0; i < count && i < 16 && !devices; i++)
                clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 0, NULL, &devices);
            return !devices;
        }' -l:libOpenCL.so.1 -o "$program" && "$program" || status=1
    rm -f "$program"
    return $status
}

# want PACKAGE COMMAND...: notes the package for install_wanted, unless the command succeeds.
want() {
    "${@:2}" &>/dev/null || wanted+=("$1")
}

apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    have apt-get || return
    if ((EUID != 0)); then
        have sudo || return
        apt=(sudo "${apt[@]}")
    fi
    say "installing $*"
    if ! $apt_updated; then
        # One broken source must not stop an install from the others.
        "${apt[@]}" update >&2 || true
        apt_updated=true
    fi
    "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# install_wanted [REACTION]: on failure calls REACTION, by default `die`, with a message.
install_wanted() {
    if ((${#wanted[@]} > 0)) && ! apt_install "${wanted[@]}"; then
        "${1:-die}" "could not install ${wanted[*]}: that takes apt-get, a network, and root or sudo"
    fi
    wanted=()
}

# The later steps need the compiler in order to tell what is missing.
set_up_compiler() {
    want gcc have "${CC:-cc}"
    want libc6-dev links stdio.h
    want cmake cmake --version
    [[ ${CMAKE_GENERATOR:-} == Ninja ]] || want make have make
    if cuda_toolkit >/dev/null; then
        want g++ have "${CUDAHOSTCXX:-g++}"
    fi
    install_wanted
}

# set_up_libraries REACTION: what the library, the example and a first program use.
# See install_wanted.
set_up_libraries() {
    want pkg-config have pkg-config
    want libhwloc-dev links hwloc.h -lhwloc
    want libpng-dev links png.h -lpng -lz
    want opencl-c-headers links CL/cl.h
    want ocl-icd-libopencl1 links stdio.h -l:libOpenCL.so.1
    install_wanted "$1"
    want pocl-opencl-icd have_opencl_device
    install_wanted "$1"
}

# Without a toolkit, the CUDA backend and its fake driver are built with the cuda.h that NVIDIA
# publishes on PyPI. Sets XFER_CUDA_INCLUDE_DIR, unless the caller did.
set_up_cuda_header() {
    if [[ -n ${XFER_CUDA_INCLUDE_DIR:-} ]] || cuda_toolkit >/dev/null; then
        return
    fi
    local folder=$root/build-cuda-header wheel=nvidia-cuda-runtime==13.0.96
    XFER_CUDA_INCLUDE_DIR=$folder/nvidia/cu13/include
    [[ ! -f $XFER_CUDA_INCLUDE_DIR/cuda.h ]] || return 0
    want python3-pip python3 -m pip --version
    install_wanted
    say "no CUDA toolkit: fetching $wheel for its cuda.h"
    quietly python3 -m pip install --no-deps --only-binary=:all: --upgrade --target "$folder" \
        "$wheel" || die "no cuda.h: install the CUDA toolkit, or set XFER_CUDA_INCLUDE_DIR"
}

set_up_tests() {
    set_up_compiler
    want g++ have "${CXX:-c++}"
    want libcmocka-dev pkg-config --exists cmocka
    want openmpi-bin have mpiexec
    want libopenmpi-dev mpicc -E -include mpi.h -x c /dev/null
    set_up_libraries die
    set_up_python
}

# Puts a virtual environment with NumPy, gcovr and the linters first on PATH, and before CMake.
set_up_python() {
    # The linters' verdicts change between versions.
    local packages=('numpy>=2.1' 'ruff==0.17.*' 'mypy==2.5.*' 'gcovr==8.9.*')
    local folder=$root/build-python
    if [[ $(cat "$folder/packages" 2>/dev/null) != "$folder ${packages[*]}" ]] ||
        ! "$folder/bin/python3" -c 'import gcovr, mypy, numpy, ruff' &>/dev/null; then
        want python3-venv python3 -c 'import ensurepip'
        install_wanted
        say "installing ${packages[*]} in $folder"
        quietly python3 -m venv --clear --system-site-packages "$folder"
        quietly "$folder/bin/python3" -m pip install --no-compile "${packages[@]}" ||
            die "could not install ${packages[*]}: that takes Python 3.10 or later, and PyPI"
        echo "$folder ${packages[*]}" >"$folder/packages"
    fi
    export VIRTUAL_ENV=$folder PATH=$folder/bin:$PATH
}

# The verdicts of LLVM's tools change between versions, so this one is preferred.
llvm=14

llvm_tool() {
    command -v "$1-$llvm" || command -v "$1"
}

set_up_abi() {
    set_up_compiler
    want abigail-tools have abidiff
    install_wanted
}

set_up_lint() {
    local tool
    for tool in clang-format clang-tidy; do
        llvm_tool "$tool" >/dev/null || apt_install "$tool-$llvm" || wanted+=("$tool")
    done
    want shellcheck have shellcheck
    want doxygen have doxygen
    install_wanted
    set_up_abi
    set_up_cuda_header
}

# unpack_source BINARY_PACKAGE FOLDER: the distribution's source for it, with apt's own settings and
# lists left as they are.
unpack_source() {
    local state mirror suite
    have apt-get || die "the source of $1 can be fetched only with apt-get"
    # A machine may come with packages but no lists.
    [[ $(apt-cache madison "$1") ]] || apt_install "$1"
    read -r _ _ _ _ mirror suite _ < <(apt-cache madison "$1")
    state=$(mktemp -d)
    mkdir -p "$state/lists/partial" "$2"
    echo "deb-src $mirror ${suite%/*} ${suite##*/}" >"$state/sources.list"
    local apt=(apt-get -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state")
    say "fetching the source of $1"
    quietly "${apt[@]}" update
    (cd "$state" && quietly "${apt[@]}" source --download-only "$1")
    tar -xf "$state"/*.orig.tar.?z -C "$2" --strip-components=1
    rm -rf "$state"
}

# set_up_aarch64 FOLDER: the cross compiler and qemu, and cmocka for that target in FOLDER. A
# packaged one would mean adding an architecture to the system, and on Ubuntu a mirror.
set_up_aarch64() {
    want gcc-aarch64-linux-gnu have aarch64-linux-gnu-gcc
    want libc6-dev-arm64-cross test -f /usr/aarch64-linux-gnu/include/stdio.h
    want qemu-user have qemu-aarch64
    want xz-utils have xz
    install_wanted
    [[ ! -f $1/lib/pkgconfig/cmocka.pc ]] || return 0
    unpack_source libcmocka-dev "$1/source"
    quietly cmake -S "$1/source" -B "$1/build" --toolchain "$root/cmake/aarch64-linux-gnu.cmake" \
        -DCMAKE_INSTALL_PREFIX="$1" -DCMAKE_INSTALL_LIBDIR=lib -DWITH_EXAMPLES=OFF
    build "$1/build"
    quietly cmake --install "$1/build"
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# configure_tests FOLDER [OPTION...]: the whole project, with warnings as errors.
configure_tests() {
    quietly cmake -S "$root" -B "$1" -DXFER_BUILD_TESTS=ON -DXFER_BUILD_EXAMPLES=ON \
        -DXFER_WERROR=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:2}"
}

# configure_all_backends FOLDER [OPTION...]: the same, and a part that is off is an error.
configure_all_backends() {
    set_up_cuda_header
    configure_tests "$@" ${XFER_CUDA_INCLUDE_DIR:+"-DXFER_CUDA_INCLUDE_DIR=$XFER_CUDA_INCLUDE_DIR"}
    local part
    for part in CUDA OPENCL HWLOC; do
        built_with "$1" $part || die "$part is off, so it would go untested; 'cmake $1' says why"
    done
}

# built_with FOLDER CUDA|OPENCL|HWLOC
built_with() {
    grep -q "XFER_HAVE_$2=1" "$1/compile_commands.json"
}

# build FOLDER [TARGET...]
build() {
    quietly cmake --build "$1" --parallel "$jobs" ${2:+--target "${@:2}"}
}
