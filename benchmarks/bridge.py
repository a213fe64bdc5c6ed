"""Runs openvino_like on PyTorch's tensors through bridge.cpp, and times it or any other work."""

import ctypes
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import torch

TYPES = {
    "boolean": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e8m0": torch.float8_e8m0fnu,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
NAMES = {dtype: name for name, dtype in TYPES.items()}

Repeat = Callable[[int], None]


class Buffer(ctypes.Structure):
    _fields_ = (
        ("base", ctypes.c_void_p),
        ("bytes", ctypes.c_size_t),
        ("type", ctypes.c_char_p),
        ("place", ctypes.c_char_p),
        ("offset", ctypes.c_size_t),
        ("rank", ctypes.c_size_t),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )


def describe(tensor: torch.Tensor, place: str, packed_type: str = "") -> Buffer:
    """With a packed type, the tensor holds its bytes, and has a dense last axis."""
    shape, strides, offset = list(tensor.shape), list(tensor.stride()), tensor.storage_offset()
    if packed_type:
        shape[-1] *= 2
        strides = [2 * stride for stride in strides[:-1]] + [1]
    lengths = ctypes.c_int64 * tensor.dim()
    storage = tensor.untyped_storage()
    return Buffer(
        storage.data_ptr(),
        storage.nbytes(),
        (packed_type or NAMES[tensor.dtype]).encode(),
        place.encode(),
        2 * offset if packed_type else offset,
        tensor.dim(),
        lengths(*shape),
        lengths(*strides),
    )


def repeated(work: Callable[[], object]) -> Repeat:
    def repeat(times: int) -> None:
        for _ in range(times):
            work()

    return repeat


class Bridge:
    def __init__(self, bridge: Path, device: str) -> None:
        self.device = torch.device(device)
        self.path = bridge.resolve()
        self.native_stream = 0

    @cached_property
    def bridge(self) -> ctypes.CDLL:
        """Loaded on first use, since a peer may need a oneTBB of its own."""
        return ctypes.CDLL(str(self.path))

    def call(self, name: str, *arguments: object) -> None:
        function = self.bridge[f"bridge_{name}"]
        function.restype = ctypes.c_char_p
        if error := function(*arguments):
            raise RuntimeError(error.decode())

    def prepare(
        self, kind: str, buffers: Sequence[Buffer], axis: int = 0, block: int = 0, new: bool = False
    ) -> None:
        """`buffers` are the destination and the inputs."""
        self.call("open", str(self.device).encode(), ctypes.c_void_p(self.native_stream))
        array = (Buffer * len(buffers))(*buffers)
        self.call("prepare", kind.encode(), array, len(buffers), axis, block, ctypes.c_bool(new))

    def ours(self, times: int) -> None:
        self.call("run", ctypes.c_size_t(times))

    def seconds(self, repeat: Repeat, times: int) -> float:
        began = time.perf_counter()
        repeat(times)
        return time.perf_counter() - began

    def nanoseconds(self, repeat: Repeat, least_seconds: float = 0.01) -> float:
        repeat(1)
        times = 2
        while self.seconds(repeat, times) < least_seconds:
            times *= 2
        return min(self.seconds(repeat, times) for _ in range(5)) / times * 1e9
