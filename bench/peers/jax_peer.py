"""The workloads in JAX, each as one compiled loop."""

import os
from collections.abc import Callable
from typing import Any

from timing import Arrays, Contenders, Runner, serve, swing, use_one_core, with_prefix

use_one_core()
os.environ["XLA_FLAGS"] = (
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512 "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"
)

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
from jax import Array  # noqa: E402


def turned(weights: Arrays) -> Arrays:
    """Matrices as [in, out], which XLA multiplies without a transposition."""
    return {
        n: w if n.startswith(("wte", "wpe")) or "embeddings" in n else w.T
        for n, w in weights.items()
    }


def linear(p: Arrays, name: str, x: Array) -> Array:
    return x @ p[name + "weight"] + p[name + "bias"]


def mlp(p: Arrays, x: Array, activation: Callable[[Array], Array] = jnp.tanh) -> Array:
    for position in range(0, len(p) - 2, 2):
        x = activation(linear(p, f"{position}.", x))
    return linear(p, f"{len(p) - 2}.", x)


def cross_entropy(scores: Array, labels: Array) -> Array:
    targets = jax.nn.one_hot(labels.astype(int), scores.shape[-1])
    return -(jax.nn.log_softmax(scores) * targets).sum(-1).mean()


def norm(p: Arrays, name: str, x: Array, epsilon: float = 1e-5) -> Array:
    x = x - x.mean(-1, keepdims=True)
    scale = jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + epsilon)
    return x * scale * p[name + "weight"] + p[name + "bias"]


def attend(parts: list[Array], heads: int, seen: Array | bool) -> Array:
    """Queries, keys and values are [batch, length, width]. The result has a row for each query."""
    q, k, v = (part.reshape(*part.shape[:2], heads, -1).swapaxes(1, 2) for part in parts)
    weights = jax.nn.softmax(jnp.where(seen, q @ k.mT / q.shape[-1] ** 0.5, -1e30))
    return (weights @ v).swapaxes(1, 2).reshape(-1, parts[0].shape[-1])


def causal(length: int) -> Callable[[Array], Array]:
    """From rows of queries, keys and values side by side."""
    seen = jnp.tri(length, dtype=bool)
    return lambda x: attend(jnp.split(x.reshape(-1, length, x.shape[-1]), 3, -1), 4, seen)


def attention_loss(p: Arrays, batch: Array) -> Array:
    x = batch.reshape(-1, batch.shape[-1])
    return (
        (linear(p, "out_proj.", causal(batch.shape[1])(linear(p, "in_proj_", x))) - x) ** 2
    ).mean()


def gpt(p: Arrays, x: Array, mix: Callable[[Array], Array]) -> Array:
    for layer in range(4):
        at = f"transformer.layers.{layer}."
        packed = linear(p, at + "self_attn.in_proj_", norm(p, at + "norm1.", x))
        x += linear(p, at + "self_attn.out_proj.", mix(packed))
        hidden = jax.nn.gelu(linear(p, at + "linear1.", norm(p, at + "norm2.", x)))
        x += linear(p, at + "linear2.", hidden)
    return norm(p, "transformer.norm.", x) @ p["lm_head.weight"]


def gpt_loss(p: Arrays, tokens: Array) -> Array:
    x = (p["wte.weight"][tokens[:, :-1].astype(int)] + p["wpe.weight"]).reshape(-1, 64)
    return cross_entropy(gpt(p, x, causal(16)), tokens[:, 1:].ravel())


def generate(i: Array, _: Array, state: tuple[Any, ...]) -> tuple[Array, tuple[Any, ...]]:
    """One token, with each layer's keys and values cached."""
    p, token, caches = state
    at = i % 16
    fresh: list[Array] = []

    def mix(packed: Array) -> Array:
        fresh.append(caches[len(fresh)].at[0, at].set(packed[0, 64:]))
        return attend([packed[None, :, :64], *jnp.split(fresh[-1], 2, -1)], 4, jnp.arange(16) <= at)

    scores = gpt(p, (p["wte.weight"][token] + p["wpe.weight"][at])[None], mix)
    return scores.max(), (p, scores.argmax(), fresh)


def bert(p: Arrays, tokens: Array) -> Array:
    x = p["word_embeddings.weight"][tokens.astype(int)] + p["token_type_embeddings.weight"][0]
    x = norm(p, "norm.", x + p["position_embeddings.weight"][: len(tokens)], 1e-12)
    for layer in range(6):
        at = f"encoder.layers.{layer}."
        parts = [linear(p, f"{at}self_attn.{part}.", x)[None] for part in ("query", "key", "value")]
        mixed = linear(p, at + "self_attn.out_proj.", attend(parts, 12, True))
        x = norm(p, at + "norm1.", x + mixed, 1e-12)
        hidden = jax.nn.gelu(linear(p, at + "linear1.", x), approximate=False)
        x = norm(p, at + "norm2.", x + linear(p, at + "linear2.", hidden), 1e-12)
    return x


