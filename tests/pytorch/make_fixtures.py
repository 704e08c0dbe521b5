"""Writes what PyTorch computes, and files as PyTorch users save them, for the C++ tests."""

import argparse
import copy
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file, save_model
from torch import Tensor, nn
from torch.nn import functional

Tensors = dict[str, Tensor]


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Linear(5, 12)
        self.down = nn.Linear(12, 5)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(functional.gelu(self.up(x)))


def classifier() -> nn.Module:
    return nn.Sequential(nn.Linear(3, 5), nn.Tanh(), Residual(), nn.ReLU(), nn.Linear(5, 4))


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}.{name}": tensor.detach().clone() for name, tensor in tensors.items()}


def with_gradient(model: nn.Module, loss: Tensor) -> Tensors:
    model.zero_grad()
    loss.backward()
    gradient = {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
    return prefixed("model", model.state_dict()) | prefixed("gradient", gradient) | {"loss": loss}


def training() -> Tensors:
    """Outputs, gradients, and the weights after ten steps of each optimizer."""
    model = classifier().double()
    x, labels = torch.randn(7, 3).double(), torch.randint(4, (7,))
    tensors = with_gradient(model, functional.cross_entropy(model(x), labels))
    tensors |= {"x": x, "labels": labels, "y": model(x)}
    optimizers: dict[str, Callable[..., torch.optim.Optimizer]] = {
        "sgd": lambda p: torch.optim.SGD(p, lr=0.1),
        "momentum": lambda p: torch.optim.SGD(p, lr=0.1, momentum=0.9, weight_decay=0.01),
        "adam": lambda p: torch.optim.Adam(p, lr=0.01, weight_decay=0.01),
        "adamw": lambda p: torch.optim.AdamW(p, lr=0.01),
        "clipped": lambda p: torch.optim.AdamW(p, lr=0.01),
    }
    for name, make in optimizers.items():
        trained = copy.deepcopy(model)
        optimizer = make(trained.parameters())
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 10)
        for _ in range(10):
            optimizer.zero_grad()
            functional.cross_entropy(trained(x), labels).backward()
            if name == "clipped":
                nn.utils.clip_grad_norm_(trained.parameters(), 0.1)
            optimizer.step()
            if name == "clipped":
                schedule.step()
        tensors |= prefixed(name, trained.state_dict())
    return tensors


def save_real_files(folder: Path) -> None:
    model = nn.Sequential(nn.Linear(3, 3), nn.ReLU(), nn.Linear(3, 3))
    for name, dtype in (("f16", torch.half), ("bf16", torch.bfloat16), ("f32", torch.float)):
        save_file(copy.deepcopy(model).to(dtype).state_dict(), folder / f"{name}.safetensors")
    wrapped = nn.DataParallel(torch.compile(model))  # type: ignore[type-var]
    save_file(wrapped.state_dict(), folder / "wrapped.safetensors")
    torch.save(model.state_dict(), folder / "zipped.pt")
    torch.save(model.state_dict(), folder / "pickled.pt", _use_new_zipfile_serialization=False)
    model[2].weight = model[0].weight
    save_model(model, str(folder / "tied.safetensors"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for make in (training,):
        torch.manual_seed(0)
        tensors = {name: tensor.detach().contiguous() for name, tensor in make().items()}
        save_file(tensors, folder / f"{make.__name__}.safetensors")
    torch.manual_seed(0)
    save_real_files(folder)


if __name__ == "__main__":
    main()
