"""Writes what PyTorch computes, and files as PyTorch users save them, for the C++ tests."""

import argparse
import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import porting_modules
import porting_tensors
import porting_training
import torch
from porting_record import Record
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


def case(name: str, model: nn.Module, run: Callable[..., Tensor], x: Tensor) -> Tensors:
    """The output, and the gradients of the parameters and of x under random output weights."""
    for parameter in model.double().parameters():
        nn.init.uniform_(parameter, -0.6, 0.6)
    x = x.double().clone().requires_grad_()
    y = run(model, x)
    seed = torch.randn_like(y)
    tensors = with_gradient(model, (y * seed).sum())
    assert x.grad is not None
    return prefixed(name, tensors | {"x": x, "y": y, "seed": seed, "dx": x.grad})


def transformers() -> Tensors:
    """x holds the memory's 5 positions, then the target's 3. Each has padding in one row."""
    memory_padding = torch.arange(5) >= torch.tensor([[5], [3]])
    padding = torch.arange(3) >= torch.tensor([[2], [3]])
    causal = torch.ones(3, 3).triu(1).bool()
    masks = {"tgt_mask": causal, "tgt_key_padding_mask": padding}
    masks |= {"memory_key_padding_mask": memory_padding}
    post: dict[str, Any] = {"dim_feedforward": 6, "dropout": 0.0, "batch_first": True}
    pre: dict[str, Any] = post | {"norm_first": True, "activation": "gelu"}
    x = torch.randn(2, 8, 4)
    return (
        case(
            "attention",
            nn.MultiheadAttention(4, 2, batch_first=True),
            lambda m, x: m(x[:, 5:], x[:, :5], x[:, :5], key_padding_mask=memory_padding)[0],
            x,
        )
        | case(
            "encoder",
            nn.TransformerEncoderLayer(4, 2, **pre),
            lambda m, x: m(x[:, 5:], causal, padding),
            x,
        )
        | case(
            "decoder",
            nn.TransformerDecoderLayer(4, 2, **pre),
            lambda m, x: m(x[:, 5:], x[:, :5], **masks),
            x,
        )
        | case(
            "transformer",
            nn.Transformer(4, 2, 2, 2, **post),
            lambda m, x: m(x[:, :5], x[:, 5:], src_key_padding_mask=memory_padding, **masks),
            x,
        )
        | case("rms_norm", nn.RMSNorm(4), lambda m, x: m(x), x)
    )


def sequences() -> Tensors:
    x = torch.randn(2, 6, 3)
    return (
        case("rnn", nn.RNN(3, 4, batch_first=True), lambda m, x: m(x)[0], x)
        | case("gru", nn.GRU(3, 4, 2, batch_first=True), lambda m, x: m(x)[0], x)
        | case("lstm", nn.LSTM(3, 4, 2, batch_first=True), lambda m, x: m(x)[0], x)
        | case("strided", nn.Conv1d(3, 4, 3, stride=2, padding=1), lambda m, x: m(x.mT), x)
        | case(
            "causal",
            nn.Conv1d(3, 4, 3, dilation=2),
            lambda m, x: m(functional.pad(x.mT, (4, 0))),
            x,
        )
    )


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


def save_porting_rows(folder: Path) -> None:
    record = Record()
    torch.set_default_dtype(torch.double)
    for table in (porting_tensors, porting_modules, porting_training):
        torch.manual_seed(0)
        table.run(record)
    torch.set_default_dtype(torch.float)
    (folder / "porting.txt").write_text("\n".join(record.lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for make in (training, transformers, sequences):
        torch.manual_seed(0)
        tensors = {name: tensor.detach().contiguous() for name, tensor in make().items()}
        save_file(tensors, folder / f"{make.__name__}.safetensors")
    torch.manual_seed(0)
    save_real_files(folder)
    save_porting_rows(folder)


if __name__ == "__main__":
    main()
