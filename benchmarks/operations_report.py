"""Times the operations other than the copy beside their peers and the limit, and prints one table.

Each contestant runs in a process of its own, and all must give the same result. The peers are
called from Python, and ours from a C++ loop or, with --python, from there too.
"""

import argparse
import importlib.util
import json
import re
import subprocess
import sys
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from bridge import Bridge, describe, repeated
from contestant import Contestant
from operation_cases import HEADLINE, OTHERS, Case
from operation_peers import PEERS, own_form
from report import print_table


def digest(result: Any) -> int:
    """The same for equal values, whatever the sign of a zero or the bits of a NaN."""
    values = torch.as_tensor(result).to(torch.float32).nan_to_num(0.5) + 0
    return zlib.crc32(np.ascontiguousarray(values.numpy()).data)


def measure(name: str, case: Case, bridge: Bridge, libraries: Path) -> dict[str, Any] | None:
    tensors = case.make()
    if name == "Python":
        own_form(case, tensors, False)()
        time = bridge.nanoseconds(repeated(own_form(case, tensors, case.new)))
        return {"time": time, "digests": [digest(tensors[0])]}
    if name == "ours":
        buffers = [describe(t, "device", case.packed.get(k, "")) for k, t in enumerate(tensors)]
        bridge.prepare(case.kind, buffers, case.axis, case.block)
        bridge.ours(1)
        bridge.prepare(case.kind, buffers, case.axis, case.block, case.new)
        time = bridge.nanoseconds(bridge.ours)
        return {"time": time, "digests": [digest(tensors[0])], "traffic": case.traffic(tensors)}
    forms = PEERS[name](case, tensors, libraries)
    results = [form() for form in forms]
    digests = [digest(tensors[0] if result is None else result) for result in results]
    times = [bridge.nanoseconds(repeated(form)) for form in forms]
    return {"time": min(times), "digests": digests} if forms else None


def find_contestants(libraries: Path) -> list[str]:
    present = {
        "ONNX Runtime": all(map(importlib.util.find_spec, ["onnx", "onnxruntime"])),
        "Open3D": (libraries / "libbench_open3d_bridge.so").exists(),
    }
    return ["ours", "PyTorch", "NumPy", *(name for name, found in present.items() if found)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds bin and lib")
    parser.add_argument("--others", action="store_true", help="other sizes, types and axes")
    parser.add_argument("--python", action="store_true", help="ours through the Python package")
    parser.add_argument("--filter", default="", help="a regular expression for the cases' titles")
    parser.add_argument("--skip", nargs="+", default=[], metavar="NAME", help="peers to leave out")
    parser.add_argument("--rounds", type=int, default=3, help="each contestant's best counts")
    parser.add_argument("--contestant", help=argparse.SUPPRESS)
    options = parser.parse_args()
    cases = [
        c for c in (OTHERS if options.others else HEADLINE) if re.search(options.filter, c.title)
    ]
    libraries = options.build.resolve() / "lib"
    if options.contestant:
        bridge = Bridge(libraries / "libbench_bridge.so", "cpu")
        print(json.dumps([measure(options.contestant, case, bridge, libraries) for case in cases]))
        return

    times: list[dict[str, float]] = [defaultdict(lambda: float("inf")) for _ in cases]
    ours: list[Any] = []
    for turn in range(options.rounds):
        print(f"Round {turn + 1} of {options.rounds}", file=sys.stderr)
        names = find_contestants(libraries) + ["Python"] * options.python
        for name in (n for n in names if n not in options.skip):
            command = [sys.executable, "-B", *sys.argv, "--contestant", name]
            results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            ours = ours or results
            for case, row, own, result in zip(cases, times, ours, results, strict=True):
                if result and not set(result["digests"]) <= set(own["digests"]):
                    raise RuntimeError(f"{name} and ours disagree: {case.title}")
                if result:
                    row[name] = min(row[name], result["time"])
        # Smaller cases are limited by the cost of a call, which has no physical floor.
        for row, (read, written) in zip(times, (own["traffic"] for own in ours), strict=True):
            if read + written >= 1 << 18:
                with Contestant([str(options.build / "bin" / "bench_limit")]) as limit:
                    time = limit.nanoseconds(f"traffic u8 u8 {read} 0 1 {written} 0 1")
                    row["limit"] = min(row["limit"], time or row["limit"])
    for row in times if options.python else []:
        row["ours"] = row.pop("Python")
    print(f"PyTorch {torch.__version__}; NumPy {np.__version__}\n")
    print_table([case.title for case in cases], [dict(row) for row in times])


if __name__ == "__main__":
    main()
