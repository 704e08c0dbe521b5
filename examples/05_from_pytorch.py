"""Trains a network on sin(a) * b in PyTorch, and saves it for 05_from_pytorch.cpp."""

import argparse

import torch
from safetensors.torch import save_file
from torch import nn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", help="the safetensors file to write")
    path = parser.parse_args().weights

    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1))
    optimizer = torch.optim.Adam(net.parameters(), lr=3e-3)
    for _ in range(2000):
        x = 4 * torch.rand(128, 2) - 2
        optimizer.zero_grad()
        nn.functional.mse_loss(net(x), x[:, :1].sin() * x[:, 1:]).backward()
        optimizer.step()
    save_file(net.state_dict(), path)
    print(f"{net(torch.tensor([1.0, 0.5])).item():.4f}")


if __name__ == "__main__":
    main()
