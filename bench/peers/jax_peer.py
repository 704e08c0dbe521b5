"""The workloads in JAX, each as one compiled loop."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from timing import Arrays, Runner, serve, use_one_core, with_prefix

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
    return {n: w if n.startswith(("wte", "wpe")) else w.T for n, w in weights.items()}


def linear(p: Arrays, name: str, x: Array) -> Array:
    return x @ p[name + "weight"] + p[name + "bias"]


def mlp(p: Arrays, x: Array, activation: Callable[[Array], Array] = jnp.tanh) -> Array:
    for position in range(0, len(p) - 2, 2):
        x = activation(linear(p, f"{position}.", x))
    return linear(p, f"{len(p) - 2}.", x)


def cross_entropy(scores: Array, labels: Array) -> Array:
    targets = jax.nn.one_hot(labels.astype(int), scores.shape[-1])
    return -(jax.nn.log_softmax(scores) * targets).sum(-1).mean()


def gpt_loss(p: Arrays, tokens: Array) -> Array:
    def norm(name: str, x: Array) -> Array:
        x = x - x.mean(-1, keepdims=True)
        scale = jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-5)
        return x * scale * p[name + "weight"] + p[name + "bias"]

    x = (p["wte.weight"][tokens[:, :-1].astype(int)] + p["wpe.weight"]).reshape(-1, 64)
    for layer in range(4):
        at = f"transformer.layers.{layer}."
        packed = linear(p, at + "self_attn.in_proj_", norm(at + "norm1.", x))
        q, k, v = packed.reshape(-1, 16, 3, 4, 16).transpose(2, 0, 3, 1, 4)
        weights = jax.nn.softmax(jnp.where(jnp.tri(16, dtype=bool), q @ k.mT / 4, -1e30))
        x += linear(p, at + "self_attn.out_proj.", (weights @ v).swapaxes(1, 2).reshape(-1, 64))
        hidden = jax.nn.gelu(linear(p, at + "linear1.", norm(at + "norm2.", x)))
        x += linear(p, at + "linear2.", hidden)
    return cross_entropy(norm("transformer.norm.", x) @ p["lm_head.weight"], tokens[:, 1:].ravel())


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


def contenders(kind: str, arrays: Arrays) -> Iterator[tuple[str, Runner]]:
    p, x, y = turned(with_prefix(arrays, "model.")), arrays.get("x"), arrays.get("y")
    if kind == "gpt":
        yield "JAX", training(gpt_loss, p, [arrays["tokens"]], "adamw")
    elif kind == "physics":
        yield "JAX", training(oscillator_loss, p, [arrays["x"]], "adam")
    elif kind == "jacobian":
        mode = jax.jacfwd if arrays["x"].shape[1] < p[f"{len(p) - 2}.bias"].size else jax.jacrev
        step = lambda i, last, s: (mode(mlp, 1)(s[0], s[1][i % 8] + last).sum(), s)  # noqa: E731
        yield "JAX", looped(step, (p, x))
    elif kind in ("regress", "regress_by_sgd") and x is not None and y is not None:
        rule = "adam" if kind == "regress" else "sgd"
        yield "JAX", training(lambda p, x, y: ((mlp(p, x) - y) ** 2).mean(), p, [x, y], rule)
    elif kind == "classify":
        data = [arrays["x"], arrays["labels"]]
        loss = lambda p, x, y: cross_entropy(mlp(p, x, jax.nn.relu), y)  # noqa: E731
        yield "JAX", training(loss, p, data, "adam")


if __name__ == "__main__":
    serve(contenders)
