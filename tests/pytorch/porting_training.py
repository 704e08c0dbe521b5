"""PyTorch's side of the tables on losses, optimizers, gradients and data."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from porting_record import INF, NAN, Record, draw, drawn, gradient_of
from torch import Tensor, func, nn, optim, tensor
from torch.nn import functional
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader, TensorDataset


def losses(record: Record) -> None:
    pairs = [
        [draw(4), draw(4)],
        [tensor([0, 1, -1, 1e4]), tensor([0.0, 0, 0, -3])],
        [tensor([INF, 1, -INF, 2]), draw(4)],
        [tensor([NAN, 1, 0, 2]), draw(4)],
    ]
    record.row("`F.mse_loss`, `F.l1_loss`, `F.huber_loss`")
    record.gradients("mse", functional.mse_loss, *pairs)
    record.gradients("l1", functional.l1_loss, *pairs)
    record.gradients("huber", functional.huber_loss, *pairs)
    record.row("`F.binary_cross_entropy_with_logits`")
    confident = [tensor([40.0, 40, -40, -40]), tensor([1.0, 0, 0, 1])]
    record.gradients(
        "mean",
        functional.binary_cross_entropy_with_logits,
        [draw(4), tensor([0, 1, 0.25, 0.5])],
        [tensor([0, 0, 1e4, -1e4]), tensor([0, 1, 0.25, 1])],
        [tensor([NAN, 1, 0, 2]), tensor([0.0, 1, 1, 0])],
        confident,
    )
    # PyTorch's own loss rounds a slope of -4e-18 to 0. Its logsigmoid keeps the digits.
    x, y = confident[0].requires_grad_(), confident[1]
    exact = -y * functional.logsigmoid(x) - (1 - y) * functional.logsigmoid(-x)
    record.put("exact/losses", exact)
    record.put("exact/slopes", torch.autograd.grad(exact.sum(), x)[0])
    record.row("`F.cross_entropy(x, y, ignore_index=0, label_smoothing=0.1)`")
    large = tensor([[1e4, -1e4, 0], [5, 5, 5], [-40, 40, 0]])
    masked = tensor([[1, 2, -INF], [0, 1, 2], [-INF, 0, 3]])
    calls = [[x, tensor([1, 0, 2])] for x in (draw(3, 3), large, masked)]
    record.gradients("plain", functional.cross_entropy, *calls)
    record.gradients(
        "options",
        partial(functional.cross_entropy, ignore_index=0, label_smoothing=0.1),
        *calls,
        [draw(3, 3), tensor([0, 0, 0])],
    )
    record.row('`reduction="sum"`, `reduction="none"`')
    for reduction in ("sum", "none"):
        record.gradients(reduction, partial(functional.mse_loss, reduction=reduction), *pairs)
    record.row("`(losses * mask).sum() / mask.sum()`")
    mask = tensor([True, False, True, True])
    record.gradients("mask", lambda x, mask: (x * mask).sum() / mask.sum(), [draw(4), mask])
    # The product above would let a NaN through a zero weight. Ours leaves it out, as indexing does.
    holes = ([tensor([1, hole, -2, 4]), mask] for hole in (NAN, INF))
    record.gradients("left_out", lambda x, mask: x[mask].mean(), *holes)


class Problem:
    """A linear model and its data. One input is always 0, so its weight has no gradient."""

    def __init__(self) -> None:
        self.start = drawn(nn.Linear(4, 1))
        self.x, self.y = draw(6, 4) * tensor([1, 1, 1, 0]), draw(6)

    def begin(self, record: Record) -> nn.Module:
        for name in ("start", "x", "y"):
            record.put(name, getattr(self, name))
        return copy.deepcopy(self.start)

    def loss(self, net: nn.Module, rows: slice = slice(0, 2)) -> Tensor:
        return functional.mse_loss(net(self.x[rows])[:, 0], self.y[rows])

    def step(self, net: nn.Module, optimizer: optim.Optimizer, rows: slice = slice(0, 2)) -> float:
        optimizer.zero_grad()
        loss = self.loss(net, rows)
        loss.backward()
        optimizer.step()
        return loss.item()


def optimizers(record: Record) -> None:
    problem = Problem()
    record.row("`optim.Adam`, `optim.AdamW`; `betas`, `eps`")
    problem.begin(record)
    for kind in (optim.Adam, optim.AdamW):
        net = copy.deepcopy(problem.start)
        adam = kind(net.parameters(), lr=0.1, betas=(0.5, 0.75), eps=0.01)
        for _ in range(3):
            problem.step(net, adam)
        record.put(kind.__name__, net)
    record.row("`zero_grad()`, `backward()`, `step()`")
    trained = problem.begin(record)
    sgd = optim.SGD(trained.parameters())
    record.put("losses", [problem.step(trained, sgd) for _ in range(3)])
    record.put("end", trained)
    record.row("`clip_grad_norm_(net.parameters(), 1)`")
    problem.begin(record)
    for limit in (1, 1000):
        net = copy.deepcopy(problem.start)
        problem.loss(net).backward()
        norm = nn.utils.clip_grad_norm_(net.parameters(), limit)
        assert 1 < norm < 1000
        optim.SGD(net.parameters(), lr=0.1).step()
        record.put(str(limit), net)
    record.put("norm", norm)
    record.row('`param_groups[0]["lr"] = rate`')
    trained = problem.begin(record)
    sgd = optim.SGD(trained.parameters(), momentum=0.9)
    for rate in (0.1, 0, 0.02):
        sgd.param_groups[0]["lr"] = rate
        problem.step(trained, sgd)
    record.put("end", trained)
    record.row("`scheduler.step()`")
    trained = problem.begin(record)
    sgd = optim.SGD(trained.parameters(), lr=0.1)
    scheduler = lr_scheduler.StepLR(sgd, 2, 0.5)
    for first in (0, 2, 4):
        problem.step(trained, sgd, slice(first, first + 2))
        scheduler.step()
    record.put("end", trained)
    record.row("`LambdaLR`")
    trained = problem.begin(record)
    sgd = optim.SGD(trained.parameters(), lr=0.1)
    by_function = lr_scheduler.LambdaLR(sgd, lambda step: 1 / (1 + step))
    for first in (0, 2, 4):
        problem.step(trained, sgd, slice(first, first + 2))
        by_function.step()
    record.put("end", trained)


def factors(make: Callable[..., lr_scheduler.LRScheduler], *arguments: float) -> list[float]:
    """The first nine rates, over the base rate of 0.5."""
    optimizer = optim.SGD([torch.zeros(1)], lr=0.5)
    scheduler = make(optimizer, *arguments)
    rates = []
    for _ in range(9):
        rates.append(optimizer.param_groups[0]["lr"] / 0.5)
        optimizer.step()
        scheduler.step()
    return rates


def schedules(record: Record) -> None:
    record.row("`StepLR(step_size, gamma)`")
    record.put("step", factors(lr_scheduler.StepLR, 3, 0.25))
    record.put("zero", factors(lr_scheduler.StepLR, 3, 0))
    record.row("`ExponentialLR(gamma)`")
    record.put("exponential", factors(lr_scheduler.ExponentialLR, 0.9))
    record.row("`CosineAnnealingLR(T_max, eta_min)`")
    record.put("cosine", factors(lr_scheduler.CosineAnnealingLR, 8, 0.05))
    record.row("`LinearLR(1 / n, 1, n - 1)`; `LinearLR(1, end_factor, n)`")
    record.put("rise", factors(lr_scheduler.LinearLR, 1 / 5, 1, 4))
    record.put("fall", factors(lr_scheduler.LinearLR, 1, 0.25, 6))


def scalar(x: Tensor) -> Tensor:
    return (x * x).sum() * x.sin().sum()


def vector(x: Tensor) -> Tensor:
    return torch.cat([x * x.sum(), x.relu()])


class Softsign(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:  # noqa: ANN401
        y = x / (1 + x.abs())
        context.save_for_backward(y)
        return y

    @staticmethod
    def backward(context: Any, *dy: Tensor) -> Tensor:  # noqa: ANN401
        return dy[0] * (1 - context.saved_tensors[0].abs()) ** 2


def smoothed(state: Tensor, inputs: Tensor, rate: Tensor) -> Tensor:
    states = []
    for x in inputs:
        state = state * rate + x
        states.append(state)
    return torch.stack(states)


def gradients(record: Record) -> None:
    problem = Problem()
    record.row("`requires_grad=True`")
    a, b, c = tensor(2.0, requires_grad=True), tensor(-3.0), tensor(0.5, requires_grad=True)
    y = a * b / c
    y.backward()
    record.put("y_da_dc", [y.item(), a.grad, c.grad])
    record.row("`loss.backward()`, then `p.grad`")
    net = problem.begin(record)
    problem.loss(net).backward()
    record.put("value", problem.loss(net))
    record.put("gradient", gradient_of(net))
    record.row("Several `backward()` for one `step()`")
    net = problem.begin(record)
    optimizer = optim.SGD(net.parameters(), lr=0.1)
    for _ in range(2):
        problem.loss(net, slice(0, 2)).backward()
        problem.loss(net, slice(2, 4)).backward()
        optimizer.step()
        optimizer.zero_grad()
    record.put("end", net)
    points = [[tensor([0.75, -1.5])], [tensor([0.0, 2])]]
    record.row("`x.detach()`")
    record.gradients("detach", lambda x: x * x.detach(), *points, [tensor([INF, NAN])])
    record.row("`torch.no_grad()`")
    with torch.no_grad():
        record.calls("net", lambda net, x: net(x), [problem.start, problem.x[:2]])
    record.row("`autograd.grad(..., create_graph=True)`")
    record.gradients(
        "penalty",
        lambda x: torch.autograd.grad(scalar(x), x, create_graph=True)[0].square().sum(),
        *points,
    )
    record.gradients(
        "derivative",
        lambda x: torch.autograd.grad((x * x.sin()).sum(), x, create_graph=True)[0],
        *points,
    )
    record.row("`func.grad(f)(x)`; `func.grad_and_value(f)(x)`")
    record.calls("grad", func.grad(scalar), *points)
    record.calls("value", lambda x: func.grad_and_value(scalar)(x)[1], *points)
    record.calls("gradient", lambda x: func.grad_and_value(scalar)(x)[0], *points)
    directed = [[x, draw(2)] for (x,) in points]
    record.row("`func.jvp(f, (x,), (v,))`; `func.vjp(f, x)` and its function on `u`")
    record.calls("jvp", lambda x, v: torch.stack(func.jvp(vector, (x,), (v,))), *directed)
    record.calls(
        "vjp",
        lambda x, u: torch.cat([func.vjp(vector, x)[0], *func.vjp(vector, x)[1](u)]),
        *([x, draw(4)] for (x,) in points),
    )
    record.row("`func.jacrev(f)(x)`, `func.jacfwd(f)(x)`; `func.hessian(f)(x)`")
    record.calls("jacrev", func.jacrev(vector), *points)
    record.calls("jacfwd", func.jacfwd(vector), *points)
    record.calls("hessian", func.hessian(scalar), *points)
    record.row("`autograd.functional.hvp(f, x, v)[1]`")
    record.calls("hvp", lambda x, v: torch.autograd.functional.hvp(scalar, x, v)[1], *directed)
    record.row("`func.functional_call`")
    record.calls(
        "net",
        lambda other, x: func.functional_call(problem.start, other.state_dict(), x),
        [drawn(nn.Linear(4, 1)), problem.x[:2]],
    )
    record.row("`autograd.Function`, `gradcheck`")
    record.gradients("softsign", Softsign.apply, *points)
    x = points[0][0].clone().requires_grad_()
    record.put("passes", torch.autograd.gradcheck(Softsign.apply, x))
    record.row("A Python loop over time")
    record.gradients("loop", smoothed, [draw(2), draw(3, 2), tensor(-0.75)])


def data(record: Record) -> None:
    problem = Problem()
    dataset = TensorDataset(problem.x, problem.y)
    record.row("`TensorDataset(x, y)`")
    problem.begin(record)
    record.put("size", len(dataset))
    record.put("fourth_x", dataset[3:4][0])
    record.put("fourth_y", dataset[3:4][1])
    record.row("`DataLoader(data, 32, shuffle=True)` and the loop over epochs")
    net = problem.begin(record)
    optimizer = optim.SGD(net.parameters(), lr=0.1)
    for _ in range(5):
        for x, y in DataLoader(TensorDataset(*dataset[:5]), 2, shuffle=False):
            optimizer.zero_grad()
            functional.mse_loss(net(x)[:, 0], y).backward()
            optimizer.step()
    record.put("end", net)
    record.row("A loop of predictions")
    net = problem.begin(record)
    record.put("predictions", torch.cat([net(x) for x in problem.x]))
    record.row("`net.load_state_dict(load_file(path))`; `strict=False`")
    part = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3))
    saved = nn.Sequential(nn.Linear(3, 3), nn.ReLU(), nn.Linear(3, 3))
    report = part.load_state_dict(saved.state_dict(), strict=False)
    record.put("missing", dict.fromkeys(report.missing_keys, 1))
    record.put("unexpected", dict.fromkeys(report.unexpected_keys, 1))


def run(record: Record) -> None:
    for rows in (losses, optimizers, schedules, gradients, data):
        rows(record)
