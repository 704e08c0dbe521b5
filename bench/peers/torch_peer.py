"""The workloads in PyTorch, eager and compiled."""

from collections.abc import Callable
from typing import Any

import torch
from inference import inference
from timing import Arrays, Contenders, Runner, serve, use_one_core, with_prefix
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss
from torch_models import INFERENCE, causal_attention, classifier, gpt_loss, mlp

# For each kind of workload: the loss, the arrays that it takes, and the optimizer.
TRAINING: dict[str, tuple[Callable[..., Tensor], list[str], Any]] = {
    "regress_by_sgd": (lambda p, x, y: mse_loss(mlp(p, x), y), ["x", "y"], torch.optim.SGD),
    "regress": (lambda p, x, y: mse_loss(mlp(p, x), y), ["x", "y"], torch.optim.Adam),
    "classify": (
        lambda p, x, y: cross_entropy(classifier(p, x), y),
        ["x", "labels"],
        torch.optim.Adam,
    ),
    "attention": (lambda p, x: mse_loss(causal_attention(p, "", x), x), ["x"], torch.optim.Adam),
    "gpt": (gpt_loss, ["tokens"], torch.optim.AdamW),
}


def training(kind: str, arrays: Arrays, loss: Callable[..., Tensor]) -> Runner:
    _, names, rule = TRAINING[kind]
    columns = [
        torch.tensor(arrays[name], dtype=None if name in "xy" else torch.long) for name in names
    ]
    batches = list(zip(*columns, strict=True))

    def run(count: int) -> float:
        weights = with_prefix(arrays, "model.")
        p = {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}
        optimizer = rule(p.values(), 0.05 if rule is torch.optim.SGD else 1e-3, fused=True)
        for i in range(count):
            value = loss(p, *batches[i % 8])
            optimizer.zero_grad()
            value.backward()
            optimizer.step()
        return value.item()

    return run


def inferring(kind: str, arrays: Arrays, network: Callable[..., Tensor]) -> Runner:
    p = {name: torch.tensor(array) for name, array in with_prefix(arrays, "model.").items()}
    return torch.inference_mode()(
        inference(kind, arrays, lambda x: network(p, torch.from_numpy(x)).numpy())
    )


def contenders(kind: str, arrays: Arrays) -> Contenders:
    function = TRAINING[kind][0] if kind in TRAINING else INFERENCE.get(kind)
    if function is not None:
        start = training if kind in TRAINING else inferring
        torch.compiler.reset()
        yield "PyTorch", start(kind, arrays, function)
        yield "torch.compile", start(kind, arrays, torch.compile(function, dynamic=False))


if __name__ == "__main__":
    use_one_core()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    serve(contenders)
