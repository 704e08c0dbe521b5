"""What the Python peers share: the problems that the C++ program wrote, and how they are timed."""

import json
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

Arrays = dict[str, Any]
# Runs so many iterations from the initial weights, and returns the last one's result.
Runner = Callable[[int], float]
Contenders = Iterator[tuple[str, Runner]]


def seconds(run: Runner, count: int) -> float:
    start = time.perf_counter()
    run(count)
    return time.perf_counter() - start


def in_turns(run: Runner, our_turn: Callable[[], float]) -> dict[str, float]:
    """Medians of seven runs, each followed by one of ours. A run is long beside its start."""
    count = 4
    while seconds(run, count) < 0.1:
        count *= 2
    start = min(seconds(run, 1) for _ in range(3))
    pairs = [(1e9 * (seconds(run, count + 1) - start) / count, our_turn()) for _ in range(7)]
    return {
        "nanoseconds": statistics.median(theirs for theirs, _ in pairs),
        "ratio": statistics.median(theirs / ours for theirs, ours in pairs),
    }


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def serve(contenders: Callable[[str, Arrays], Contenders]) -> None:
    """Prints a line of JSON for each contender in each problem."""
    results, sys.stdout = sys.stdout, sys.stderr

    def our_turn(workload: str) -> float:
        print(json.dumps({"turn": workload}), file=results, flush=True)
        return float(sys.stdin.readline())

    for problem in json.loads(Path(os.environ["BENCH_PROBLEMS"]).read_text()):
        arrays = load_file(problem["file"]) if Path(problem["file"]).exists() else {}
        for name, run in contenders(problem["kind"], arrays):
            row = {
                "workload": problem["workload"],
                "contender": name,
                "compile_seconds": round(max(0, seconds(run, 2) - seconds(run, 2)), 2),
                "result": run(problem["checked_iterations"]),
                **in_turns(run, partial(our_turn, problem["workload"])),
                "bytes": resident_bytes(),
            }
            print(json.dumps(row), file=results, flush=True)


def repeated(step: Callable[[int, float], float]) -> Runner:
    """`step(i, last result)` gives the next result."""

    def run(count: int) -> float:
        last = 0.0
        for i in range(count):
            last = step(i, last)
        return last

    return run


def swing(angle: Any, speed: Any, tanh: Callable[[Any], Any]) -> Any:  # noqa: ANN401
    """The scalar workload, for any number type."""
    for _ in range(20):
        speed = speed * 0.98 - tanh(angle) * 0.1
        angle = angle + speed * 0.1
    return angle * angle + speed * speed


def use_one_core() -> None:
    """To be called before a framework starts its threads."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def with_prefix(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
