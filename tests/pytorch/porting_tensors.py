"""PyTorch's side of the table "Tensors and operations"."""

import operator

import numpy
import torch
from porting_record import INF, NAN, Record, draw
from torch import Tensor, tensor
from torch.nn import functional


def elementwise_inputs() -> list[list[Tensor]]:
    return [
        [tensor([-2.5, -1, -0.25, 0.125, 0.5, 1, 2, 3.5])],
        [tensor([0, -0.0, 1e-9, -1e-9, 40, -40, 100, -100])],
        [tensor([INF, -INF, NAN, 1e4, -1e4, 1e200, -1e200, 700])],
    ]


def pairs() -> list[list[Tensor]]:
    return [
        [tensor([-2.5, -1, 0.25, 3, 1, -2, 0, 0]), tensor([1.5, -3, 2, 0.5, 1, -2, 0, 2])],
        [tensor([NAN, 1, NAN, INF, INF, -INF, 1, 0]), tensor([1, NAN, NAN, INF, -INF, 2, 0, INF])],
    ]


def matrices() -> list[list[Tensor]]:
    """Ordinary numbers; ties and large numbers; infinities; a NaN."""
    return [
        [draw(2, 3)],
        [tensor([[2.0, 2, -1], [-1e4, 1e4, -1e4]])],
        [tensor([[-INF, 1, -INF], [-INF, INF, 0]])],
        [tensor([[1, NAN, 3], [-1, -2, -3]])],
    ]


def creation(record: Record) -> None:
    record.row("`torch.zeros(2, 3)`")
    record.put("zeros", torch.zeros(2, 3))
    record.row("`torch.tensor([[1., 2.], [3., 4.]])`")
    record.put("tensor", tensor([[1.0, 2.0], [3.0, 4.0]]))
    record.row("`torch.full`, `torch.ones`")
    record.put("full", torch.full((2, 3), -2.5))
    record.put("ones", torch.ones(2, 3))
    record.row("`torch.from_numpy(a)`")
    array = numpy.arange(6.0).reshape(2, 3)
    shared = torch.from_numpy(array)
    shared[1, 0] = -1
    array[0, 1] = 7
    record.put("tensor", shared)
    record.put("array", array.flatten())
    record.row("`torch.manual_seed(1)`; `torch.rand(())`, `torch.randn(())`")
    for name, sample in (("rand", torch.rand(100_000)), ("randn", torch.randn(100_000))):
        record.put(name, sample.quantile(tensor([0.05, 0.25, 0.5, 0.75, 0.95])))
    record.row("`torch.arange(n)`")
    record.put("arange", torch.arange(5))
    x = draw(2, 3)
    record.row("`x.shape`, `x.dim()`, `x.numel()`")
    record.put("shape", list(x.shape))
    record.put("dim", x.dim())
    record.put("numel", x.numel())
    record.row("`x[i, j].item()`")
    record.calls("element", lambda x: x[1, 0].item(), [x])
    record.calls("scalar", lambda x: x.sum().item(), [x])
    record.row("`labels.float()`; `x.double()`")
    record.calls("float", lambda labels: labels.float() / 2, [tensor([-3, 0, 1, 2**24 + 1])])
    record.calls("double", lambda x: x.float().double(), [tensor([[0.1, -0.0, 3], [INF, NAN, -7]])])


