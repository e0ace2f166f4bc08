"""Times the cases of a sweep with PyTorch and CuPy, and with libxfer in the same process.

xfer bench --sweep --list --json >cases.json   # or the report of a sweep that has run
python3 bench/frameworks.py path/to/libxfer.so cases.json >frameworks.json

It takes the cases that make one copy at a time between pageable, pinned or device memory, and runs
them all cache-warm. Every route starts from the same arrays and ends, complete, in the same
preallocated ones; arrays and views are made beforehand. Each figure is the median of a few rounds
on fresh data, and every route's result is checked. The report has the form of a sweep's, and a
table goes to standard error. It needs a CUDA GPU, PyTorch and CuPy.
"""

import argparse
import fnmatch
import json
import math
import random
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import torch

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "foreign"))
from libxfer import Library, View

MIB = 1 << 20
MOST_BYTES = 256 * MIB
LEAST_ROUNDS, MOST_ROUNDS, ROUTE_SECONDS = 3, 25, 0.005
HOPELESS = 1.5  # A route this much slower than the best peer is not timed further.
SLOW = 0.02  # Seconds. A round this long needs no warm-up, unless it compiled a kernel.
THREADED_BYTES, QUIET = 32 << 10, 0.005  # From this size, threads may spin on after a copy.

Json = dict[str, Any]
Route = Callable[[], object]


def span_of(case: Json, side: str) -> int:
    return int(case[side]["offset"] + case[side]["slice_pitch"] * case["extent"][2])


