"""Times the CUDA launchers beside compiled PyTorch with CUDA graphs, and JAX with vmap."""

import argparse
import itertools
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402

# For each workload: the widths, the rows, and the networks. A population takes 100 steps of SGD.
WORKLOADS = {
    "population": ((3, 4, 4, 1), 4, 100_000),
    "inference": ((16, 64, 64, 4), 4_000_000, 0),
    "training": ((16, 64, 64, 4), 16_384, 0),
}
Arrays = list[Any]


def drawn(workload: str, shrink: int) -> tuple[Arrays, Arrays]:
    """Weights and biases in turn, and then inputs and targets."""
    widths, rows, members = WORKLOADS[workload]
    leading, rows = ((members // shrink,), rows) if members else ((), rows // shrink)
    generator = np.random.default_rng(1)

    def draw(shape: tuple[int, ...], bound: float) -> Any:  # noqa: ANN401
        return generator.uniform(-bound, bound, leading + shape).astype("float32")

    layers = itertools.pairwise(widths)
    weights = [draw(shape, n**-0.5) for n, m in layers for shape in ((n, m), (m,))]
    return weights, [draw((rows, widths[0]), 1), draw((rows, widths[-1]), 1)]


def functions(xp: Any, grad: Any, vmap: Any) -> dict[str, Callable[..., Any]]:  # noqa: ANN401
    """Each maps a state, and inputs and targets, to the next state or to the outputs."""

    def forward(p: Arrays, x: Any, _: object = None) -> Any:  # noqa: ANN401
        for i in range(0, len(p), 2):
            x = (xp.tanh(x) if i else x) @ p[i] + p[i + 1]
        return x

    slopes = grad(lambda p, x, y: ((forward(p, x) - y) ** 2).mean())

    def sgd(p: Arrays, *data: Any) -> Arrays:  # noqa: ANN401
        return [w - 0.05 * g for w, g in zip(p, slopes(p, *data), strict=True)]

    def adam(state: Arrays, *data: Any) -> Arrays:  # noqa: ANN401
        g = slopes(state[:6], *data)
        m = [0.9 * a + 0.1 * b for a, b in zip(state[6:12], g, strict=True)]
        v = [0.999 * a + 0.001 * b * b for a, b in zip(state[12:], g, strict=True)]
        return [state[i] - 1e-3 * m[i] / (xp.sqrt(v[i]) + 1e-8) for i in range(6)] + m + v

    return {"population": vmap(sgd), "inference": forward, "training": adam}


def in_jax(workload: str, state: Arrays, data: Arrays) -> Callable[[], object]:
    step = functions(jax.numpy, jax.grad, jax.vmap)[workload]

    def hundred(p: Arrays, *arrays: Any) -> Arrays:  # noqa: ANN401
        return jax.lax.fori_loop(0, 100, lambda _, q: step(q, *arrays), p)

    compiled = jax.jit(hundred if workload == "population" else step)
    state, data = jax.device_put((state, data))
    return lambda: jax.block_until_ready(compiled(state, *data))


def in_torch(workload: str, state: Arrays, data: Arrays, device: str) -> Callable[[], object]:
    step = torch.compile(functions(torch, torch.func.grad, torch.func.vmap)[workload])
    start, arrays = ([torch.tensor(a, device=device) for a in group] for group in (state, data))

    def call() -> None:
        p = start
        for _ in range(100 if workload == "population" else 1):
            p = step(p, *arrays)

    call()
    if device == "cpu":
        return call
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay


def seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(21):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "program", nargs="?", help="ours; without it, the peers try a thousandth on the host"
    )
    program = parser.parse_args().program
    lines = subprocess.check_output([program], text=True).splitlines() if program else []
    ours = {line.split()[0]: float(line.split()[1]) for line in lines}
    jax.config.update("jax_default_matmul_precision", "float32")
    for workload in WORKLOADS:
        state, data = drawn(workload, 1 if program else 1000)
        state += [np.zeros_like(w) for w in state] * (2 if workload == "training" else 0)
        peers = {
            "JAX": seconds(in_jax(workload, state, data)),
            "PyTorch": seconds(in_torch(workload, state, data, "cuda" if program else "cpu")),
        }
        for name, taken in peers.items():
            ratio = f", {taken / ours[workload]:.2f}x ours" if program else ""
            print(f"{workload}: {name} {1e3 * taken:.3f} ms{ratio}", flush=True)


if __name__ == "__main__":
    main()
