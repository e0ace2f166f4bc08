"""As much of libxfer, through ctypes, as the DLPack tests and the framework benchmark need."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_ssize_t, c_void_p, py_object
from typing import Any, ClassVar

PAGEABLE, PINNED, ZERO_COPY, DEVICE = range(1, 5)
DL_CPU, DL_CUDA = 1, 2
DL_FLOAT = 2
MAX_AXES = 6

# A capsule keeps the pointer to its name, so these must live as long as the module.
VERSIONED, LEGACY = b"dltensor_versioned", b"dltensor"
USED = {VERSIONED: b"used_dltensor_versioned", LEGACY: b"used_dltensor"}

Fields = list[tuple[str, Any]]


class View(ctypes.Structure):
    _fields_: ClassVar[Fields] = [
        ("buffer", c_void_p),
        ("origin", c_size_t),
        ("elem_size", c_size_t),
        ("axes", ctypes.c_uint32),
        ("fault", ctypes.c_uint32),
        ("extent", c_size_t * MAX_AXES),
        ("stride", c_ssize_t * MAX_AXES),
    ]


class Dim3(ctypes.Structure):
    _fields_: ClassVar[Fields] = [("x", c_size_t), ("y", c_size_t), ("z", c_size_t)]


class ExportDesc(ctypes.Structure):
    _fields_: ClassVar[Fields] = [
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("device_type", ctypes.c_int32),
        ("read_only", ctypes.c_bool),
        ("no_wait", ctypes.c_bool),
        ("reserved", ctypes.c_uint64 * 6),
    ]


def _python_call(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_capsule_new = _python_call("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
_capsule_name = _python_call("PyCapsule_GetName", c_char_p, py_object)
_capsule_pointer = _python_call("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
_capsule_rename = _python_call("PyCapsule_SetName", c_int, py_object, c_char_p)

_HANDLE_OUT = POINTER(c_void_p)
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "last_error": (c_char_p, []),
    "device_warm_up": (c_int, [c_void_p, c_void_p]),
    "trim": (c_int, [c_void_p]),
    "pool_get_stats": (c_int, [c_void_p, c_int, c_void_p]),
    "alloc_3d": (c_int, [c_int, c_size_t, Dim3, _HANDLE_OUT]),
    "free": (None, [c_void_p]),
    "view_of": (View, [c_void_p]),
    "view_flip": (View, [View, ctypes.c_uint]),
    "copy": (c_int, [View, View]),
    "copy_async": (c_int, [c_void_p, View, View]),
    "copy_batch": (c_int, [c_void_p, POINTER(View), POINTER(View), c_size_t]),
    "queue_create": (c_int, [c_void_p, _HANDLE_OUT]),
    "queue_wait": (c_int, [c_void_p]),
    "queue_destroy": (None, [c_void_p]),
    "cuda_stream": (c_int, [c_void_p, _HANDLE_OUT]),
    "dlpack_import": (c_int, [c_void_p, c_void_p, _HANDLE_OUT, POINTER(View)]),
    "dlpack_import_legacy": (c_int, [c_void_p, c_void_p, _HANDLE_OUT, POINTER(View)]),
    "dlpack_export": (c_int, [POINTER(ExportDesc), View, _HANDLE_OUT]),
    "dlpack_export_legacy": (c_int, [POINTER(ExportDesc), View, _HANDLE_OUT]),
}


class XferError(RuntimeError):
    """A call was refused, or failed."""


def capsule_of(array: Any, *, legacy: bool = False, stream: int | None = None) -> Any:
    """A CUDA producer orders its work before `stream`. An old one gives a legacy tensor."""
    options: dict[str, object] = {} if stream is None else {"stream": stream}
    if not legacy:
        with suppress(TypeError):
            return array.__dlpack__(max_version=(1, 0), **options)
    return array.__dlpack__(**options)


class Library:
    """libxfer on its default device."""

    def __init__(self, path: str) -> None:
        library = ctypes.CDLL(path)
        self._functions = {name: library[f"xfer_{name}"] for name in _SIGNATURES}
        for name, function in self._functions.items():
            function.restype, function.argtypes = _SIGNATURES[name]

    def call(self, name: str, *arguments: object) -> Any:
        """Calls xfer_<name>, and raises on a status that is not XFER_OK."""
        function = self._functions[name]
        result = function(*arguments)
        if function.restype is c_int and result:
            raise XferError(self._functions["last_error"]().decode())
        return result

    def make(self, name: str, *arguments: object) -> int:
        """The same for a call whose last argument receives a handle."""
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        return handle.value or 0

    def take(self, capsule: object) -> View:
        """Imports a capsule's tensor. The caller frees the view's buffer."""
        name = _capsule_name(capsule)
        function = "dlpack_import" if name == VERSIONED else "dlpack_import_legacy"
        view = View()
        self.call(function, None, _capsule_pointer(capsule, name), byref(c_void_p()), byref(view))
        _capsule_rename(capsule, USED[name])
        return view

    @contextmanager
    def view(self, array: Any, *, legacy: bool = False) -> Iterator[View]:
        view = self.take(capsule_of(array, legacy=legacy))
        try:
            yield view
        finally:
            self.call("free", view.buffer)

    def copy(self, dst: Any, src: Any, *, legacy: bool = False) -> None:
        """A blocking copy between arrays of any frameworks."""
        with self.view(dst, legacy=legacy) as to, self.view(src, legacy=legacy) as origin:
            self.call("copy", to, origin)

    def live_buffers(self, kind: int) -> int:
        stats = (c_size_t * 16)()
        self.call("pool_get_stats", None, kind, stats)
        return int(stats[6])


class FloatTensor:
    """A view of float32 elements, for a framework's from_dlpack().

    Its capsules have no destructor, so each must be consumed.
    """

    def __init__(
        self,
        xfer: Library,
        view: View,
        device_type: int,
        *,
        legacy: bool = False,
        read_only: bool = False,
    ) -> None:
        self._xfer, self._view, self._legacy = xfer, view, legacy
        self._desc = ExportDesc(DL_FLOAT, 32, device_type=device_type, read_only=read_only)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._desc.device_type, 0

    def __dlpack__(self, *, max_version: object = None, **_: object) -> Any:
        """The export waits for libxfer's work, so the consumer's stream does not matter."""
        legacy = self._legacy or max_version is None
        function = "dlpack_export_legacy" if legacy else "dlpack_export"
        tensor = self._xfer.make(function, byref(self._desc), self._view)
        return _capsule_new(tensor, LEGACY if legacy else VERSIONED, None)