def cut(pool: Any, case: Json, side: str) -> list[Any]:
    """The case's entries in a tensor of bytes, with the widest element that they allow."""
    width, rows, slices = case["extent"]
    width *= case["elem_size"]
    lengths = [width, *case["host"].values(), *case["device"].values()]
    dtype, size = (torch.int32, 4) if math.gcd(*lengths) % 4 == 0 else (torch.uint8, 1)
    offset, row, plane = (case[side][key] // size for key in ("offset", "row_pitch", "slice_pitch"))
    box = pool.view(dtype).as_strided((slices, rows, width // size), (plane, row, 1), offset)
    if case["style"] != "batched":
        return [box.squeeze(1).squeeze(0)]
    if case["strided"]:
        return list(box)
    pieces = list(box[0])
    random.Random(side).shuffle(pieces)
    return pieces


class Pools:
    """Bytes for the largest case. Each case starts at their beginning."""

    def __init__(self, cases: list[Json]) -> None:
        size = -(-max(span_of(c, side) for c in cases for side in ("host", "device")) // MIB) * MIB
        self.device, self.spare = (
            torch.randint(256, (size,), dtype=torch.uint8, device="cuda") for _ in range(2)
        )
        self.staging = torch.empty(size, dtype=torch.uint8, pin_memory=True)
        self.outer = {
            "pageable": self.spare.cpu(),
            "pinned": self.staging.copy_(self.spare),  # Such a case needs no staging.
            "device": self.spare.flip(0),
        }


@dataclass
class Arrays:
    """A tensor for each entry. `staged` is packed and pinned, and `landed` is its device twin."""

    case: Json
    pools: Pools
    outer: list[Any]
    inner: list[Any]
    staged: Any
    landed: Any

    @classmethod
    def of(cls, case: Json, pools: Pools) -> "Arrays":
        outer = cut(pools.outer[case["kind"]], case, "host")
        staged, landed = (
            pool[: case["bytes"]].view(outer[0].dtype).view(len(outer), *outer[0].shape)
            for pool in (pools.staging, pools.spare)
        )
        return cls(case, pools, outer, cut(pools.device, case, "device"), staged, landed)

    @property
    def down(self) -> bool:
        return bool(self.case["direction"] == "down")

    def in_order(self, outer: Any, inner: Any) -> tuple[Any, Any]:
        """The destination, then the source."""
        return (outer, inner) if self.down else (inner, outer)

    def refresh(self) -> None:
        if len(self.outer) == 1:
            src = self.in_order(self.outer, self.inner)[1][0]
        elif self.down:
            src = self.pools.device[: span_of(self.case, "device")]
        else:
            src = self.pools.outer[self.case["kind"]][: span_of(self.case, "host")]
        # Through NumPy, since PyTorch's threads would still be spinning when the clock starts.
        src = src if src.is_cuda else src.numpy()
        src += 1

    def agree(self) -> bool:
        span = span_of(self.case, "host")
        self.pools.spare[:span].copy_(self.pools.outer[self.case["kind"]][:span])
        twins = cut(self.pools.spare, self.case, "host")
        return bool(torch.equal(torch.stack(twins), torch.stack(self.inner)))


def for_each(step: Callable[..., object], *columns: Any) -> Route:
    rows = list(zip(*columns, strict=True))
    return lambda: [step(*row) for row in rows]


def torch_routes(a: Arrays) -> dict[str, Route]:
    dst, src = a.in_order(a.outer, a.inner)
    routes = {"copy_": for_each(lambda d, s: d.copy_(s, non_blocking=True), dst, src)}
    if a.case["kind"] == "device" and len(dst) > 1:
        routes["foreach"] = lambda: torch._foreach_copy_(dst, src)
    if a.case["kind"] != "pageable":
        return routes

    def through_pinned(to: Any, pinned: Any, origin: Any) -> None:
        to.copy_(pinned.copy_(origin), non_blocking=True)

    second, first = a.in_order(a.staged, a.landed)
    parts = list(second)

    def packed() -> None:
        second.copy_(torch.stack(src, out=first))
        torch._foreach_copy_(dst, parts)

    routes["kept pinned"] = packed if len(dst) > 1 else for_each(through_pinned, dst, a.staged, src)
    if not a.down:
        routes["pin_memory"] = for_each(
            lambda d, s: d.copy_(s.pin_memory(), non_blocking=True), dst, src
        )
    return routes


def cupy_put(device: Any, host: Any) -> None:
    if device.flags.c_contiguous:
        device.set(np.ascontiguousarray(host))
    else:
        cupy.copyto(device, cupy.asarray(host))


def cupy_get(host: Any, device: Any) -> None:
    if host.flags.c_contiguous:
        device.get(out=host)
    else:
        np.copyto(host, device.get())


def cupy_routes(a: Arrays) -> dict[str, Route]:
    def arrays(tensors: Any) -> list[Any]:
        return [cupy.from_dlpack(t) if t.is_cuda else t.numpy() for t in tensors]

    dst, src = a.in_order(arrays(a.outer), arrays(a.inner))
    if a.case["kind"] == "device":
        return {"copyto": for_each(cupy.copyto, dst, src)}
    routes = (
        {"get": for_each(cupy_get, dst, src)} if a.down else {"set": for_each(cupy_put, dst, src)}
    )
    inward, outward = (cupy_get, np.copyto) if a.down else (np.copyto, cupy_put)
    if a.case["kind"] == "pageable":
        routes["kept pinned"] = for_each(
            lambda d, p, s: (inward(p, s), outward(d, p)), dst, arrays(a.staged), src
        )
    return routes


def view_of(tensor: Any) -> View:
    view = View(origin=tensor.data_ptr(), elem_size=tensor.element_size(), axes=tensor.dim())
    view.extent[: view.axes] = tuple(tensor.shape)[::-1]
    view.stride[: view.axes] = [step * view.elem_size for step in tensor.stride()[::-1]]
    return view


def libxfer_route(xfer: Library, queue: int, a: Arrays) -> Route:
    dst, src = ((View * len(side))(*map(view_of, side)) for side in a.in_order(a.outer, a.inner))
    to, origin = dst[0], src[0]
    if a.case["style"] == "blocking":
        return lambda: xfer.call("copy", to, origin)
    if a.case["style"] == "queued":
        return lambda: (xfer.call("copy_async", queue, to, origin), xfer.call("queue_wait", queue))
    return lambda: (
        xfer.call("copy_batch", queue, dst, src, len(dst)),
        xfer.call("queue_wait", queue),
    )


def time_once(route: Route) -> tuple[float, float]:
    """Seconds, and this thread's CPU seconds."""
    torch.cuda.synchronize()
    cpu, start = time.thread_time(), time.perf_counter()
    route()
    torch.cuda.synchronize()
    return time.perf_counter() - start, time.thread_time() - cpu


def others_cpu_time(a: Arrays) -> float:
    """That of all other threads, once they have stopped spinning."""
    before, now = -math.inf, time.process_time() - time.thread_time()
    deadline = time.perf_counter() + 10 * QUIET
    while a.case["bytes"] >= THREADED_BYTES and now - before > QUIET / 4:
        time.sleep(QUIET)
        before, now = now, time.process_time() - time.thread_time()
        if time.perf_counter() > deadline:
            break
    return now


def measure(a: Arrays, route: Route, to_beat: float, may_compile: bool) -> Json:
    others = time.process_time() - time.thread_time()
    deadline = time.perf_counter() + ROUTE_SECONDS
    rounds: list[tuple[float, float]] = []
    while len(rounds) <= (MOST_ROUNDS if time.perf_counter() < deadline else LEAST_ROUNDS):
        a.refresh()
        rounds.append(time_once(route))
        best = min(seconds for seconds, _ in rounds)
        warm = len(rounds) > 2 or (best > SLOW and len(rounds) > may_compile)
        if warm and best > HOPELESS * to_beat:
            break
    others = (others_cpu_time(a) - others) / len(rounds)
    if not a.agree():
        raise RuntimeError("it left wrong data")
    seconds, own = map(statistics.median, zip(*(rounds[1:] or rounds), strict=True))
    return {
        "outcome": "measured",
        "samples": len(rounds[1:] or rounds),
        "seconds": seconds,
        "cpu_seconds": own + others,
        "cpu_seconds_per_gb": (own + others) / a.case["bytes"] * 1e9,
    }


def run_case(xfer: Library, queue: int, a: Arrays, rates: dict[str, float]) -> Json:
    routes = {"libxfer": libxfer_route(xfer, queue, a)}
    routes |= {f"PyTorch {name}": route for name, route in torch_routes(a).items()}
    routes |= {f"CuPy {name}": route for name, route in cupy_routes(a).items()}
    timings: dict[str, Json] = {}
    best = (math.inf, "")
    for name, route in routes.items():
        try:
            timings[name] = measure(a, route, best[0], may_compile=name != "libxfer")
        except Exception as error:  # One route's failure must not end the run.
            timings[name] = {"outcome": "failed", "reason": str(error)}
            print(f"{a.case['name']}: {name} FAILED: {error}", file=sys.stderr)
        if name != "libxfer" and "seconds" in timings[name]:
            best = min(best, (timings[name]["seconds"], name))

    own = timings["libxfer"].get("seconds")
    if own is None or not best[1]:
        return {"outcome": "failed", "contenders": timings}
    rate = rates.get(a.case["direction"])
    return {
        "outcome": "measured",
        "best_peer": best[1],
        "over_peer": best[0] / own,
        "behind_peer": own > max(best[0] * 1.05, best[0] + 1e-6),
        "limit_share": a.case["bytes"] / own / rate if rate else None,
        "contenders": timings,
    }


def pinned_rates(pools: Pools) -> dict[str, float]:
    def rate(dst: Any, src: Any) -> float:
        times = [time_once(lambda: dst.copy_(src, non_blocking=True))[0] for _ in range(7)]
        return float(len(src) / statistics.median(times))

    return {"up": rate(pools.spare, pools.staging), "down": rate(pools.staging, pools.spare)}


def read_cases(path: Path, glob: str) -> tuple[int, list[Json]]:
    """Gives the seed too. A report's own figures are left behind."""
    sweep = json.loads(path.read_text(encoding="utf-8"))
    keys = (
        "kind direction style bytes copies entries strided odd anchor elem_size extent host device"
    )
    return sweep["seed"], [
        {key: case[key] for key in keys.split()}
        | {"name": case["name"].replace("/cold/", "/warm/")}
        for case in sweep["cases"]
        if case["copies"] == 1
        and case["direction"] != "alloc"
        and case["kind"] != "zero-copy"
        and not (case["anchor"] and case["cold"])
        and case["bytes"] <= MOST_BYTES
        and fnmatch.fnmatch(case["name"], glob)
    ]


def show(case: Json) -> None:
    if case["outcome"] == "measured":
        own = case["contenders"]["libxfer"]["seconds"]
        print(
            f"{case['name']:68}{own * 1e6:10.1f} us{case['bytes'] / own / 1e9:7.1f} GB/s"
            f"{case['over_peer']:7.2f}x {case['best_peer']}{': behind' * case['behind_peer']}",
            file=sys.stderr,
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("library", help="libxfer.so")
    parser.add_argument("sweep", type=Path, help="JSON from xfer bench --sweep")
    parser.add_argument("--filter", default="*", help="a glob for the names of the cases")
    parser.add_argument("--budget", type=float, default=18, help="start no case after so many s")
    options = parser.parse_args()
    deadline = time.perf_counter() + options.budget
    try:
        seed, cases = read_cases(options.sweep, options.filter)
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"{options.sweep} is not a sweep: {error!r}")
    if not cases:
        sys.exit(f"{options.sweep} has no such case")

    pools = Pools(cases)
    xfer = Library(options.library)
    xfer.call("device_warm_up", None, None)
    queue = xfer.make("queue_create", None)
    rates = pinned_rates(pools)
    for case in cases:
        if time.perf_counter() > deadline:
            case |= {"outcome": "not run", "reason": "the budget was spent"}
            continue
        try:
            case |= run_case(xfer, queue, Arrays.of(case, pools), rates)
        except Exception as error:  # Nor must one case's.
            case |= {"outcome": "failed", "reason": str(error)}
            print(f"{case['name']} FAILED: {error}", file=sys.stderr)
        show(case)
    xfer.call("queue_destroy", queue)

    model = torch.cuda.get_device_name()
    peers = f"PyTorch {torch.__version__} and CuPy {cupy.__version__}"
    report = {"device": "cuda", "model": model, "peers": peers, "seed": seed, "cases": cases}
    json.dump(report | {f"pinned_rate_{way}": rate for way, rate in rates.items()}, sys.stdout)

    leads = [c["over_peer"] for c in cases if "over_peer" in c and c["bytes"] >= MIB]
    outcomes = [c["outcome"] for c in cases]
    print(
        f"\n{model}, beside {peers}: {outcomes.count('measured')} of {len(cases)} cases measured.",
        f"From 1 MiB: {statistics.geometric_mean(leads):.2f}x their best." if leads else "",
        file=sys.stderr,
    )
    outcomes += [t["outcome"] for c in cases for t in c.get("contenders", {}).values()]
    return int("failed" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
