"""The smallest workloads in micrograd. On the others a step takes it seconds."""

import math

from micrograd.engine import Value
from timing import Arrays, Contenders, Runner, repeated, serve, swing, use_one_core


def tanh(x: Value) -> Value:
    """micrograd has only ReLU."""
    y = Value(math.tanh(x.data), (x,), "tanh")
    y._backward = lambda: setattr(x, "grad", x.grad + (1 - y.data**2) * y.grad)
    return y


def swing_slopes(_: int, last: float) -> float:
    angle, speed = Value(0.5 + 0.01 * last), Value(1.0)
    swing(angle, speed, tanh).backward()
    return angle.grad + speed.grad


def training(arrays: Arrays) -> Runner:
    def run(count: int) -> float:
        # A neuron is its weights, and then its bias.
        layers = [
            [
                [Value(number) for number in [*row, bias]]
                for row, bias in zip(
                    arrays[f"model.{i}.weight"].tolist(),
                    arrays[f"model.{i}.bias"].tolist(),
                    strict=True,
                )
            ]
            for i in (0, 2, 4)
        ]
        xs, ys = arrays["x"].tolist(), arrays["y"].tolist()
        for i in range(count):
            errors = []
            for x, (y,) in zip(xs[i % 8], ys[i % 8], strict=True):
                for layer in layers:
                    x = [sum((w * a for w, a in zip(n, x, strict=False)), n[-1]) for n in layer]
                    x = x if layer is layers[-1] else [tanh(a) for a in x]
                errors.append((x[0] - y) ** 2)
            loss = sum(errors, Value(0)) / len(errors)
            loss.backward()
            for weight in (w for layer in layers for neuron in layer for w in neuron):
                weight.data, weight.grad = weight.data - 0.05 * weight.grad, 0
        return loss.data

    return run


def contenders(kind: str, arrays: Arrays) -> Contenders:
    if kind == "swing":
        yield "micrograd", repeated(swing_slopes)
    elif kind == "regress_by_sgd":
        yield "micrograd", training(arrays)


if __name__ == "__main__":
    use_one_core()
    serve(contenders)
