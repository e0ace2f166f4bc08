"""DLPack against NumPy 2.1 or later, on the default device.

usage: with_numpy.py LIBXFER.SO [unittest's arguments]
"""

import sys
import unittest
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from libxfer import (
    DEVICE,
    DL_CPU,
    PAGEABLE,
    PINNED,
    Dim3,
    FloatTensor,
    Library,
    View,
    XferError,
    capsule_of,
)
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

xfer = Library(sys.argv[1])

CUTS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "whole": lambda a: a,
    "box": lambda a: a[1:4, 2:6, 3:9],
    "stepped": lambda a: a[::2, ::3, ::2],
    "reversed": lambda a: a[::-1, :, ::-1],
    "transposed": lambda a: a.transpose(2, 0, 1),
}


def volume(dtype: str = "float32") -> NDArray[Any]:
    return np.random.default_rng(1).integers(0, 100, (5, 7, 11)).astype(dtype)


def allocate(kind: int, like: NDArray[Any]) -> View:
    buffer = xfer.make("alloc_3d", kind, like.itemsize, Dim3(*like.shape[::-1]))
    view: View = xfer.call("view_of", buffer)
    return view


class Imports(unittest.TestCase):
    def check_round_trip(self, dtype: str, name: str, legacy: bool) -> None:
        src, whole = CUTS[name](volume(dtype)), np.zeros_like(volume(dtype))
        expected = whole.copy()
        CUTS[name](expected)[...] = src
        device = allocate(DEVICE, src)
        self.addCleanup(xfer.call, "free", device.buffer)
        with xfer.view(src, legacy=legacy) as view:
            xfer.call("copy", device, view)
        with xfer.view(CUTS[name](whole), legacy=legacy) as view:
            xfer.call("copy", view, device)
        assert_array_equal(whole, expected)

    def test_strided_arrays_go_through_the_device(self) -> None:
        for dtype in ("bool", "uint8", "float16", "float32", "complex128"):
            for name in CUTS:
                for legacy in (False, True):
                    with self.subTest(dtype=dtype, cut=name, legacy=legacy):
                        self.check_round_trip(dtype, name, legacy)

    def test_scalars_empty_arrays_and_broadcasts(self) -> None:
        for src in (np.array(3.5), np.ones((0, 4)), np.broadcast_to(np.arange(4.0), (3, 4))):
            dst = np.zeros(src.shape)
            xfer.copy(dst, src)
            assert_array_equal(dst, src)

    def test_a_read_only_array_is_not_written(self) -> None:
        array = volume()
        array.flags.writeable = False
        with self.assertRaisesRegex(XferError, "read-only"):
            xfer.copy(array, np.zeros_like(array))
        assert_array_equal(array, volume())

    def test_the_array_lives_until_its_queued_copy_is_done(self) -> None:
        array = volume()
        alive = weakref.ref(array)
        device, queue = allocate(DEVICE, array), xfer.make("queue_create", None)
        self.addCleanup(xfer.call, "free", device.buffer)
        self.addCleanup(xfer.call, "queue_destroy", queue)
        view = xfer.take(capsule_of(array))
        del array
        self.assertIsNotNone(alive())
        xfer.call("copy_async", queue, device, view)
        xfer.call("free", view.buffer)
        xfer.call("queue_wait", queue)
        self.assertTrue(alive() is None)
        result = np.zeros_like(volume())
        with xfer.view(result) as view:
            xfer.call("copy", view, device)
        assert_array_equal(result, volume())

    def test_a_refused_tensor_stays_the_capsules(self) -> None:
        array = np.ones((2,) * 7)
        alive, capsule = weakref.ref(array), capsule_of(array)
        del array
        with self.assertRaisesRegex(XferError, "7 dimensions"):
            xfer.take(capsule)
        self.assertIsNotNone(alive())
        del capsule
        self.assertIsNone(alive())


class Exports(unittest.TestCase):
    def test_an_array_shares_the_buffer_and_outlives_its_handle(self) -> None:
        for kind in (PAGEABLE, PINNED):
            for legacy in (False, True):
                before = xfer.live_buffers(kind)
                view = allocate(kind, volume())
                flipped = xfer.call("view_flip", view, 1)
                array = np.from_dlpack(FloatTensor(xfer, flipped, DL_CPU, legacy=legacy))
                with xfer.view(volume()) as src:
                    xfer.call("copy", view, src)
                xfer.call("free", view.buffer)
                self.assertEqual(xfer.live_buffers(kind), before + 1)
                assert_array_equal(array, volume()[:, ::-1])
                del array
                self.assertEqual(xfer.live_buffers(kind), before)

    def test_read_only_is_passed_on(self) -> None:
        view = allocate(PINNED, volume())
        self.addCleanup(xfer.call, "free", view.buffer)
        array = np.from_dlpack(FloatTensor(xfer, view, DL_CPU, read_only=True))
        self.assertFalse(array.flags.writeable)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