def elementwise(record: Record) -> None:
    inputs = elementwise_inputs()
    record.row(
        "`+ - * /`, `exp`, `log`, `sqrt`, `square`, `abs`, `sin`, `cos`, `minimum`, "
        "`maximum`, `clamp`, `where`"
    )
    for name in ("add", "sub", "mul", "div", "minimum", "maximum"):
        record.gradients(name, getattr(torch, name), *pairs())
    for name in ("exp", "log", "sqrt", "square", "abs", "sin", "cos"):
        record.gradients(name, getattr(torch, name), *inputs)
    record.gradients("clamp", lambda x: x.clamp(-1, 2), *inputs)
    crossed = [tensor([-3.0, 0, 3, 0]), tensor([-1.0, -1, -1, 2]), tensor([1.0, 1, 1, -2])]
    record.gradients("clamp_tensors", torch.clamp, crossed)
    record.gradients("where", lambda a, b: torch.where(a > b, a, b), *pairs())
    mask = tensor([1, 0, 0, 1])
    record.calls("where_bool", lambda mask: torch.where(mask, 2.5, 0.5), [mask.bool()])
    record.calls("where_int", lambda mask: torch.where(mask.bool(), 2.5, 0.5), [mask * -3])
    record.row("`x ** 3`")
    record.gradients("cube", lambda x: x**3, *inputs)
    record.gradients("inverse_square", lambda x: x**-2, *inputs)
    record.gradients("real", lambda x: x**2.5, *inputs)
    record.row("`F.relu`, `leaky_relu`, `elu`, `gelu`, `silu`, `softplus`; `tanh`, `sigmoid`")
    for name in ("relu", "leaky_relu", "gelu", "silu", "softplus", "tanh", "sigmoid"):
        record.gradients(name, getattr(functional, name), *inputs)
    # PyTorch's slope of elu at a NaN depends on the processor's vector width.
    record.gradients("elu", functional.elu, *([x.where(~x.isnan(), -0.5)] for (x,) in inputs))
    record.row('`F.gelu(x, approximate="tanh")`')
    record.gradients("gelu_tanh", lambda x: functional.gelu(x, approximate="tanh"), *inputs)
    record.row("`a == b`, `a != b`; `a & b`, `a | b`, `~a`")
    record.calls("equal", operator.eq, *pairs())
    record.calls("not_equal", operator.ne, *pairs())
    masks = [tensor([False, False, True, True]), tensor([False, True, False, True])]
    record.calls("and", operator.and_, masks)
    record.calls("or", operator.or_, masks)
    record.calls("not", operator.invert, masks[:1])
    record.row("`x.masked_fill(mask, value)`")
    mask = tensor([False, True, False])
    calls = ([x, mask] for (x,) in matrices())
    record.gradients("masked_fill", lambda x, mask: x.masked_fill(mask, -INF), *calls)


def products_and_reductions(record: Record) -> None:
    inputs = matrices()
    record.row("`a @ b`, `torch.bmm`; `torch.dot`; `F.linear`")
    record.gradients("matmul", operator.matmul, *([x, draw(3, 2)] for (x,) in inputs))
    record.gradients("bmm", torch.bmm, [draw(2, 1, 3), draw(2, 3, 2)])
    record.calls("vector_first", operator.matmul, [draw(3), draw(2, 3, 2)])
    record.calls("vector_last", operator.matmul, [draw(2, 3, 2), draw(2)])
    record.gradients("dot", torch.dot, *pairs())
    record.gradients("linear", functional.linear, [draw(2, 3), draw(2, 3), draw(2)])
    record.row("`x.sum()`, `x.sum(1)`, `x.sum(1, keepdim=True)`, and so `mean`")
    record.gradients("sum", lambda x: x.sum(), *inputs)
    record.gradients("sum_axis", lambda x: x.sum(1), *inputs)
    record.gradients("sum_kept", lambda x: x.sum(1, keepdim=True), *inputs)
    record.gradients("mean", lambda x: x.mean(), *inputs)
    record.gradients("mean_axis", lambda x: x.mean(1), *inputs)
    record.gradients("mean_kept", lambda x: x.mean(1, keepdim=True), *inputs)
    record.row("`x.amax(1)`, `x.amin(1)`")
    record.gradients("amax", lambda x: x.amax(1), *inputs)
    record.gradients("amin", lambda x: x.amin(1), *inputs)
    record.row("`x.argmax()`")
    ties = [[tensor([[INF, 0, NAN], [NAN, 5, 0]])], [torch.full((2, 3), -INF)], [torch.ones(2, 3)]]
    record.calls("argmax", lambda x: x.argmax(), *inputs, *ties)
    record.row("`x.softmax(-1)`, `x.log_softmax(0)`")
    record.gradients("softmax", lambda x: x.softmax(-1), *inputs)
    record.gradients("log_softmax", lambda x: x.log_softmax(0), *inputs)


def assigned(x: Tensor, y: Tensor) -> Tensor:
    x = x.clone()
    x[:, 0] = y
    return x


def assigned_parts(x: Tensor, y: Tensor) -> Tensor:
    x = x.clone()
    x[:, 1:4:2] = y
    x[:, 2:] = x[:, :2].clone() * y
    x[0] = x[1] * 2
    return x


