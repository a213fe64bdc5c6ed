"""Times openvino_like beside PyTorch, CuPy, CUB and a plain copy on a GPU, and prints tables."""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cases
import operation_cases
import torch
from gpu_bench import GpuBench, Times
from report import merit, print_all_times, print_table
from sweep import draw

SETS = ["main", "others", "transfers", "operations", "other-operations", "sweep"]
Job = tuple[str, Callable[[], Times]]


def jobs_of(name: str, bench: GpuBench, options: argparse.Namespace) -> list[Job]:
    if name == "transfers":
        return [(row[0].title, partial(bench.measure_copy, *row)) for row in cases.TRANSFERS]
    if name.endswith("operations"):
        operations = operation_cases.HEADLINE if name == "operations" else operation_cases.OTHERS
        return [(case.title, partial(bench.measure_operation, case)) for case in operations]
    copies = cases.HEADLINE if name == "main" else cases.OTHERS
    if name == "sweep":
        copies = draw(options.seed, options.count, int(options.most_mib * 2**20))
    kinds = ["copy", "normalize"] + ([] if options.graphs else ["create", "copy_new"])
    return [
        (case.title, partial(bench.measure_copy, case)) for case in copies if case.kind in kinds
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, help="the folder of libbench_bridge.so")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--seed", type=int, default=1, help="of the sweep")
    parser.add_argument("--count", type=int, default=200, help="of the sweep's cases")
    parser.add_argument("--most-mib", type=float, default=1024, help="the sweep's largest tensor")
    parser.add_argument("--python", action="store_true", help="ours through the Python package")
    parser.add_argument("--graphs", action="store_true", help="replay copies from CUDA graphs")
    parser.add_argument("--all-times", action="store_true", help="show every contestant's time")
    parser.add_argument("--filter", default="", help="a regular expression for the cases' titles")
    parser.add_argument(
        "--skip", nargs="+", default=[], choices=["CuPy"], help="peers to leave out"
    )
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.exit(1, "PyTorch sees no GPU.\n")
    if options.graphs and not set(options.sets) <= {"main", "others", "sweep"}:
        parser.error("--graphs goes with the sets main, others and sweep")
    bench = GpuBench(options.libraries.resolve(), options.device, options.skip)
    bench.from_python, bench.in_graphs = options.python, options.graphs
    cupy = f"; CuPy {bench.cupy.__version__}" if bench.cupy else ""
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}{cupy}")
    failures = []
    for name in options.sets:
        jobs = jobs_of(name, bench, options)
        rows = []
        for title, measure in (job for job in jobs if re.search(options.filter, job[0])):
            try:
                rows.append((title, measure()))
            except Exception as error:
                failures.append(f"FAILED: {title}: {error!r}\n")
        if name == "sweep":
            rows.sort(key=lambda row: merit(row[1]))
        print(f"\n## {name}\n", flush=True)
        show = print_all_times if options.all_times else print_table
        show([title for title, _ in rows], [times for _, times in rows])
    parser.exit(bool(failures), "".join(failures))


if __name__ == "__main__":
    main()
