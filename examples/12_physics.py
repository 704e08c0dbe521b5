"""Checks the gradient that `physics --output FOLDER` wrote against PyTorch's."""

import argparse
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    net = nn.Sequential(nn.Linear(1, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1))
    net.load_state_dict(load_file(folder / "initial.safetensors"))
    t = torch.linspace(0, 1, 64)[:, None].requires_grad_()
    u = 1 + 10 * t * t * net(t)
    (first,) = torch.autograd.grad(u.sum(), t, create_graph=True)
    (second,) = torch.autograd.grad(first.sum(), t, create_graph=True)
    (second + 2 * first + 37 * u).square().mean().backward()

    ours = load_file(folder / "gradient.safetensors")
    pairs = [(ours[name], p.grad) for name, p in net.named_parameters() if p.grad is not None]
    difference = max(((a - b).abs().max() / b.abs().max()).item() for a, b in pairs)
    print(f"PyTorch's gradient differs by at most {difference:.1e} of its size")
    if not difference < 1e-5:
        raise SystemExit("that is too much")


if __name__ == "__main__":
    main()
