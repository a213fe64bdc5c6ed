"""Runs openvino_like beside its peers and the physical limit, and prints one table."""

import argparse
import importlib.util
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from cases import HEADLINE, OTHERS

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


def run_lines(command: list[str], lines: list[str]) -> tuple[str, dict[int, float]]:
    """The contestant's version, and its best nanoseconds for each case that it can do."""
    version, *results = subprocess.run(
        command,
        input="".join(line + "\n" for line in lines),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout.splitlines()
    best: dict[int, float] = {}
    for index, time in map(str.split, results):
        best[int(index)] = min(float(time), best.get(int(index), float("inf")))
    return version, best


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


def print_table(titles: list[str], times: list[dict[str, float]]) -> None:
    rows = [["case", "ours", "fastest peer", "speed-up", "limit", "of limit", "rule"]]
    speedups = []
    for title, peers in zip(titles, times, strict=True):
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
            row[6] = "met" if speedup >= 2 or (speedup >= 1 and share >= 0.9) else "MISSED"
        rows.append(row)
    print_rows(rows)
    if speedups:
        print(f"\nGeometric mean of the speed-ups: {statistics.geometric_mean(speedups):.2f}x")
    else:
        print("\nNo peer was found. docs/performance.md says how to add them.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of the bench_* programs")
    parser.add_argument("--others", action="store_true", help="odd sizes, other types and ranks")
    parser.add_argument("--python", action="store_true", help="call each library from Python")
    parser.add_argument("--all-times", action="store_true", help="show every contestant's time")
    parser.add_argument("--filter", default="", help="a regular expression for the cases' titles")
    parser.add_argument("--skip", nargs="+", default=[], metavar="NAME", help="peers to leave out")
    parser.add_argument("--rounds", type=int, default=5, help="each contestant's best counts")
    options = parser.parse_args()
    cases = [
        c for c in (OTHERS if options.others else HEADLINE) if re.search(options.filter, c.title)
    ]
    if not cases or options.rounds < 1:
        parser.error("there is nothing to run")

    contestants = find_contestants(options.programs, options.python)
    samples: list[dict[str, list[float]]] = [defaultdict(list) for _ in cases]
    versions = {}
    lines = [case.line(str(index)) for index, case in enumerate(cases)]
    # Contestants take turns, so that each meets the machine's quiet spells.
    for turn in range(options.rounds):
        print(f"Round {turn + 1} of {options.rounds}", file=sys.stderr)
        for name, command in contestants.items():
            if name not in options.skip:
                versions[name], best = run_lines(command, lines)
                for index, time in best.items():
                    samples[index][name].append(time)
    print("; ".join(f"{name} {version}" for name, version in versions.items()), end="\n\n")
    show = print_all_times if options.python or options.all_times else print_table
    show([c.title for c in cases], [{n: min(t) for n, t in row.items()} for row in samples])


if __name__ == "__main__":
    main()
