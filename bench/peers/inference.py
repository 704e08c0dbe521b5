"""The inference workloads for any function from a NumPy array to a NumPy array."""

from collections.abc import Callable
from typing import Any

from timing import Arrays, Runner, repeated


def inputs_of(kind: str, arrays: Arrays) -> list[Any]:
    return list(arrays["x"].astype("int64") if kind == "bert" else arrays["x"])


def inference(kind: str, arrays: Arrays, network: Callable[[Any], Any]) -> Runner:
    x = inputs_of(kind, arrays)
    if kind == "infer":  # Each output moves the next input.
        return repeated(lambda i, last: float(network(x[max(i - 1, 0) % 8] + last)[0, 0]))
    if kind == "predict":
        return repeated(lambda i, last: float(network(x[0])[-1, -1]))
    return repeated(lambda i, last: float(network(x[i % 8]).max()))
