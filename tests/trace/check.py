"""Reads what libxfer writes with a strict JSON parser.

Usage: check.py SCENARIO_PROGRAM [unittest's arguments]
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path
from typing import Any

Event = dict[str, Any]

PROGRAM = os.path.abspath(sys.argv.pop(1))
BYTES = 2 << 20
MANY = 2000
CROWD_VISITS = 3 * 20
ON_HOST = os.environ.get("XFER_DEFAULT_DEVICE") == "host"
UP, DOWN = ("on-host", "on-host") if ON_HOST else ("upload", "download")

# Every byte that is not part of a well-formed character becomes one U+FFFD.
AWKWARD = {
    b'"quoted" \\ \n\t\x01\x1f\x7f %s%n': '"quoted" \\ \n\t\x01\x1f\x7f %s%n',
    "é€😀".encode(): "é€😀",
    b"\xff\x80a\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80\xe2\x82": "\ufffd" * 2 + "a" + "\ufffd" * 11,
    "😀".encode() * 40: "😀" * 15,
    b"\x01" * 200: "\x01" * 63,
}


def refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def parse(text: bytes) -> Any:
    return json.loads(text.decode("utf-8"), parse_constant=refuse)


def slices(events: list[Event], category: str, name: str) -> list[Event]:
    return [e for e in events if e["ph"] == "X" and (e["cat"], e["name"]) == (category, name)]


def timed_spans(events: list[Event], name: str) -> list[Event]:
    """Unlike their slices on the device, these do not need its clock related to the host's."""
    begun = [e for e in events if (e["ph"], e["name"]) == ("b", name)]
    return [e for e in begun if e["args"]["device_us"] is not None]


def nanoseconds(event: Event) -> tuple[int, int]:
    start = round(event["ts"] * 1000)
    return start, start + round(event["dur"] * 1000)


