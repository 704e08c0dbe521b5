"""What the Python peers share: the problems that the C++ program wrote, and how they are timed."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

Arrays = dict[str, Any]
# Runs so many iterations from the initial weights, and returns the last one's result.
Runner = Callable[[int], float]


def nanoseconds(run: Runner) -> float:
    """The median of seven runs that are long enough to hide their start."""

    def seconds(count: int) -> float:
        start = time.perf_counter()
        run(count)
        return time.perf_counter() - start

    count = 8
    while seconds(count) < 0.15:
        count *= 2
    return 1e9 * statistics.median(seconds(count) for _ in range(7)) / count


def serve(contenders: Callable[[str, Arrays], Iterator[tuple[str, Runner]]]) -> None:
    """Prints a line of JSON for each contender in each problem of the list named in argv."""
    for problem in json.loads(Path(sys.argv[1]).read_text()):
        for name, run in contenders(problem["kind"], load_file(problem["file"])):
            result = run(problem["checked_iterations"])
            row = {"workload": problem["workload"], "contender": name, "result": result}
            print(json.dumps(row | {"nanoseconds": nanoseconds(run)}), flush=True)


def use_one_core() -> None:
    """To be called before a framework starts its threads."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def with_prefix(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
