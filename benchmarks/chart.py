"""Draws each case's speed-up on the fastest peer."""

from pathlib import Path

import matplotlib.pyplot as plt


def draw_chart(path: Path, titles: list[str], speedups: list[float], met: list[bool]) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 0.25 * len(titles) + 1), layout="constrained")
    colours = ["tab:blue" if good else "tab:orange" for good in met]
    bars = axes.barh(range(len(titles)), speedups, color=colours, tick_label=titles)
    axes.bar_label(bars, fmt="%.1fx", padding=3)
    for ratio in (1, 2):
        axes.axvline(ratio, color="grey", linewidth=0.7, zorder=0)
    axes.invert_yaxis()
    axes.margins(0.08, 0.01)
    axes.set_xlabel("Speed-up on the fastest peer. Orange misses the rule.")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