class Scenario(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_steps(
        self, *steps: str | bytes, code: int = 0, **env: str
    ) -> subprocess.CompletedProcess[bytes]:
        done = subprocess.run(
            [PROGRAM, *steps],
            env={**os.environ, **env},
            cwd=self.folder,
            capture_output=True,
            timeout=120,
            check=False,
        )
        self.assertEqual(done.returncode, code, done.stderr)
        return done

    def read(self, name: str = "trace.json") -> list[Event]:
        """Also checks that every track has a name, and that its slices nest."""
        events: list[Event] = parse((self.folder / name).read_bytes())["traceEvents"]
        self.tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        by_track = defaultdict(list)
        for event in events:
            if event["ph"] == "X":
                by_track[event["tid"]].append(nanoseconds(event))
        for track, times in by_track.items():
            around: list[int] = []
            for start, end in sorted(times, key=lambda t: (t[0], -t[1])):
                around = [later for later in around if later > start]
                self.assertTrue(all(end <= later for later in around), self.tracks[track])
                around.append(end)
            self.assertIn(track, self.tracks)
        return events

    def trace(self, *steps: str | bytes, **env: str) -> list[Event]:
        self.assertEqual(self.run_steps(*steps, code=0, XFER_TRACE="trace.json", **env).stderr, b"")
        return self.read()


class Device(Scenario):
    """What depends on the device."""

    def test_calls_and_device_work_share_a_clock(self) -> None:
        for _ in range(20):  # A busy machine may be too slow for the clocks to be related.
            events = self.trace("open", "trip", "close")
            if slices(events, "device", "volume"):
                break
        call = next(e for e in slices(events, "host", UP) if "queue" in e["args"])
        work = next(e for e in slices(events, "device", UP) if "queue" in e["args"])
        (span,) = slices(events, "device", "volume")
        wait = slices(events, "host", "wait")[0]
        self.assertEqual(self.tracks[call["tid"]], "caller")
        # On a busy machine the copy can seem to overlap the fill, and take a lane of its own.
        self.assertRegex(self.tracks[work["tid"]], r"^\S+ queue 1(, lane \d)?$")
        self.assertRegex(self.tracks[span["tid"]], r" queue 1, lane \d$")
        self.assertNotEqual(span["tid"], work["tid"])
        self.assertEqual((work["args"]["bytes"], work["args"]["buffer"]), (BYTES, "volume"))
        # The clocks were compared between these two calls, and are off by no more than that took.
        allocation, fill = (slices(events, "host", name)[0] for name in ("allocate", "fill"))
        slack = nanoseconds(fill)[0] - nanoseconds(allocation)[1] + 1_000_000
        for on_device in work, span:
            self.assertLessEqual(nanoseconds(on_device)[1], nanoseconds(wait)[1] + slack)
        self.assertGreaterEqual(work["ts"], call["ts"])
        self.assertRegex(self.tracks[slices(events, "device", DOWN)[-1]["tid"]], "blocking calls$")
        for cost in "driver load", "context", "pool growth":
            self.assertTrue(slices(events, "setup", cost), cost)

    def test_exit_with_work_in_flight_and_the_device_open(self) -> None:
        events = self.trace("open", "trip", "unfinished")
        self.assertEqual([e["ph"] for e in events if e["name"] == "unfinished"][:2], ["b", "e"])

    def test_reopening_adds_to_the_file(self) -> None:
        events = self.trace("open", "trip", "close", "open", "trip", "close")
        self.assertEqual(len(slices(events, "setup", "context")), 2)
        self.assertEqual(len(timed_spans(events, "volume")), 2)

    def test_threads_that_open_log_and_close_lose_no_event(self) -> None:
        done = self.run_steps("crowd", XFER_TRACE="trace.json", XFER_REPORT="1")
        self.assertNotIn(b"Leak", done.stderr)
        events = self.read()
        self.assertEqual(len(timed_spans(events, "crowd")), CROWD_VISITS)
        for call in "allocate", UP, "free":
            self.assertEqual(len(slices(events, "host", call)), CROWD_VISITS, call)

    def test_statistics(self) -> None:
        stats = parse(self.run_steps("open", "trip", "stats", "close").stdout)
        for direction in UP, DOWN:
            rows = [row for row in stats["copies"] if row["direction"] == direction]
            self.assertEqual(sum(row["bytes"] for row in rows), BYTES * (2 if ON_HOST else 1))
            self.assertEqual({row["device_seconds"] for row in rows}, {None})
        self.assertEqual(stats["spans"]["calls"], 2)
        self.assertGreater(stats["setup"]["driver load"]["host_seconds"], 0)
        pool = stats["pools"]["device"]
        self.assertEqual(pool["requested_bytes"], BYTES)
        self.assertEqual(pool["waste_bytes"], pool["reserved_bytes"] - BYTES)
        self.assertEqual(
            stats["named_buffers"], [{"name": "volume", "kind": "device", "bytes": BYTES}]
        )
        self.assertEqual(list(self.folder.iterdir()), [])


class Files(Scenario):
    """What does not."""

    def test_awkward_names(self) -> None:
        for given, expected in AWKWARD.items():
            done = self.run_steps(
                b"name=" + given, "open", "trip", "stats", "close", XFER_TRACE="trace.json"
            )
            self.assertEqual(parse(done.stdout)["named_buffers"][0]["name"], expected)
            events = self.read()
            self.assertTrue(slices(events, "device", expected))
            self.assertEqual(slices(events, "host", "allocate")[0]["args"]["buffer"], expected)

    def test_workers_have_tracks(self) -> None:
        for _ in range(20):  # On a busy machine the caller may do all the copying.
            events = self.trace("open", *["trip"] * 20, "close", XFER_THREADS="2")
            if work := slices(events, "host", "copying"):
                break
        self.assertEqual({self.tracks[e["tid"]] for e in work}, {"worker"})

    def test_exit_handlers_are_traced(self) -> None:
        self.assertEqual(len(slices(self.trace("close-at-exit", "open"), "host", "free")), 1)

    def test_the_file_is_whole_without_an_exit(self) -> None:
        self.assertTrue(slices(self.trace("open", "trip", "flush", "vanish"), "device", "volume"))
        self.assertTrue(slices(self.trace("open", "many", "vanish"), "device", "many"))

    def test_a_long_run_keeps_every_event_in_bounded_memory(self) -> None:
        steps = ["open", "many", "peak", *["many"] * 9, "peak", "close"]
        quarantine = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
        done = self.run_steps(*steps, XFER_TRACE="trace.json", ASAN_OPTIONS=quarantine)
        early_kib, late_kib = map(int, done.stdout.split())
        self.assertLess(
            (late_kib - early_kib) << 10, (self.folder / "trace.json").stat().st_size / 8
        )
        self.assertEqual(len(slices(self.read(), "device", "many")), 10 * MANY)

    def test_a_forked_child_adds_nothing(self) -> None:
        events = self.trace("open", "trip", "fork", "trip", "close", XFER_THREADS="1")
        self.assertEqual(len(slices(events, "device", "volume")), 2)
        self.assertEqual(len(list(self.folder.iterdir())), 1)

    def test_a_child_that_was_forked_before_any_device_is_traced_to_its_exit(self) -> None:
        self.assertTrue(slices(self.trace("log", "child", "open", "trip"), "device", "volume"))

    def test_processes_that_share_a_name_get_a_file_each(self) -> None:
        events = self.trace("open", "trip", "another", "close")
        self.assertFalse(slices(events, "device", "another"))
        (other,) = self.folder.glob("trace.*.json")
        (span,) = slices(self.read(other.name), "device", "another")
        self.assertEqual(other.name, f"trace.{span['pid']}.json")

    def test_the_name_may_have_the_process_id(self) -> None:
        self.run_steps("open", "another", "close", XFER_TRACE="100%%-%p")
        names = [path.name for path in self.folder.iterdir()]
        self.assertEqual([f"100%-{self.read(name)[0]['pid']}" for name in names], names)
        self.assertEqual(len(names), 2)

    def test_a_file_that_cannot_be_written_is_reported_once(self) -> None:
        os.mkfifo(self.folder / "pipe")
        for path in "missing/trace.json", ".", "pipe", "/dev/full":
            done = self.run_steps("open", "trip", "many", "trip", "close", XFER_TRACE=path)
            (line,) = done.stderr.decode().splitlines()
            self.assertIn(f'libxfer: XFER_TRACE: cannot write "{path}"', line)

    def test_the_callback_gets_the_warning(self) -> None:
        done = self.run_steps("log", "open", "trip", "close", XFER_TRACE="/dev/full")
        self.assertEqual((done.stdout.count(b"No space left"), done.stderr), (1, b""))

    def test_a_file_that_stops_growing_stays_whole(self) -> None:
        done = self.run_steps("limit", "open", "many", "trip", "close", XFER_TRACE="trace.json")
        self.assertEqual(done.stderr.count(b"File too large"), 1)
        self.assertTrue(slices(self.read(), "device", "many"))

    def test_mistyped_values_are_named_with_the_valid_ones(self) -> None:
        for variable, value, valid in [
            ("XFER_TRACE", "1", "trace.json"),
            ("XFER_TRACE", "%d", "%p"),
            ("XFER_REPORT", "yes", "0 or 1"),
            ("XFER_STRATEGY", "stagged", "auto, direct, staged, kernel or relayed"),
            ("XFER_DEFAULT_DEVICE", "gpu", "cuda, cuda:1, opencl, opencl:1 or host"),
            ("XFER_DEBUG", "on", "0 to 1"),
            ("XFER_THREADS", "all", "1 to 64"),
            ("XFER_MAX_THREADS", "0", "1 to 64"),
            ("XFER_STAGING_MIB", "1G", "0 to 65536"),
            ("XFER_PROFILE", "defualt", '"default"'),
        ]:
            message = self.run_steps("open", code=1, **{variable: value}).stderr.decode()
            for part in variable, f'"{value}"', valid:
                self.assertIn(part, message)
        self.assertEqual(list(self.folder.iterdir()), [])


class Nvtx(Scenario):
    """Needs NVTX_INJECTION64_PATH to name the library of nvtx_tool.c."""

    def test_a_tool_gets_ranges(self) -> None:
        lines = self.run_steps("open", "trip", "close").stdout.decode().splitlines()
        for line in "domain libxfer", "push context", "push copy", "start volume", "end 1", "end 2":
            self.assertIn(line, lines)
        self.assertEqual(sum(line.startswith("push") for line in lines), lines.count("pop"))


if __name__ == "__main__":
    unittest.main()
