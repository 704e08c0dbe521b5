"""The workloads' networks as PyTorch functions of their weights."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Weights = dict[str, Tensor]


def linear(p: Weights, name: str, x: Tensor) -> Tensor:
    return functional.linear(x, p[name + "weight"], p[name + "bias"])


def norm(p: Weights, name: str, x: Tensor, epsilon: float = 1e-5) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], p[name + "weight"], p[name + "bias"], epsilon)


def mlp(p: Weights, x: Tensor, activation: Callable[[Tensor], Tensor] = torch.tanh) -> Tensor:
    for position in range(0, len(p) - 2, 2):
        x = activation(linear(p, f"{position}.", x))
    return linear(p, f"{len(p) - 2}.", x)


def classifier(p: Weights, x: Tensor) -> Tensor:
    return mlp(p, x, torch.relu)


def attend(parts: list[Tensor], heads: int, causal: bool) -> Tensor:
    q, k, v = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts)
    mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=causal)
    return mixed.transpose(1, 2).flatten(2)


def causal_attention(p: Weights, at: str, x: Tensor) -> Tensor:
    parts = linear(p, at + "in_proj_", x).chunk(3, -1)
    return linear(p, at + "out_proj.", attend(list(parts), 4, True))


def gpt_loss(p: Weights, tokens: Tensor) -> Tensor:
    x = functional.embedding(tokens[:, :-1], p["wte.weight"]) + p["wpe.weight"]
    for layer in range(4):
        at = f"transformer.layers.{layer}."
        x = x + causal_attention(p, at + "self_attn.", norm(p, at + "norm1.", x))
        hidden = linear(p, at + "linear1.", norm(p, at + "norm2.", x))
        x = x + linear(p, at + "linear2.", functional.gelu(hidden, approximate="tanh"))
    scores = functional.linear(norm(p, "transformer.norm.", x), p["lm_head.weight"])
    return functional.cross_entropy(scores.flatten(0, 1), tokens[:, 1:].flatten())


def bert(p: Weights, tokens: Tensor) -> Tensor:
    x = functional.embedding(tokens[None], p["word_embeddings.weight"])
    x = x + p["position_embeddings.weight"][: len(tokens)] + p["token_type_embeddings.weight"][0]
    x = norm(p, "norm.", x, 1e-12)
    for layer in range(6):
        at = f"encoder.layers.{layer}."
        parts = [linear(p, f"{at}self_attn.{part}.", x) for part in ("query", "key", "value")]
        mixed = linear(p, at + "self_attn.out_proj.", attend(parts, 12, False))
        x = norm(p, at + "norm1.", x + mixed, 1e-12)
        hidden = functional.gelu(linear(p, at + "linear1.", x))
        x = norm(p, at + "norm2.", x + linear(p, at + "linear2.", hidden), 1e-12)
    return x


# The networks that run forward only, by the kind of workload.
INFERENCE: dict[str, Callable[[Weights, Tensor], Tensor]] = {
    "infer": mlp,
    "predict": classifier,
    "bert": bert,
}
