"""Runs openvino_like beside its peers and the physical limit, and prints one table."""

import argparse
import importlib.util
import math
import os
import re
import statistics
import sys
from contextlib import ExitStack
from pathlib import Path

from cases import HEADLINE, OTHERS, Case
from contestant import Contestant
from sweep import draw

AVX2_ONLY = {
    "OVL_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL",
}
PEERS = {
    "openvino": "OpenVINO",
    "torch": "libtorch",
    "open3d": "Open3D",
    "onednn": "oneDNN",
    "opencv": "OpenCV",
}


def find_contestants(programs: Path, from_python: bool) -> dict[str, list[str]]:
    names = {"ours": "C++"} if from_python else {"ours": "ours", "limit": "limit", **PEERS}
    found = {
        title: [str(program)]
        for name, title in names.items()
        if (program := programs / f"bench_{name}").exists()
    }
    modules = {"openvino_like": "ours", "torch": "PyTorch"} if from_python else {}
    script = Path(__file__).parent / "contestants" / "from_python.py"
    for module, title in {**modules, "numpy": "NumPy"}.items():
        if importlib.util.find_spec(module):
            found[title] = [sys.executable, "-B", str(script), module]
    return found


def duration(nanoseconds: float) -> str:
    scale, unit = next(
        pair
        for pair in [(1e6, "ms"), (1e3, "us"), (1.0, "ns")]
        if nanoseconds >= pair[0] or pair[1] == "ns"
    )
    value = nanoseconds / scale
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def print_rows(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")


def print_all_times(titles: list[str], times: list[dict[str, float]]) -> None:
    names = sorted({name for row in times for name in row}, key=lambda name: (name != "ours", name))
    cells = [[duration(row[name]) if name in row else "" for name in names] for row in times]
    print_rows([["case", *names], *([t, *row] for t, row in zip(titles, cells, strict=True))])


def best_of_peers(times: dict[str, float]) -> float:
    return min((t for name, t in times.items() if name not in ("ours", "limit")), default=math.inf)


def merit(times: dict[str, float]) -> float:
    """At least 1 if the rule is met."""
    speedup = best_of_peers(times) / times["ours"]
    return max(speedup / 2, min(speedup, times.get("limit", 0) / times["ours"] / 0.9))


def print_table(titles: list[str], times: list[dict[str, float]]) -> None:
    rows = [["case", "ours", "fastest peer", "speed-up", "limit", "of limit", "rule"]]
    speedups = []
    for title, all_times in zip(titles, times, strict=True):
        peers = dict(all_times)
        ours = peers.pop("ours")
        limit = peers.pop("limit", None)
        share = limit / ours if limit else 0
        row = [title, duration(ours), "", "", "", "", ""]
        if limit:
            row[4:6] = [duration(limit), f"{share:.0%}"]
        if peers:
            fastest = min(peers, key=peers.__getitem__)
            speedups.append(speedup := peers[fastest] / ours)
            row[2:4] = [f"{fastest} {duration(peers[fastest])}", f"{speedup:.2f}x"]
            row[6] = "met" if merit(all_times) >= 1 else "MISSED"
        rows.append(row)
    print_rows(rows)
    if speedups:
        met = sum(row[6] == "met" for row in rows)
        slower = sum(speedup < 1 for speedup in speedups)
        print(
            f"\nOf {len(speedups)} cases, {met} meet the rule and {slower} are slower than a peer."
        )
        print(f"Geometric mean of the speed-ups: {statistics.geometric_mean(speedups):.2f}x")
    else:
        print("\nNo peer was found. docs/performance.md says how to add them.")


def measure(
    commands: dict[str, list[str]], cases: list[Case], rounds: int
) -> list[dict[str, float]]:
    """Contestants take turns on each case, so that all meet the machine in the same state."""
    times: list[dict[str, float]] = [{} for _ in cases]
    with ExitStack() as stack:
        contestants = {name: stack.enter_context(Contestant(c)) for name, c in commands.items()}
        print("; ".join(f"{name} {c.version}" for name, c in contestants.items()), end="\n\n")
        for turn in range(rounds):
            print(f"Round {turn + 1} of {rounds}", file=sys.stderr)
            # The first on a case is slower, as the others inherit pages that it has cached.
            in_turn = list(contestants.items())[:: -1 if turn % 2 else 1]
            for case, row in zip(cases, times, strict=True):
                for name, contestant in in_turn:
                    # A peer that is far behind another cannot become the fastest.
                    if name != "ours" and row.get(name, 0) > 4 * best_of_peers(row):
                        continue
                    if time := contestant.nanoseconds(case.line()):
                        row[name] = min(time, row.get(name, time))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of the bench_* programs")
    parser.add_argument("--others", action="store_true", help="odd sizes, other types and ranks")
    parser.add_argument("--sweep", type=int, metavar="SEED", help="fresh cases, the worst first")
    parser.add_argument("--count", type=int, default=200, help="of a sweep's cases")
    parser.add_argument("--most-mib", type=float, default=1024, help="a sweep's largest tensor")
    parser.add_argument("--python", action="store_true", help="call each library from Python")
    parser.add_argument("--all-times", action="store_true", help="show every contestant's time")
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
    parser.add_argument("--one-thread", action="store_true", help="hold every library to one core")
    parser.add_argument("--chart", type=Path, help="a picture to write; it needs Matplotlib")
    parser.add_argument("--filter", default="", help="a regular expression for the cases' titles")
    parser.add_argument("--skip", nargs="+", default=[], metavar="NAME", help="peers to leave out")
    parser.add_argument("--rounds", type=int, default=5, help="each contestant's best counts")
    options = parser.parse_args()
    cases = OTHERS if options.others else HEADLINE
    if options.sweep is not None:
        cases = draw(options.sweep, options.count, int(options.most_mib * 2**20))
    cases = [case for case in cases if re.search(options.filter, case.title)]
    if not cases or options.rounds < 1:
        parser.error("there is nothing to run")
    if options.avx2:
        os.environ.update(AVX2_ONLY)
    if options.one_thread:
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

    commands = find_contestants(options.programs, options.python)
    commands = {name: command for name, command in commands.items() if name not in options.skip}
    rows = list(zip(cases, measure(commands, cases, options.rounds), strict=True))
    if options.sweep is not None:
        rows.sort(key=lambda row: merit(row[1]))
    show = print_all_times if options.python or options.all_times else print_table
    show([case.title for case, _ in rows], [times for _, times in rows])
    if options.chart:
        from chart import draw_chart

        speedups = [best_of_peers(times) / times["ours"] for _, times in rows]
        met = [merit(times) >= 1 for _, times in rows]
        draw_chart(options.chart, [case.title for case, _ in rows], speedups, met)


if __name__ == "__main__":
    main()
