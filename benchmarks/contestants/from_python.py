"""NumPy, PyTorch or openvino_like, called from Python behind the C++ contestants' interface."""

import importlib
import sys
import timeit
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

NAMES = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint"}
HUGE_PAGE = 2 << 20


def long_name(type: str) -> str:
    letters = type.rstrip("0123456789")
    return NAMES[letters] + type[len(letters) :]


def allocate(type: str, count: int) -> NDArray[Any]:
    """Whole numbers below 127, on huge pages. bf16 is held as its bits."""
    values = np.arange(127) * 37 % 127
    if type == "bf16":
        pattern = (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    else:
        pattern = values.astype(long_name(type))
    pages = np.empty((count + 127) * pattern.itemsize + 2 * HUGE_PAGE, np.uint8)
    buffer = pages[-pages.ctypes.data % HUGE_PAGE :][: (count + 127) * pattern.itemsize]
    buffer.view(pattern.dtype)[: (count // 127 + 1) * 127].reshape(-1, 127)[:] = pattern
    return buffer.view(pattern.dtype)[:count]


@dataclass
class Job:
    kind: str
    source_type: str
    result_type: str
    source: NDArray[Any]
    destination: NDArray[Any]
    mean: NDArray[Any]

    @staticmethod
    def parse(fields: list[str]) -> "Job":
        kind, source_type, result_type = fields[:3]
        buffer_bytes, offset, _, *axes = map(int, fields[3:])
        width = allocate(source_type, 0).itemsize
        buffer = allocate(source_type, buffer_bytes // width)
        strides = [stride * width for stride in axes[1::3]]
        source = np.ndarray(axes[::3], buffer.dtype, buffer, offset * width, strides)
        results = allocate(result_type, axes[0] * axes[2])
        strides = [stride * results.itemsize for stride in axes[2::3]]
        destination = np.ndarray(source.shape, results.dtype, results, 0, strides)
        mean = np.full((len(source),) + (1,) * (source.ndim - 1), 103.53, np.float32)
        return Job(kind, source_type, result_type, source, destination, mean)

    def has_right_result(self) -> bool:
        """Looks at some thousands of elements."""
        picks = np.unravel_index(
            np.linspace(0, self.source.size - 1, 5000, dtype=int), self.source.shape
        )
        expected, got = (
            (array[picks].astype(np.uint32) << 16).view(np.float32)
            if type == "bf16"
            else array[picks]
            for array, type in [
                (self.source, self.source_type),
                (self.destination, self.result_type),
            ]
        )
        if self.kind == "normalize":
            return bool(np.allclose(got, expected / 103.53 - 1, atol=1e-2))
        return bool(np.array_equal(got, expected))


# For each library: what to prepare, and the ways to do each kind of case.
FORMS: dict[str, tuple[str, dict[str, list[str]]]] = {
    "numpy": (
        "x, y, m, own, wanted = array, out, mean, array.dtype, out.dtype",
        {
            "create": ["lib.empty(shape, own)"],
            "wrap": ["lib.ndarray(shape, own, array)", "lib.from_dlpack(array)"],
            "view": ["x[:, :, 1:]"],
            "fresh": ["lib.empty(array.nbytes, 'u1')[::4096].fill(1)"],
            "copy": ["y[...] = x"],
            "copy_new": ["x.astype(wanted, order='C')"],
            "normalize": ["lib.divide(lib.subtract(x, m, out=y), m, out=y)"],
        },
    ),
    "torch": (
        "own, wanted = (getattr(lib, long_name(type)) for type in types)\n"
        "x, y = lib.from_numpy(array).view(own), lib.from_numpy(out).view(wanted)\n"
        "m = lib.from_numpy(mean)\n"
        "n = m.to(wanted)",
        {
            "create": ["lib.empty(shape, dtype=own)"],
            "wrap": ["lib.from_numpy(array)"],
            "view": ["x[:, :, 1:]"],
            "fresh": ["lib.empty(shape, dtype=own)[::1024].fill_(1)"],
            "copy": ["y.copy_(x)"],
            "copy_new": ["x.to(wanted, copy=True, memory_format=lib.contiguous_format)"],
            "normalize": ["y.copy_(x).sub_(n).div_(n)", "lib.sub(x, m, out=y).div_(n)"],
        },
    ),
    "openvino_like": (
        "own, wanted = map(lib.ElementType, types)\n"
        "x, y = lib.from_dlpack(array).reinterpret(own), lib.from_dlpack(out).reinterpret(wanted)\n"
        "m = lib.from_dlpack(mean)",
        {
            "create": ["lib.Tensor(own, shape)"],
            "wrap": ["lib.from_dlpack(array)"],
            "view": ["x[:, :, 1:]"],
            "fresh": ["lib.Tensor(own, shape)[::1024].fill(1)"],
            "copy": ["x.copy_to(y)"],
            "copy_new": ["x.astype(wanted)"],
            "normalize": ["lib.normalize(x, m, m, out=y)"],
        },
    ),
}


def nanoseconds(name: str, job: Job) -> list[float]:
    types = (job.source_type, job.result_type)
    if (name == "numpy" and "bf16" in types) or (name == "torch" and min(job.source.strides) < 0):
        return []
    scope = {"array": job.source, "out": job.destination, "mean": job.mean, "types": types}
    scope |= {
        "lib": importlib.import_module(name),
        "shape": job.source.shape,
        "long_name": long_name,
    }
    preparation, forms = FORMS[name]
    exec(preparation, scope)
    times = []
    for form in forms[job.kind]:
        timer = timeit.Timer(form, globals=scope)
        job.destination.fill(127)
        number = 1
        while (seconds := timer.timeit(number)) < 0.003:
            number *= 4
        if job.kind in ("copy", "normalize") and not job.has_right_result():
            raise RuntimeError(f"{name} gave a wrong result: {form}")
        times.append(
            min([seconds, *timer.repeat(min(8, int(0.1 / seconds)), number)]) / number * 1e9
        )
    return times


def main() -> None:
    name = sys.argv[1]
    print(importlib.import_module(name).__version__, flush=True)
    for line in sys.stdin:
        print(*nanoseconds(name, Job.parse(line.split())), flush=True)


if __name__ == "__main__":
    main()
