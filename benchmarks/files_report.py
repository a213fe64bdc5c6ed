"""Times reading and writing files beside NumPy, safetensors and plain reads and writes.

Files stay in the page cache, and each write makes a new one. The peers read back all that we write.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from report import duration, print_table

Arrays = dict[str, Any]
MIB = 1 << 20


@dataclass(frozen=True)
class Case:
    title: str
    extension: str
    count: int
    each_bytes: int
    compress: bool = False

    @property
    def peer(self) -> str:
        return "safetensors" if self.extension == "safetensors" else "NumPy"

    def arrays(self) -> Arrays:
        random = np.random.default_rng(0)
        size = self.each_bytes // 4
        return {f"t{k}": random.standard_normal(size, np.float32) for k in range(self.count)}

    def write(self, path: Path, arrays: Arrays) -> None:
        if self.extension == "safetensors":
            safetensors.numpy.save_file(arrays, path)
        elif self.extension == "npy":
            np.save(path, arrays["t0"])
        else:
            (np.savez_compressed if self.compress else np.savez)(path, **arrays)

    def read(self, path: Path) -> Arrays:
        if self.extension == "safetensors":
            return dict(safetensors.numpy.load_file(path))
        return {"t0": np.load(path)} if self.extension == "npy" else dict(np.load(path))


HEADLINE = [
    Case("64 MiB npy", "npy", 1, 64 * MIB),
    Case("64 MiB safetensors", "safetensors", 1, 64 * MIB),
    Case("64 MiB npz, 16 members", "npz", 16, 4 * MIB),
    Case("the same, compressed", "npz", 16, 4 * MIB, True),
]
OTHERS = [
    Case("4 KB npy", "npy", 1, 4000),
    Case("640 MiB npy", "npy", 1, 640 * MIB),
    Case("safetensors, 301 of 700 KB", "safetensors", 301, 700_004),
    Case("safetensors, 5,000 of 1 KB", "safetensors", 5000, 1000),
    Case("npz, one of 50 MB", "npz", 1, 50_000_004),
    Case("npz, 2,000 of 4 KB", "npz", 2000, 4000),
    Case("compressed npz, one of 9 MB", "npz", 1, 9_000_004, True),
]


def best_of(work: Callable[[], object], remove: Path | None = None) -> float:
    best, end = float("inf"), time.perf_counter() + 0.5
    turns = 0
    while time.perf_counter() < end or (turns < 3 and best < 1e9):
        turns += 1
        if remove:
            remove.unlink(missing_ok=True)
        start = time.perf_counter_ns()
        work()
        best = min(best, time.perf_counter_ns() - start)
    return best


def plain_read(path: Path, threads: ThreadPoolExecutor) -> None:
    """Into new memory, on all cores."""
    memory = np.empty(path.stat().st_size, np.uint8).data
    share = len(memory) // (os.cpu_count() or 1) + 1
    with path.open("rb") as file:
        starts = range(0, len(memory), share)
        list(
            threads.map(lambda at: os.preadv(file.fileno(), [memory[at : at + share]], at), starts)
        )


def plain_write(path: Path, data: Any) -> None:
    with path.open("wb", buffering=0) as file:
        os.posix_fallocate(file.fileno(), 0, data.nbytes)
        file.write(data.data)


def from_python(path: Path, given: Path | None = None, compress: str = "") -> float:
    """What bench_files does, through the Python package."""
    import openvino_like as ovl

    if given is None:
        return best_of(lambda: ovl.load_archive(path))
    tensors = ovl.load_archive(given)
    if path.suffix == ".npy":
        return best_of(lambda: ovl.save(path, tensors[""]), path)
    return best_of(lambda: ovl.save_archive(path, tensors, compress=bool(compress)), path)


def measure(case: Case, programs: Path | None, folder: Path) -> list[dict[str, float]]:
    """Without `programs`, ours is called from Python."""

    def ours(*arguments: Any) -> float:
        if programs is None:
            return from_python(*arguments[1:])
        return float(subprocess.check_output([programs / "bench_files", *map(str, arguments)]))

    arrays = case.arrays()
    given, written = (folder / f"{name}.{case.extension}" for name in ("given", "written"))
    case.write(given, arrays)
    reads = {"ours": ours("read", given), case.peer: best_of(lambda: case.read(given))}
    writes = {"ours": ours("write", written, given, *["compress"] * case.compress)}
    back = case.read(written)
    if back.keys() != arrays.keys() or not all(np.array_equal(back[k], arrays[k]) for k in back):
        raise RuntimeError(f"{case.peer} reads other values back: {case.title}")
    writes[case.peer] = best_of(lambda: case.write(written, arrays), written)
    if not case.compress and case.count * case.each_bytes >= MIB:
        with ThreadPoolExecutor() as threads:
            reads["limit"] = best_of(lambda: plain_read(given, threads))
        whole = np.concatenate(list(arrays.values()))
        writes["limit"] = best_of(lambda: plain_write(written, whole), written)
    return [reads, writes]


def run_measured(command: list[Any], output: Path | None) -> str:
    """The best time of three, and the peak memory."""
    script = (
        "import resource, subprocess, sys, time; start = time.perf_counter_ns();"
        "subprocess.run(sys.argv[1:], capture_output=True, check=True);"
        "print(time.perf_counter_ns() - start,"
        "resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    runs = []
    for _ in range(3):
        if output:
            output.unlink(missing_ok=True)
        runs.append(
            tuple(
                map(
                    int,
                    subprocess.check_output([sys.executable, "-S", "-c", script, *command]).split(),
                )
            )
        )
    nanoseconds, kibibytes = min(runs)
    return f"{duration(nanoseconds)}, {kibibytes / 1024:.0f} MiB"


def print_tool_table(tool: Path, model: Path, folder: Path) -> None:
    half, npz = folder / "out.safetensors", folder / "out.npz"
    load = "import sys, numpy as np, safetensors.numpy as st; a = st.load_file(sys.argv[1]);"
    listing = "import sys, safetensors; f = safetensors.safe_open(sys.argv[1], 'np');"
    rows = [
        (["info"], [model], listing + "print([f.get_slice(k).get_shape() for k in f.keys()])"),
        (["convert"], [model, npz], load + "np.savez(sys.argv[2], **a)"),
        (
            ["convert", "--type", "f16"],
            [model, half],
            load + "st.save_file({k: v.astype('f2') if v.dtype.kind == 'f' else v"
            " for k, v in a.items()}, sys.argv[2])",
        ),
        (
            ["diff", "--rtol", "1e-3", "--atol", "1e-7"],
            [half, model],
            load + "b = st.load_file(sys.argv[2]);"
            "print([(np.allclose(a[k], b[k], 1e-3, 1e-7), abs(a[k] - b[k]).max()) for k in a])",
        ),
    ]
    print("\n| command | ovl | a Python script |\n| --- | --- | --- |")
    for words, paths, script in rows:
        output = paths[-1] if words[0] == "convert" else None
        theirs = run_measured([sys.executable, "-c", script, *paths], output)
        ours = run_measured([tool, *words, *paths], output)
        print(f"| `{' '.join(words)}`{' to npz' * (npz in paths)} | {ours} | {theirs} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of bench_files and ovl")
    parser.add_argument("--others", action="store_true", help="other sizes and counts")
    parser.add_argument("--python", action="store_true", help="ours through the Python package")
    parser.add_argument("--model", type=Path, help="a safetensors file to time the tool on")
    parser.add_argument("--rounds", type=int, default=3, help="each contestant's best counts")
    options = parser.parse_args()
    print(f"NumPy {np.__version__}; safetensors {safetensors.__version__}\n")
    with tempfile.TemporaryDirectory() as folder:
        cases = OTHERS if options.others else HEADLINE
        programs = None if options.python else options.programs
        rounds = [
            [row for case in cases for row in measure(case, programs, Path(folder))]
            for _ in range(options.rounds)
        ]
        rows = [
            {name: min(row[name] for row in same) for name in same[0]}
            for same in zip(*rounds, strict=True)
        ]
        print_table([f"{verb} {case.title}" for case in cases for verb in ("read", "write")], rows)
        if options.model:
            print_tool_table(options.programs / "ovl", options.model, Path(folder))


if __name__ == "__main__":
    main()