def oscillator_loss(p: Arrays, t: Array) -> Array:
    def with_slope(f: Callable[[Array], Any], at: Array) -> Any:  # noqa: ANN401
        return jax.jvp(f, (at,), (jnp.ones_like(at),))

    def solution(at: Array) -> Array:
        return 1 + 10 * at * at * mlp(p, at)

    (u, first), (_, second) = with_slope(lambda at: with_slope(solution, at), t)
    return ((second + 2 * first + 37 * u) ** 2).mean()


def looped(step: Callable[..., tuple[Array, Any]], state: object) -> Runner:
    """`step(i, last result, state)` gives the next result and state."""
    loop = jax.jit(
        lambda n, s: jax.lax.fori_loop(0, n, lambda i, c: step(i, *c), (jnp.float32(0), s))[0]
    )
    state = jax.device_put(state)
    return lambda count: float(loop(count, state))


def training(loss: Callable[..., Array], p: Arrays, data: list[Array], rule: str) -> Runner:
    def step(i: Array, _: Array, state: tuple[Any, ...]) -> tuple[Array, tuple[Any, ...]]:
        p, m, v, arrays = state
        value, g = jax.value_and_grad(loss)(p, *(array[i % 8] for array in arrays))
        if rule == "sgd":
            return value, ({n: p[n] - 0.05 * g[n] for n in p}, m, v, arrays)
        m = {n: 0.9 * m[n] + 0.1 * g[n] for n in p}
        v = {n: 0.999 * v[n] + 0.001 * g[n] ** 2 for n in p}
        root = jnp.sqrt(1 - 0.999 ** (i + 1))
        rate, keep = 1e-3 * root / (1 - 0.9 ** (i + 1)), 1 - 1e-5 * (rule == "adamw")
        p = {n: keep * p[n] - rate * m[n] / (jnp.sqrt(v[n]) + 1e-8 * root) for n in p}
        return value, (p, m, v, arrays)

    zeros = {} if rule == "sgd" else jax.tree.map(jnp.zeros_like, p)
    return looped(step, (p, zeros, zeros, data))


def runner(kind: str, p: Arrays, arrays: Arrays) -> Runner:
    def forward(result: Callable[[Arrays, Array, Array, Array], Array]) -> Runner:
        """`result(weights, inputs, i, last result)`"""
        return looped(lambda i, last, s: (result(s[0], s[1], i, last), s), (p, arrays.get("x")))

    def trained(loss: Callable[..., Array], names: str, rule: str = "adam") -> Runner:
        return training(loss, p, [arrays[name] for name in names.split()], rule)

    def squared_error(p: Arrays, x: Array, y: Array) -> Array:
        return ((mlp(p, x) - y) ** 2).mean()

    def jacobian(p: Arrays, x: Array, i: Array, last: Array) -> Array:
        mode = jax.jacfwd if x.shape[1] < p[f"{len(p) - 2}.bias"].size else jax.jacrev
        return mode(mlp, 1)(p, x[i % 8] + last).sum()

    def predict(p: Arrays, x: Array, i: Array, last: Array) -> Array:
        # A weight that seems to vary, and a barrier, keep XLA from computing less than all rows.
        varied = p | {"0.weight": p["0.weight"] + 0 * last}
        return jax.lax.optimization_barrier(mlp(varied, x[0], jax.nn.relu))[-1, -1]

    slopes = jax.grad(lambda angle, speed: swing(angle, speed, jnp.tanh), (0, 1))
    runners: dict[str, Callable[[], Runner]] = {
        "swing": lambda: forward(
            lambda p, x, i, last: sum(slopes(0.5 + 0.01 * last, 1.0), jnp.float32(0))
        ),
        "infer": lambda: forward(
            lambda p, x, i, last: mlp(p, x[jnp.maximum(i - 1, 0) % 8, 0] + last)[0]
        ),
        "predict": lambda: forward(predict),
        "jacobian": lambda: forward(jacobian),
        "bert": lambda: forward(lambda p, x, i, last: bert(p, x[i % 8] + 0 * last).max()),
        "generate": lambda: looped(generate, (p, jnp.int32(0), [jnp.zeros((1, 16, 128))] * 4)),
        "regress_by_sgd": lambda: trained(squared_error, "x y", "sgd"),
        "regress": lambda: trained(squared_error, "x y"),
        "classify": lambda: trained(
            lambda p, x, y: cross_entropy(mlp(p, x, jax.nn.relu), y), "x labels"
        ),
        "physics": lambda: trained(oscillator_loss, "x"),
        "attention": lambda: trained(attention_loss, "x"),
        "gpt": lambda: trained(gpt_loss, "tokens", "adamw"),
    }
    return runners[kind]()


def contenders(kind: str, arrays: Arrays) -> Contenders:
    yield "JAX", runner(kind, turned(with_prefix(arrays, "model.")), arrays)


if __name__ == "__main__":
    serve(contenders)
