"""Runs the compiled example, and checks its Jacobian against PyTorch's on the same weights."""

import argparse
import json
import subprocess
import tempfile

import torch
from safetensors.torch import load_file
from torch import Tensor, nn


def final_state(state: Tensor, net: nn.Module, dt: float = 0.05) -> Tensor:
    def rate(at: Tensor) -> Tensor:
        return torch.cat([at[1:], net(at)])

    for _ in range(20):
        k1 = rate(state)
        k2 = rate(state + dt / 2 * k1)
        k3 = rate(state + dt / 2 * k2)
        state = state + dt / 6 * (k1 + 2 * (k2 + k3) + rate(state + dt * k3))
    return state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the compiled example")
    program = parser.parse_args().program
    torch.set_default_dtype(torch.float64)
    net = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 1))
    with tempfile.TemporaryDirectory() as folder:
        ours = json.loads(subprocess.check_output([program, "--save", f"{folder}/net"]))
        net.load_state_dict(load_file(f"{folder}/net"))
    theirs = torch.func.jacrev(final_state)(torch.tensor([1.0, 0.0]), net)
    difference = (torch.tensor(ours) - theirs).abs().max().item()
    print(f"{ours}\nPyTorch's Jacobian differs by at most {difference:.1e}")
    if not difference < 1e-10:
        raise SystemExit("that is too much")


if __name__ == "__main__":
    main()
