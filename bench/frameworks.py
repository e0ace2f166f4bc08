"""Times a pageable PyTorch or NumPy array crossing the link, by libxfer and by its framework.

usage: frameworks.py LIBXFER.SO

Every route starts from the same array and ends, complete, in the same preallocated one. libxfer's
time includes the DLPack exchange. Each figure is the median of a few rounds, each on fresh data,
and every result is checked. The "pinned" column is the framework's copy of equally fresh data from
or to a packed array that is pinned already, which no route from pageable memory can be expected to
beat. The exit status is 1 if a case misses the target. It needs a CUDA GPU, PyTorch and CuPy.
"""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import cupyx
import numpy as np
import torch

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "foreign"))
from libxfer import Library

MIB = 1 << 20
SIZES = (16 * MIB, 64 * MIB, 256 * MIB)
TARGET = 2.0
ROUNDS = 5
SETTLE = 0.025  # Seconds for the last route's threads to stop spinning.
HOPELESS = 1.5  # A route this much slower than the framework's best is not timed further.
COLUMNS, MARGIN = 4096, 128  # A slice leaves out the margin at each end of every row.

Routes = dict[str, Callable[[], object]]


@dataclass
class Case:
    """Both arrays are float32. `pinned` is the framework's staging memory, allocated once."""

    host: Any
    device: Any
    pinned: Any
    up: bool


def torch_routes(case: Case) -> Routes:
    host, device, pinned = case.host, case.device, case.pinned
    if case.up:
        return {
            "copy_": lambda: device.copy_(host),
            "pin_memory": lambda: device.copy_(host.pin_memory(), non_blocking=True),
            "kept pinned": lambda: device.copy_(pinned.copy_(host), non_blocking=True),
        }
    return {
        "copy_": lambda: host.copy_(device),
        "kept pinned": lambda: host.copy_(pinned.copy_(device)),
    }


def cupy_routes(case: Case) -> Routes:
    host, device, pinned = case.host.numpy(), cupy.from_dlpack(case.device), case.pinned

    def up_through_pinned() -> None:
        np.copyto(pinned, host)
        device.set(pinned)

    def down_in_place() -> None:
        if host.flags.c_contiguous:
            device.get(out=host)
        else:
            np.copyto(host, device.get())

    if case.up:
        return {
            "set": lambda: device.set(np.ascontiguousarray(host)),
            "asarray": lambda: cupy.copyto(device, cupy.asarray(host)),
            "kept pinned": up_through_pinned,
        }
    return {"get": down_in_place, "kept pinned": lambda: np.copyto(host, device.get(out=pinned))}


def time_once(case: Case, route: Callable[[], object]) -> float:
    # Through NumPy, since PyTorch's threads would still be spinning when the clock starts.
    src = case.host.numpy() if case.up else case.device
    src += 1
    torch.cuda.synchronize()
    start = time.perf_counter()
    route()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def check(case: Case, name: str) -> None:
    if not torch.equal(case.host.cuda(), case.device):
        sys.exit(f"wrong data after {name}")


def measure(case: Case, name: str, route: Callable[[], object], to_beat: float) -> float:
    time.sleep(SETTLE)
    time_once(case, route)
    times = [time_once(case, route)]
    while len(times) < ROUNDS and min(times) < HOPELESS * to_beat:
        times.append(time_once(case, route))
    check(case, name)
    return statistics.median(times)


def best_of(case: Case, routes: Routes) -> tuple[float, str]:
    best = (float("inf"), "")
    for name, route in reversed(routes.items()):
        best = min(best, (measure(case, name, route, best[0]), name))
    return best


def pinned_limit(device: Any, pinned: Any, framework: str, up: bool) -> float:
    """The time of the framework's own copy, when the host's array is the pinned one."""
    if framework == "PyTorch":
        case = Case(pinned, device, None, up)
        route = partial(device.copy_, pinned) if up else partial(pinned.copy_, device)
    else:
        case, array = Case(torch.from_numpy(pinned), device, None, up), cupy.from_dlpack(device)
        route = partial(array.set, pinned) if up else partial(array.get, out=pinned)
    return measure(case, "pinned", route, float("inf"))


def libxfer_route(xfer: Library, case: Case, framework: str) -> Callable[[], object]:
    host, device = case.host, case.device
    if framework == "NumPy":
        host, device = host.numpy(), cupy.from_dlpack(device)
    return lambda: xfer.copy(device, host) if case.up else xfer.copy(host, device)


def run_size(xfer: Library, size: int) -> list[float]:
    """Prints a line for each case, and gives the ratios."""
    shape = (size // (4 * COLUMNS), COLUMNS)
    device = torch.rand(shape, device="cuda")
    hosts = {
        "whole": torch.rand(shape),
        "sliced": torch.rand(shape[0], COLUMNS + 2 * MARGIN)[:, MARGIN:-MARGIN],
    }
    frameworks = {
        "PyTorch": (torch_routes, torch.zeros(shape, pin_memory=True)),
        "NumPy": (cupy_routes, cupyx.zeros_pinned(shape, np.float32)),
    }
    ratios = []
    for framework, (routes, pinned) in frameworks.items():
        limits = {up: pinned_limit(device, pinned, framework, up) for up in (True, False)}
        for cut, host in hosts.items():
            for up in (True, False):
                case = Case(host, device, pinned, up)
                theirs, route = best_of(case, routes(case))
                ours = measure(case, "libxfer", libxfer_route(xfer, case, framework), float("inf"))
                ratios.append(theirs / ours)
                missed = "  missed" + (", as does pinned" if theirs / limits[up] < TARGET else "")
                print(
                    f"{framework:8}{size // MIB:4} MiB  {cut:7}{'up' if up else 'down':5}"
                    f"{size / ours / 1e9:8.1f}{size / limits[up] / 1e9:8.1f}"
                    f"{size / theirs / 1e9:11.1f}  {route:12}"
                    f"{ratios[-1]:6.2f}{'' if ratios[-1] >= TARGET else missed}",
                    flush=True,
                )
    return ratios


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    torch.zeros(1, device="cuda")
    xfer = Library(sys.argv[1])
    xfer.call("device_warm_up", None, None)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}")
    print(f"{'GB/s':30}{'libxfer':>8}{'pinned':>8}{'framework':>11}  {'its route':12}{'ratio':>6}")
    ratios = [ratio for size in SIZES for ratio in run_size(xfer, size)]
    met = sum(ratio >= TARGET for ratio in ratios)
    print(f"{met} of {len(ratios)} cases reach {TARGET:g}x")
    return 0 if met == len(ratios) else 1


if __name__ == "__main__":
    sys.exit(main())
