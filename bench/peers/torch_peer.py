"""The GPT's training step in PyTorch, eager and compiled."""

from collections.abc import Callable, Iterator

import torch
from timing import Arrays, Runner, serve, use_one_core, with_prefix
from torch import Tensor
from torch.nn import functional

Weights = dict[str, Tensor]


def gpt_loss(p: Weights, tokens: Tensor) -> Tensor:
    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x, p[name + "weight"], p[name + "bias"])

    def norm(name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(x, (64,), p[name + "weight"], p[name + "bias"])

    x = functional.embedding(tokens[:, :-1], p["wte.weight"]) + p["wpe.weight"]
    for layer in range(4):
        at = f"transformer.layers.{layer}."
        packed = linear(at + "self_attn.in_proj_", norm(at + "norm1.", x))
        q, k, v = packed.view(-1, 16, 3, 4, 16).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + linear(at + "self_attn.out_proj.", mixed.transpose(1, 2).flatten(2))
        hidden = linear(at + "linear1.", norm(at + "norm2.", x))
        x = x + linear(at + "linear2.", functional.gelu(hidden, approximate="tanh"))
    scores = functional.linear(norm("transformer.norm.", x), p["lm_head.weight"])
    return functional.cross_entropy(scores.flatten(0, 1), tokens[:, 1:].flatten())


def training(loss: Callable[[Weights, Tensor], Tensor], arrays: Arrays) -> Runner:
    tokens = torch.tensor(arrays["tokens"]).long()

    def run(count: int) -> float:
        weights = with_prefix(arrays, "model.")
        p = {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}
        optimizer = torch.optim.AdamW(p.values(), fused=True)
        for i in range(count):
            value = loss(p, tokens[i % 8])
            optimizer.zero_grad()
            value.backward()
            optimizer.step()
        return value.item()

    return run


def contenders(kind: str, arrays: Arrays) -> Iterator[tuple[str, Runner]]:
    if kind == "gpt":
        yield "PyTorch", training(gpt_loss, arrays)
        yield "torch.compile", training(torch.compile(gpt_loss), arrays)


if __name__ == "__main__":
    use_one_core()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    serve(contenders)
