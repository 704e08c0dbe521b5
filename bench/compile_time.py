"""Prints the seconds and memory that compiling some programs takes: the best of a few runs."""

import argparse
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEAD = "#include <constgrad/constgrad.hpp>\nnamespace cg = constgrad;\n"

LOOP = """
auto run(double x) {
  return cg::value_and_grad([](cg::Value<double> y) {
    for (int i = 0; i < 300; ++i) y = 3 * y * (1 - y);
    return y;
  }, x);
}"""

TRAINING = """
constexpr auto loss = [](const auto& net, auto x, auto y) { return LOSS(net(x), y); };
using Workspace = cg::TrainingWorkspace<decltype(loss), Net, X, Y>;
float run(Workspace& workspace, Net& net, cg::AdamW<Net>& optimizer, const X& x, const Y& y) {
  return cg::train_step(workspace, loss, net, optimizer, x, y);
}"""


def training(net: str, x: str, y: str, loss: str) -> str:
    names = f"using Net = cg::{net}; using X = cg::Tensor<{x}>; using Y = cg::Tensor<{y}>;"
    return HEAD + names + TRAINING.replace("LOSS", f"cg::{loss}")


def programs() -> dict[str, str]:
    tokens = "int, 32, 16"
    sources = {
        "the README's program": (ROOT / "README.md")
        .read_text()
        .split("```")[1]
        .removeprefix("cpp"),
        "a loop of 300 steps": HEAD + LOOP,
    }
    for layers in (4, 12):
        net = f"GPT<27, 16, 64, 4, {layers}>"
        sources[f"a GPT's step, {layers} layers"] = training(net, tokens, tokens, "cross_entropy")
    for steps in (8, 2048):
        x, y = f"float, 1, {steps}, 1", f"float, 1, {steps}, 40"
        sources[f"an LSTM's step, {steps} time steps"] = training("LSTM<1, 40>", x, y, "mse")
    return sources


def measure(command: list[str], source: str) -> tuple[float, int]:
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as compiler:
        assert compiler.stdin is not None
        compiler.stdin.write(source)
        compiler.stdin.close()
        _, status, usage = os.wait4(compiler.pid, 0)
    if status != 0:
        raise SystemExit("the compiler failed")
    return time.perf_counter() - start, usage.ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default="g++")
    parser.add_argument("--runs", type=int, default=2)
    given = parser.parse_args()
    command = [given.compiler, "-std=c++20", "-O2", "-march=native", f"-I{ROOT / 'include'}"]
    command += ["-c", "-o", os.devnull, "-x", "c++", "-"]
    for name, source in programs().items():
        debug = ["-g"] if "300" in name else []
        seconds, megabytes = min(measure(command + debug, source) for _ in range(given.runs))
        print(f"{name}: {seconds:.1f} s, {megabytes} MB", flush=True)


if __name__ == "__main__":
    main()
