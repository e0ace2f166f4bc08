"""Draws a window of an XFER_TRACE file as a picture. It needs Matplotlib.

XFER_TRACE=trace.json scripts/demo --frames 60
python3 scripts/draw_trace.py trace.json docs/trace.svg
"""

import argparse
import json
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

COLOURS = {
    "upload": "#8ec1ea",
    "download": "#f6b26b",
    "span": "#8fd19e",
    "worker": "#c5b0e0",
    "wait": "#dddddd",
    "one-time cost": "#ee9090",
    "other": "#e8dc8a",
}
CHARACTERS_ACROSS = 170  # How many of a label's characters fit in the window.


@dataclass(frozen=True, order=True)
class Track:
    rank: int  # Callers, then workers, then queues.
    name: str
    number: int


@dataclass(frozen=True)
class Slice:
    track: Track
    name: str
    start: float  # In ms, like the next.
    length: float
    kind: str  # A key of COLOURS.


def kind_of(name: str, category: str, track: Track, arguments: dict[str, object]) -> str:
    if category == "setup":
        return "one-time cost"
    if track.name == "worker":
        return "worker"
    if category == "device" and "bytes" not in arguments:
        return "span"
    return name if name in COLOURS else "other"


def read_slices(path: Path) -> list[Slice]:
    events = json.loads(path.read_text(encoding="utf-8"))["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    slices = []
    for e in events:
        if e["ph"] == "X":
            name = names[e["tid"]]
            track = Track({"caller": 0, "worker": 1}.get(name, 2), name, e["tid"])
            kind = kind_of(e["name"], e["cat"], track, e["args"])
            slices.append(Slice(track, e["name"], e["ts"] / 1e3, e["dur"] / 1e3, kind))
    return slices


def label_tracks(tracks: list[Track]) -> list[str]:
    """Threads share their names, so they get numbers."""
    names = [track.name for track in tracks]
    return [
        f"{name} {names[: row + 1].count(name)}" if names.count(name) > 1 else name
        for row, name in enumerate(names)
    ]


def draw_track(axes: Axes, row: int, slices: list[Slice], start: float, length: float) -> None:
    slices = sorted(slices, key=lambda s: -s.length)  # What is nested goes on top.
    axes.broken_barh(
        [(s.start - start, s.length) for s in slices],
        (row - 0.4, 0.8),
        facecolors=[COLOURS[s.kind] for s in slices],
        edgecolor="white",
        linewidth=0.3,
    )
    for s in slices:
        left, right = max(s.start - start, 0), min(s.start + s.length - start, length)
        if s.kind != "worker" and (right - left) / length * CHARACTERS_ACROSS > len(s.name):
            axes.text((left + right) / 2, row, s.name, ha="center", va="center", fontsize=7)


def draw(slices: list[Slice], start: float, length: float) -> Figure:
    tracks = sorted({s.track for s in slices})
    figure = Figure(figsize=(11, 1.1 + 0.24 * len(tracks)), layout="constrained")
    axes = figure.add_subplot()
    for row, track in enumerate(tracks):
        draw_track(axes, row, [s for s in slices if s.track == track], start, length)
    axes.set_yticks(range(len(tracks)), label_tracks(tracks))
    axes.set(xlim=(0, length), ylim=(len(tracks) - 0.4, -0.6), xlabel="ms")

    spans = sorted({s.name for s in slices if s.kind == "span"})
    labels = {"span": f"span: {', '.join(spans)}", "worker": "a worker copies"}
    keys = [
        Patch(color=colour, label=labels.get(kind, kind))
        for kind, colour in COLOURS.items()
        if any(s.kind == kind for s in slices)
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trace", type=Path)
    parser.add_argument("picture", type=Path, help="its suffix gives the format")
    parser.add_argument("--start", type=float, help="ms after the first event (default: mid-run)")
    parser.add_argument("--length", type=float, default=6, help="ms to show (default: 6)")
    options = parser.parse_args()
    if not options.length > 0:
        parser.error("--length must be above 0")

    try:
        slices = read_slices(options.trace)
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"{options.trace} is not a libxfer trace: {error}")
    starts = [s.start for s in slices] or [0]
    start = statistics.median(starts) if options.start is None else min(starts) + options.start
    shown = [s for s in slices if start - s.length < s.start < start + options.length]
    if not shown:
        sys.exit(f"{options.trace} has no events in that window")

    # Text stays text, and a "$" in a name is no formula.
    with rc_context({"svg.fonttype": "none", "font.size": 8, "text.parse_math": False}):
        draw(shown, start, options.length).savefig(options.picture)


if __name__ == "__main__":
    main()
