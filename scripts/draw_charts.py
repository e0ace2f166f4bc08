"""Draws the README's and the manual's charts from sweeps, and prints their tables as Markdown.
It needs Matplotlib.

xfer bench --sweep --device cuda --json >cuda.json
xfer bench --sweep --device opencl --json >opencl.json
python3 bench/frameworks.py path/to/libxfer.so cuda.json >frameworks.json
python3 scripts/draw_charts.py cuda.json opencl.json frameworks.json

The headline chart is drawn from the first report.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

Json = dict[str, Any]

MIB = 1 << 20
BLUE, ORANGE, GREEN, PURPLE, GREY, RED = "#1f6fb5", "#e08214", "#2e8b57", "#8064a2", "#777", "#c22"
DIRECTIONS = {"up": "Host to device", "down": "Device to host"}
MOST_DRAWN = 64  # Allocation can win by thousands, which would flatten the rest.
MOST_LOSSES = 12  # In each report's table.

# A case belongs to the first group that takes it.
GROUPS: dict[str, tuple[str, str, Callable[[Json], bool]]] = {
    "Allocation": (PURPLE, "x", lambda c: c["direction"] == "alloc"),
    "Batched": (GREEN, "^", lambda c: c["style"] == "batched"),
    "Strided": (ORANGE, "s", lambda c: c["strided"]),
    "Linear, pageable": (BLUE, "o", lambda c: c["kind"] == "pageable"),
    "Linear, pinned or on the device": (GREY, "D", lambda c: True),
}


@dataclass
class Report:
    title: str
    fields: Json
    cases: list[Json]  # Those that were measured, beside a peer.

    @classmethod
    def read(cls, path: Path) -> "Report":
        fields = json.loads(path.read_text(encoding="utf-8"))
        backend = fields["device"].split(":")[0]
        title = {"cuda": "CUDA", "opencl": "OpenCL"}.get(backend, backend)
        cases = [case for case in fields["cases"] if case.get("over_peer")]
        if not cases:
            raise ValueError("it has no measured case of a sweep")
        return cls("PyTorch and CuPy" if "peers" in fields else title, fields, cases)

    def group(self, name: str) -> list[Json]:
        return [case for case in self.cases if group_of(case) == name]

    def curve(self, direction: str) -> list[Json]:
        """The plain pageable copies that every sweep has, by size."""
        return [
            case
            for case in self.cases
            if case["anchor"]
            and (case["direction"], case["style"]) == (direction, "blocking")
            and not case.get("cold")
        ]


def group_of(case: Json) -> str:
    return next(name for name, (_, _, takes) in GROUPS.items() if takes(case))


def seconds_of(case: Json, who: str) -> float:
    """`who` is a contender, or a key that names one."""
    return float(case["contenders"][case.get(who, who)]["seconds"])


def rate_of(case: Json, who: str) -> float:
    return float(case["bytes"] * case["copies"] / seconds_of(case, who) / 1e9)


def size_name(size: int) -> str:
    unit = min((size.bit_length() - 1) // 10, 3)
    return f"{size / 1024**unit:.3g} {('B', 'KiB', 'MiB', 'GiB')[unit]}"


def size_axis(axes: Axes, sizes: list[int]) -> None:
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes, map(size_name, sizes))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
    axes.set_axisbelow(True)


def draw_headline(report: Report) -> Figure:
    lines = {
        "libxfer": ("libxfer", BLUE, 2.4),
        "best_peer": ("the best other way", GREEN, 1.2),
        "driver_way": ("the driver", ORANGE, 1.8),
    }
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (direction, title) in zip(panels, DIRECTIONS.items(), strict=True):
        cases = report.curve(direction)
        sizes = [case["bytes"] for case in cases]
        for who, (label, colour, width) in lines.items():
            rates = [rate_of(case, who) for case in cases]
            axes.plot(sizes, rates, "o-", label=label, color=colour, linewidth=width, markersize=3)
        limit = report.fields[f"pinned_rate_{direction}"] / 1e9
        axes.axhline(limit, label="the limit: pinned memory", color=GREY, linestyle="--")
        size_axis(axes, sizes[::-2])
        axes.set_title(title)
    panels[0].set(ylabel="GB/s", ylim=(0, None))
    figure.suptitle(f"Copies of ordinary malloc memory: {report.fields['model']}, {report.title}")
    figure.legend(handles=panels[0].lines, loc="outside lower center", ncols=4, frameon=False)
    return figure


def draw_cases(axes: Axes, report: Report) -> None:
    def scatter(cases: list[Json], **style: object) -> None:
        ratios = [min(case["over_peer"], MOST_DRAWN) for case in cases]
        axes.scatter([case["bytes"] for case in cases], ratios, **style)

    losses = [case for case in report.cases if case["behind_peer"]]
    for name, (colour, marker, _) in GROUPS.items():
        scatter(report.group(name), color=colour, marker=marker, s=14, alpha=0.8, linewidths=0.8)
    scatter(losses, facecolors="none", edgecolors=RED, s=70, linewidths=0.8)
    axes.axhline(1, color="black", linewidth=0.7)
    size_axis(axes, [32**power for power in range(7)])
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter(
        lambda y, _: f"{y:.3g}\N{MULTIPLICATION SIGN}{' or more' * bool(y == MOST_DRAWN)}"
    )
    axes.set_ylabel("Speed-up over the best peer")
    axes.set_title(f"{report.title}: {len(report.cases)} cases, {len(losses)} lost")


def draw_sweep(reports: list[Report]) -> Figure:
    figure = Figure(figsize=(9, 0.6 + 2.9 * len(reports)), layout="constrained")
    panels = figure.subplots(len(reports), sharex=True, squeeze=False)[:, 0]
    for axes, report in zip(panels, reports, strict=True):
        draw_cases(axes, report)
        axes.tick_params(labelbottom=True)
    keys = [
        Line2D([], [], linestyle="", marker=marker, color=colour, label=name)
        for name, (colour, marker, _) in GROUPS.items()
    ]
    lost = "Lost by over 5% and 1 \N{MICRO SIGN}s"
    keys += [Line2D([], [], linestyle="", marker="o", fillstyle="none", color=RED, label=lost)]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    return figure


def number(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def times(ratio: float) -> str:
    return f"{number(ratio)}\N{MULTIPLICATION SIGN}"


def duration(seconds: float) -> str:
    in_us = seconds < 1e-3
    return f"{number(seconds * 1e6)} \N{MICRO SIGN}s" if in_us else f"{number(seconds * 1e3)} ms"


def print_table(caption: str, heading: list[str], rows: Iterable[list[str]]) -> None:
    print(f"{caption}:\n")
    for row in (heading, ["---"] * len(heading), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def print_targets(reports: list[Report]) -> None:
    def cell(target: Json) -> str:
        if not target["cases"]:
            return "no cases"
        return (
            f"{'met' if target['met'] else 'missed'}: {target['figure_name']} "
            f"{number(target['figure'])}; {target['short_of_it']} of {target['cases']} fall short"
        )

    targets = zip(*(report.fields["targets"] for report in reports), strict=True)
    rows = ([same[0]["text"], *map(cell, same)] for same in targets)
    print_table("Targets", ["Target", *(report.title for report in reports)], rows)


def print_curves(report: Report) -> None:
    def cells(case: Json) -> list[str]:
        cpu = (case["contenders"][who] for who in ("libxfer", case["driver_way"]))
        return [
            f"{number(rate_of(case, 'libxfer'))} ({case['limit_share']:.0%})",
            number(rate_of(case, "driver_way")),
            f"{number(rate_of(case, 'best_peer'))}, {case['best_peer']}",
            " / ".join(number(timing["cpu_seconds_per_gb"]) for timing in cpu),
        ]

    print_table(
        f"Pageable copies on {report.title}, in GB/s",
        ["Copy", "libxfer (of the limit)", "Driver", "Best peer", "CPU s/GB: libxfer / driver"],
        (
            [f"{size_name(case['bytes'])} {direction}", *cells(case)]
            for direction in DIRECTIONS
            for case in report.curve(direction)
        ),
    )


def print_groups(reports: list[Report]) -> None:
    def cell(report: Report, name: str, large: bool) -> str:
        cases = [case for case in report.group(name) if (case["bytes"] >= MIB) == large]
        if not cases:
            return ""
        mean = statistics.geometric_mean(case["over_peer"] for case in cases)
        return f"{times(mean)}; {sum(case['behind_peer'] for case in cases)} of {len(cases)} lost"

    print_table(
        "Speed-up over the best peer, as a geometric mean",
        ["Cases", *(report.title for report in reports)],
        (
            [f"{name}, {'from' if large else 'under'} 1 MiB"]
            + [cell(report, name, large) for report in reports]
            for name in reversed(GROUPS)
            for large in (False, True)
        ),
    )


def print_losses(report: Report) -> None:
    losses = sorted((c for c in report.cases if c["behind_peer"]), key=lambda c: c["over_peer"])
    print_table(
        f"{report.title}, seed {report.fields['seed']}: the worst of {len(losses)} losses",
        ["Case", "libxfer", "Best peer", "Ratio"],
        (
            [
                f"`{case['name']}`",
                duration(seconds_of(case, "libxfer")),
                f"{duration(seconds_of(case, 'best_peer'))}, {case['best_peer']}",
                times(case["over_peer"]),
            ]
            for case in losses[:MOST_LOSSES]
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reports", type=Path, nargs="+")
    parser.add_argument("--into", type=Path, default=Path(__file__).resolve().parents[1] / "docs")
    parser.add_argument("--format", choices=("svg", "png"), default="svg")
    options = parser.parse_args()

    reports = []
    for path in options.reports:
        try:
            reports.append(Report.read(path))
        except (OSError, ValueError, KeyError, TypeError) as error:
            sys.exit(f"{path} is not the report of a sweep: {error}")
    sweeps = [report for report in reports if "targets" in report.fields]
    if not sweeps or not all(map(sweeps[0].curve, DIRECTIONS)):
        sys.exit("the first report of xfer bench --sweep must have its anchor cases")

    # Text stays text, and the same reports give the same files.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "libxfer", "font.size": 9}):
        charts = {"headline": draw_headline(sweeps[0]), "sweep": draw_sweep(reports)}
        for name, figure in charts.items():
            figure.savefig(options.into / f"{name}.{options.format}", metadata={"Date": None})

    print_targets(sweeps)
    print_groups(reports)
    for report in sweeps:
        print_curves(report)
    for report in reports:
        print_losses(report)


if __name__ == "__main__":
    main()
