"""Times seeded random MLPs against Eigen by hand, for training and for one-sample inference."""

import argparse
import os
import random
import re
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BENCH = Path(__file__).resolve().parent


def draw_workloads(seed: int, count: int) -> list[str]:
    """Widths up to 512 and batches up to 256, each uniform in its logarithm."""
    generator = random.Random(seed)
    workloads = []
    for _ in range(count):
        depth = generator.randint(3, 4)
        widths = ",".join(str(round(512 ** generator.random())) for _ in range(depth))
        batch = round(256 ** generator.random())
        number = generator.choice(["float", "float", "double"])
        task = generator.choice(["regress_by_sgd", "regress", "classify"])
        workloads.append(f"Mlp<{number},Task::{task},{batch},{widths}>")
        workloads.append(f"Mlp<{number},Task::infer,1,{widths}>")
    return workloads


def build(command: list[str], folder: Path) -> Path:
    sources = ["mlp/eigen.cpp", "mlp/constgrad.cpp", "main.cpp"]
    objects = [folder / f"{i}.o" for i in range(len(sources))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [[*command, "-c", BENCH / s, "-o", o] for s, o in zip(sources, objects, strict=True)]
        list(pool.map(subprocess.check_call, jobs))
    subprocess.check_call([command[0], *objects, "-lbenchmark", "-o", folder / "sweep"])
    return folder / "sweep"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=4, help="of architectures")
    parser.add_argument("--compiler", default="g++")
    parser.add_argument("--flags", default="-O2 -march=native")
    given = parser.parse_args()

    command = [given.compiler, "-std=c++20", "-DNDEBUG", "-w", *given.flags.split()]
    command += [f"-I{BENCH}", f"-I{BENCH.parent / 'include'}", f'-DBENCH_PEERS="{BENCH}/peers"']
    command += subprocess.check_output(["pkg-config", "--cflags", "eigen3"], text=True).split()
    command.append("-DBENCH_WORKLOADS=" + ",".join(draw_workloads(given.seed, given.count)))
    with tempfile.TemporaryDirectory() as folder:
        program = build(command, Path(folder))
        run = subprocess.run([program], env={"PYTHON": "true"}, text=True, stdout=subprocess.PIPE)
    print(run.stdout)
    for task in ("train", "infer"):
        found = re.findall(rf"^{task} .*\n.* ([0-9.]+)x", run.stdout, re.MULTILINE)
        ratios = [float(ratio) for ratio in found]
        print(f"{task}: worst {min(ratios):.2f}x, mean {statistics.geometric_mean(ratios):.2f}x")
    raise SystemExit(run.returncode)


if __name__ == "__main__":
    main()
