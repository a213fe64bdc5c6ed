"""NumPy, behind the same interface as the C++ contestants. Its times include Python's own."""

import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

TYPES = {
    "u8": "uint8",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
}


def form_of(fields: list[str]) -> Callable[[], Any] | None:
    kind, source_type, result_type = fields[:3]
    if source_type not in TYPES or result_type not in TYPES:
        return None
    buffer_bytes, offset, _, *axes = map(int, fields[3:])
    shape = tuple(axes[::2])
    dtype = np.dtype(TYPES[source_type])
    buffer = np.resize(np.arange(127).astype(dtype), buffer_bytes // dtype.itemsize)
    strides = [stride * dtype.itemsize for stride in axes[1::2]]
    source = np.ndarray(shape, dtype, buffer, offset * dtype.itemsize, strides)
    destination = np.ones(shape, TYPES[result_type])
    mean = np.full((shape[0],) + (1,) * (len(shape) - 1), 103.53, np.float32)

    def normalize() -> None:
        np.subtract(source, mean, out=destination)
        np.divide(destination, mean, out=destination)

    forms: dict[str, Callable[[], Any]] = {
        "create": lambda: np.empty(shape, dtype),
        "wrap": lambda: np.ndarray(shape, dtype, buffer),
        "view": lambda: source[:, :, 1:],
        "fresh": lambda: np.empty(buffer_bytes, np.uint8)[::4096].fill(1),
        "copy": lambda: np.copyto(destination, source, "unsafe"),
        "copy_new": lambda: source.astype(destination.dtype, order="C"),
        "normalize": normalize,
    }
    return forms[kind]


def main() -> None:
    print(np.__version__)
    for line in sys.stdin:
        name, *fields = line.split()
        if form := form_of(fields):
            number = 1
            while timeit.timeit(form, number=number) < 0.005:
                number *= 2
            print(name, min(timeit.repeat(form, number=number, repeat=8)) / number * 1e9)


if __name__ == "__main__":
    main()