def movement(record: Record) -> None:
    block = draw(2, 3, 2)
    record.row("`reshape`, `view`, `squeeze`, `unsqueeze`")
    record.gradients(
        "reshape", lambda x: x.reshape(3, 4).unsqueeze(0).view(4, 1, 3).squeeze(), [block]
    )
    record.row("`x.flatten(1)`, `x[:, 0]`, `x.shape[0]`")
    record.gradients("flatten", lambda x: x.flatten(1), [block])
    record.gradients("item", lambda x: x[:, 0], [block])
    record.put("extent", block.shape[0])
    record.row("`x[:, 0] = y`")
    overwritten = tensor([[NAN, 1, 2], [INF, 3, 4]])
    for name, run in (("traced", record.gradients), ("tensor", record.calls)):
        run(name, assigned, [draw(2, 3), draw(2)], [overwritten, draw(2)])
    record.gradients("parts", assigned_parts, [draw(2, 4), draw(2, 2)])
    record.row("`x.mT`, `x.transpose(0, 1)`")
    record.gradients("last", lambda x: x.mT, [block])
    record.gradients("first", lambda x: x.transpose(0, 1), [block])
    record.row("`x.expand(4, 3)`, `x.expand_as(y)`")
    record.gradients("expand", lambda x: x.expand(4, 3), [draw(3)], [tensor([INF, NAN, 0])])
    record.calls("expand_as", lambda x, y: x.expand_as(y), [draw(2, 1), matrices()[3][0]])
    record.row("`x[:, 2:8:2]`")
    record.gradients("slice", lambda x: x[:, 2:8:2], [draw(2, 9)])
    record.row("`x.chunk(3, -1)[0]`")
    record.gradients("chunk", lambda x: x.chunk(3, -1)[0], [draw(2, 6)])
    record.row("`torch.cat([a, b], 1)`, `torch.stack([a, b])`")
    record.gradients("cat", lambda a, b: torch.cat([a, b], 1), [draw(2, 3), draw(2, 1)])
    record.gradients("stack", lambda a, b: torch.stack([a, b]), [draw(3), draw(3)])


def layers(record: Record) -> None:
    record.row("`F.embedding(indices, table)`")
    record.gradients(
        "embedding",
        lambda table, indices: functional.embedding(indices, table),
        [tensor([[1, 2], [NAN, INF], [-3, 4]]), tensor([[2, 0], [2, 2]])],
    )
    record.row("`F.layer_norm(x, shape, weight, bias)`, `F.rms_norm`")
    inputs = [*matrices(), [tensor([[0.0, 0, 0], [1000, 1001, 1003]])]]
    weight, bias = tensor([0.5, -1.5, 2]), draw(3)
    record.gradients(
        "layer_norm",
        lambda x, weight, bias: functional.layer_norm(x, (3,), weight, bias),
        *([x, weight, bias] for (x,) in inputs),
    )
    record.gradients(
        "rms_norm",
        lambda x, weight: functional.rms_norm(x, (3,), weight),
        *([x, weight] for (x,) in inputs),
    )
    record.row("`F.dropout(x, p)`")
    for percent in (0, 25, 100):
        x = torch.full((100_000,), 3.0, requires_grad=True)
        y = functional.dropout(x, percent / 100)
        record.put(f"{percent}/kept", y.max())
        record.put(f"{percent}/slope", torch.autograd.grad(y.sum(), x)[0].max())
        record.put(f"{percent}/share", (y == 0).double().mean())
    record.row("`F.scaled_dot_product_attention(q, k, v, is_causal=True)`")

    def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    def with_heads(*qkv: Tensor) -> Tensor:
        split = (x.unflatten(-1, (2, -1)).transpose(0, 1) for x in qkv)
        return attention(*split).transpose(0, 1).flatten(1)

    q, k, v = draw(3, 4), draw(3, 4), draw(3, 2)
    record.gradients("causal", attention, [q, k, v], [q * 100, k, v], [q * 0, k, v])
    record.calls("fewer_queries", attention, [q[:2], k, v])
    record.calls("heads", with_heads, [q, k, v])


def run(record: Record) -> None:
    for rows in (creation, elementwise, products_and_reductions, movement, layers):
        rows(record)
