"""Times seeded random MLPs against Eigen by hand, for training and for one-sample inference."""

import argparse
import hashlib
import itertools
import json
import os
import random
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build" / "sweep"
TARGETS = {"AVX2": "-march=x86-64-v3", "native": "-march=native"}


def draw_workloads(generator: random.Random, count: int) -> str:
    """Widths up to 512 and batches up to 256, each uniform in its logarithm."""
    workloads = []
    for _ in range(count):
        depth = generator.randint(3, 4)
        widths = ",".join(str(round(512 ** generator.random())) for _ in range(depth))
        batch = round(256 ** generator.random())
        number = generator.choice(["float", "float", "double"])
        task = generator.choice(["regress_by_sgd", "regress", "classify"])
        workloads.append(f"Mlp<{number},Task::{task},{batch},{widths}>")
        workloads.append(f"Mlp<{number},Task::infer,1,{widths}>")
    return ",".join(workloads)


def compiled(command: list[str], source: str) -> Path:
    """The object file, which is kept for as long as the preprocessed source stays the same."""
    command = [*command, "-std=c++20", "-DNDEBUG", "-w", f"-I{BENCH}", f"-I{BENCH.parent}/include"]
    command += subprocess.check_output(["pkg-config", "--cflags", "eigen3"], text=True).split()
    command += ['-DBENCH_UNIT=""', str(BENCH / source)]
    text = subprocess.check_output([*command, "-E", "-P"]) + repr(command).encode()
    path = BUILD / f"{hashlib.sha256(text).hexdigest()}.o"
    if not path.exists():
        subprocess.check_call([*command, "-c", "-o", path])
    return path


def time_build(objects: list[Path]) -> list[tuple[str, float]]:
    """Each workload, with Eigen's time over ours."""
    subprocess.check_call(["g++", *objects, "-lbenchmark", "-o", BUILD / "sweep"])
    subprocess.check_call([BUILD / "sweep", "--benchmark_min_time=0.02"], stdout=subprocess.DEVNULL)
    results = json.loads((BUILD / "sweep.json").read_text())
    times = {(row["workload"], row["contender"]): row["nanoseconds"] for row in results}
    ours = {name: time for (name, contender), time in times.items() if contender == "constgrad"}
    return [(name, times[name, "Eigen by hand"] / time) for name, time in ours.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=3, help="of architectures for each build")
    parser.add_argument("--compilers", nargs="+", default=["g++", "clang++-19"])
    parser.add_argument("--levels", nargs="+", default=["2", "3"], help="of optimisation")
    parser.add_argument("--targets", nargs="+", default=list(TARGETS), choices=TARGETS)
    given = parser.parse_args()
    BUILD.mkdir(parents=True, exist_ok=True)

    builds = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        harness = ["g++", "-O2", "-march=native", '-DBENCH_PEERS=""']
        shared = [
            pool.submit(compiled, harness, f"harness/{name}.cpp")
            for name in ("main", "footprint", "peak")
        ]
        for compiler, level, target in itertools.product(
            given.compilers, given.levels, given.targets
        ):
            name = f"{compiler} -O{level} {target}"
            workloads = draw_workloads(random.Random(f"{given.seed} {name}"), given.count)
            command = [compiler, f"-O{level}", TARGETS[target], f"-DBENCH_WORKLOADS={workloads}"]
            sources = ["mlp/eigen.cpp", "mlp/constgrad.cpp"]
            builds[name] = [*shared, *(pool.submit(compiled, command, s) for s in sources)]

    ratios: dict[str, list[float]] = {"train": [], "infer": []}
    for name, objects in builds.items():
        for workload, ratio in time_build([future.result() for future in objects]):
            print(f"{name:24} {workload:58} {ratio:6.2f}x", flush=True)
            ratios[workload.split()[0]].append(ratio)
    for task, found in ratios.items():
        mean = statistics.geometric_mean(found)
        print(f"{task}: {len(found)} points, worst {min(found):.2f}x, geometric mean {mean:.2f}x")


if __name__ == "__main__":
    main()
