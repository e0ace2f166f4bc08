"""Makes each mistake of table.py in a copy of the tree, and expects its tests to fail."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

from table import MUTANTS, Mutant

ROOT = Path(__file__).resolve().parents[2]
PARTS = ["bench", "cmake", "include", "src", "tests", "third_party"]

# The suite ends a test that hangs well before this.
LIMIT_SECONDS = 300

# A mutant's `device` is a list of these.
DEVICES = {
    "host": "XFER_DEFAULT_DEVICE=host",
    "cuda": "XFER_DEFAULT_DEVICE=cuda",
    "opencl": "XFER_DEFAULT_DEVICE=opencl",
    "nvidia": "OPENCL_LAYER_MODE=nvidia",
    "no_peers": "FAKE_CUDA_NO_PEERS=1",
    "direct": "XFER_STRATEGY=direct",
    "staged": "XFER_STRATEGY=staged",
    "kernel": "XFER_STRATEGY=kernel",
    "tiny_ring": "XFER_STAGING_MIB=2",
}


def cmake(*arguments: str | Path) -> None:
    result = subprocess.run(["cmake", *arguments], capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stdout + result.stderr)


def build(folder: Path, *targets: str) -> None:
    cmake("--build", folder, "--parallel", str(len(os.sched_getaffinity(0))), "--target", *targets)


def copy_if_changed(source: str | Path, target: str | Path) -> None:
    """The copy's time is now, so that a file which an interrupted run left wrong is rebuilt."""
    if not Path(target).exists() or Path(source).read_bytes() != Path(target).read_bytes():
        shutil.copy(source, target)


def copy_tree(tree: Path) -> None:
    for part in PARTS:
        shutil.copytree(ROOT / part, tree / part, copy_function=copy_if_changed, dirs_exist_ok=True)
    copy_if_changed(ROOT / "CMakeLists.txt", tree / "CMakeLists.txt")
    for file in tree.rglob("*.c"):
        if not (ROOT / file.relative_to(tree)).exists():
            file.unlink()


def failure(folder: Path, mutant: Mutant) -> str | None:
    """Runs the mutant's tests, and names the first that fails."""
    environment = {
        **os.environ,
        "XFER_THREADS": "2",
        "FAKE_CUDA_STRICT": "1",
        "LD_LIBRARY_PATH": str(folder / "fake_cuda"),
        "OPENCL_LAYERS": str(folder / "tests/opencl_layer/libopencl_layer.so"),
        "OPENCL_LAYER_MODE": "discrete",
        "CMOCKA_TEST_ABORT": "1",
        **dict(DEVICES[word].split("=") for word in mutant.device.split()),
    }
    result = subprocess.run(
        [folder / "bin/xfer_conformance", *mutant.tests.split()],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=LIMIT_SECONDS,
        check=False,
    )
    if not result.returncode:
        return None
    failed = re.findall(r"\[  FAILED  \] (\w+)$", result.stdout, re.MULTILINE)
    started = re.findall(r"\[ RUN      \] (\w+)", result.stdout)
    return str(failed[0] if failed else started[-1] if started else result.stdout)


def survives(folder: Path, tree: Path, mutant: Mutant) -> bool:
    file = tree / "src" / mutant.file
    text = file.read_text()
    file.write_text(text.replace(mutant.right, mutant.wrong))
    try:
        build(folder, "xfer", "fake_cuda")
        caught_by = failure(folder, mutant)
    finally:
        file.write_text(text)
    print(f"{mutant.name}: {caught_by or 'SURVIVED'}", flush=True)
    return not caught_by


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the copy and its build")
    parser.add_argument("patterns", nargs="*", default=["*"], help="of the mutants' names")
    parser.add_argument("-D", action="append", default=[], help="a setting for CMake")
    parser.add_argument("--dry-run", action="store_true", help="only check that they still apply")
    options = parser.parse_args()
    chosen = [m for m in MUTANTS if any(fnmatch(m.name, p) for p in options.patterns)]
    if not chosen:
        sys.exit("no mutant has such a name")
    stale = [m.name for m in chosen if (ROOT / "src" / m.file).read_text().count(m.right) != 1]
    if stale:
        sys.exit(f"update table.py; their text is not in src exactly once: {' '.join(stale)}")
    if options.dry_run:
        return

    tree, folder = options.folder.resolve() / "tree", options.folder.resolve() / "build"
    copy_tree(tree)
    settings = ["XFER_BUILD_TESTS=ON", "XFER_BUILD_TOOLS=OFF", "XFER_INSTALL=OFF"]
    settings += ["XFER_CUDA_ARCH=sm_80", *options.D]
    cmake("-S", tree, "-B", folder, *(f"-D{setting}" for setting in settings))
    build(folder, "xfer_conformance")
    for mutant in {(m.device, m.tests): m for m in chosen}.values():
        if failed := failure(folder, mutant):
            sys.exit(f"the tests of {mutant.name} fail without it: {failed}")

    survivors = [m.name for m in chosen if survives(folder, tree, m)]
    if survivors:
        sys.exit(f"{len(survivors)} of {len(chosen)} survived: {' '.join(survivors)}")
    print(f"all {len(chosen)} were caught")


if __name__ == "__main__":
    main()
