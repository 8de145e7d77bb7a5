"""Each side of a case runs in a process of its own, in turns, and reports time, peak memory and quality."""

import ctypes
import gc
import json
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

import psutil

REPEAT_SECONDS = 8.0  # a side is run up to four times within this, and its best time kept
SLOW_SECONDS = 15.0  # a side slower than this gets one round only


@dataclass(frozen=True)
class Case:
    """`sides` map a name to a function of the data. The first is the one that the others are divided by."""

    name: str
    data: Callable[[], Any]
    sides: dict[str, Callable[[Any], Any]]
    quality: Callable[[Any, Any], dict[str, Any]] = field(default=lambda data, result: {})


def _peak_bytes() -> int:
    line = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return int(line.split()[1]) * 1024


def measure(case: Case, side: str) -> dict[str, Any]:
    """Runs in the side's own process. Memory is the peak above what the data already took."""
    warnings.simplefilter("ignore")
    data = case.data()
    times: list[float] = []
    while not times or (sum(times) < REPEAT_SECONDS and len(times) < 4):
        result = None
        gc.collect()
        ctypes.CDLL("libc.so.6").malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before, began = psutil.Process().memory_info().rss, time.perf_counter()
        result = case.sides[side](data)
        times.append(time.perf_counter() - began)
        peak = _peak_bytes()
    return {
        "seconds": min(times),
        "extra": peak - before,
        "peak": peak,
        "quality": case.quality(data, result),
    }


def run(case: Case, rounds: int, only: str = "") -> None:
    results: dict[str, list[dict[str, Any]]] = {side: [] for side in case.sides if only in side}
    for _ in range(rounds):
        for side, so_far in results.items():
            if so_far and so_far[0]["seconds"] > SLOW_SECONDS:
                continue
            command = [sys.executable, "-m", "benchmarks", "--measure", case.name, side]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                print(f"{case.name}, {side}: failed\n{done.stderr[-1500:]}")
                continue
            so_far.append(json.loads(done.stdout.splitlines()[-1]))
    times = {side: median(r["seconds"] for r in found) for side, found in results.items() if found}
    for side, seconds in times.items():
        last = results[side][-1]
        quality = ", ".join(
            f"{k} {v:.5g}" if isinstance(v, float) else f"{k} {v}" for k, v in last["quality"].items()
        )
        ratio = seconds / next(iter(times.values()))
        memory = f"+{last['extra'] / 1e6:.0f} of {last['peak'] / 1e6:.0f} MB"
        print(f"| {case.name} | {side} | {seconds:.3f} s | {ratio:.2f}× | {memory} | {quality} |", flush=True)
