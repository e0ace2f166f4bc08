"""DLPack against PyTorch and CuPy. It needs a CUDA GPU, so CTest does not run it.

usage: with_gpu_frameworks.py LIBXFER.SO [unittest's arguments]
"""

import sys
import unittest
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
import torch
from libxfer import (
    DEVICE,
    DL_CPU,
    DL_CUDA,
    PINNED,
    ZERO_COPY,
    Dim3,
    FloatTensor,
    Library,
    XferError,
    capsule_of,
)
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

xfer = Library(sys.argv[1])

SHAPE = (20, 30, 50)
BUSY_CYCLES = 100_000_000

CUTS: dict[str, Callable[[Any], Any]] = {
    "whole": lambda a: a,
    "box": lambda a: a[1:14, 2:26, 3:39],
    "stepped": lambda a: a[::2, ::3, ::2],
    "transposed": lambda a: a.swapaxes(0, 2),
}


def managed(host: NDArray[Any]) -> Any:
    array = cupy.ndarray(host.shape, host.dtype, cupy.cuda.malloc_managed(host.nbytes))
    array.set(host)
    return array


HOMES: dict[str, Callable[[NDArray[Any]], Any]] = {
    "torch on the CPU": lambda a: torch.from_numpy(a.copy()),
    "torch, pinned": lambda a: torch.from_numpy(a).pin_memory(),
    "torch on the GPU": lambda a: torch.from_numpy(a).cuda(),
    "cupy": cupy.asarray,
    "cupy, managed": managed,
}


def volume() -> NDArray[np.float32]:
    return np.random.default_rng(1).random(SHAPE, np.float32)


def on_host(array: Any) -> Any:
    return array.get() if isinstance(array, cupy.ndarray) else array.cpu().numpy()


class Imports(unittest.TestCase):
    def test_every_pair_of_homes(self) -> None:
        for name, cut in CUTS.items():
            expected = np.zeros(SHAPE, np.float32)
            cut(expected)[...] = cut(volume())
            for to in HOMES:
                for origin in HOMES:
                    for legacy in (False, True):
                        with self.subTest(cut=name, to=to, origin=origin, legacy=legacy):
                            dst, src = HOMES[to](np.zeros_like(expected)), HOMES[origin](volume())
                            xfer.copy(cut(dst), cut(src), legacy=legacy)
                            assert_array_equal(on_host(dst), expected)

    def test_a_queue_follows_the_producers_stream(self) -> None:
        queue = xfer.make("queue_create", None)
        self.addCleanup(xfer.call, "queue_destroy", queue)
        result = torch.zeros(SHAPE).pin_memory()
        before = torch.cuda.memory_allocated()
        with torch.cuda.stream(torch.cuda.Stream()):
            tensor = torch.zeros(SHAPE, device="cuda")
            tensor.fill_(1)  # The kernel is loaded now, and not behind the sleep.
            torch.cuda._sleep(BUSY_CYCLES)
            tensor.fill_(7)
            src = xfer.take(capsule_of(tensor, stream=xfer.make("cuda_stream", queue)))
        del tensor
        with xfer.view(result) as dst:
            xfer.call("copy_async", queue, dst, src)
        xfer.call("free", src.buffer)
        self.assertGreater(torch.cuda.memory_allocated(), before)
        xfer.call("queue_wait", queue)
        self.assertEqual(torch.cuda.memory_allocated(), before)
        assert_array_equal(result.numpy(), np.full(SHAPE, 7))

    def test_a_refused_tensor_stays_usable(self) -> None:
        capsule = capsule_of(torch.ones((2,) * 7, device="cuda"), legacy=True)
        with self.assertRaisesRegex(XferError, "7 dimensions"):
            xfer.take(capsule)
        self.assertEqual(torch.from_dlpack(capsule).sum().item(), 2**7)


class Exports(unittest.TestCase):
    def check_export(self, consume: Any, kind: int, device_type: int, legacy: bool) -> None:
        before = xfer.live_buffers(kind)
        view = xfer.call("view_of", xfer.make("alloc_3d", kind, 4, Dim3(*SHAPE[::-1])))
        with xfer.view(volume()) as src:
            xfer.call("copy", view, src)
        array = consume(FloatTensor(xfer, view, device_type, legacy=legacy))
        array *= 2
        result = np.zeros(SHAPE, np.float32)
        with xfer.view(result) as dst:
            xfer.call("copy", dst, view)
        assert_array_equal(result, 2 * volume())
        xfer.call("free", view.buffer)
        self.assertEqual(xfer.live_buffers(kind), before + 1)
        assert_array_equal(on_host(array), result)
        del array
        self.assertEqual(xfer.live_buffers(kind), before)

    def test_frameworks_work_on_a_buffer_in_place(self) -> None:
        for name, consume, kind, device_type in (
            ("torch", torch.from_dlpack, DEVICE, DL_CUDA),
            ("torch", torch.from_dlpack, PINNED, DL_CPU),
            ("torch", torch.from_dlpack, ZERO_COPY, DL_CUDA),
            ("cupy", cupy.from_dlpack, DEVICE, DL_CUDA),
        ):
            for legacy in (False, True):
                with self.subTest(framework=name, kind=kind, legacy=legacy):
                    self.check_export(consume, kind, device_type, legacy)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
