"""Draws the results of `./dev sizes` with gnuplot: each peer's time over ours, by network size."""

import argparse
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

SETTINGS = """
set terminal pngcairo size 860,480 font ",11"
set logscale xy
set xrange [40:1e7]
set xlabel "Parameters (three equal tanh layers, Adam, batch 64)"
set ylabel "The peer's time over constgrad's"
set format x "%.0s%c"
set ytics (0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)
set yrange [0.5:600]
set grid
set arrow from graph 0, first 1 to graph 1, first 1 nohead linewidth 2
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="build/bench/bench/sizes.json")
    parser.add_argument("picture", type=Path)
    given = parser.parse_args()
    times: dict[str, dict[int, float]] = defaultdict(dict)
    for row in json.loads(given.results.read_text()):
        if found := re.match(r"train (\d+)-.*batch 64$", row["workload"]):
            width = int(found[1])
            times[row["contender"]][3 * width * (width + 1)] = row["nanoseconds"]
    ours = times.pop("constgrad")
    script = (
        SETTINGS
        + "plot "
        + ", ".join(f'"-" with linespoints linewidth 2 title "{name}"' for name in times)
    )
    for points in times.values():
        script += "".join(f"\n{size} {time / ours[size]}" for size, time in points.items()) + "\ne"
    given.picture.write_bytes(subprocess.check_output(["gnuplot"], input=f"{script}\n".encode()))


if __name__ == "__main__":
    main()
