"""PyTorch's side of the tables "Modules" and "From micrograd"."""

import copy
from collections.abc import Callable

import torch
from porting_record import NAN, Record, draw, drawn
from porting_tensors import elementwise_inputs, matrices
from torch import Tensor, nn, tensor


class Net(nn.Module):
    shift: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(2))
        self.register_buffer("shift", draw(2))
        self.blocks = nn.ModuleList(nn.Linear(2, 2) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x)
        return x * self.gain + self.shift


def call(module: nn.Module, *arguments: Tensor) -> Tensor:
    return module(*arguments)


def parameter_count(module: nn.Module) -> int:
    return sum(p.numel() for p in module.parameters())


def small_network() -> nn.Sequential:
    return drawn(nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1)))


def layers(record: Record) -> None:
    record.row("`class Net(nn.Module)`")
    record.calls("net", call, [drawn(Net()), draw(2)])
    record.row("`nn.Parameter`, `register_buffer`, `nn.ModuleList`")
    record.gradients("net", call, [drawn(Net()), draw(2)])
    record.row("`nn.Sequential(a, b)`, `net[1]`")
    chain = drawn(nn.Sequential(nn.Tanh(), nn.Linear(3, 4)))
    record.calls("chain", call, [chain, draw(2, 3)])
    record.put("second", chain[1])
    record.row("`nn.Linear(3, 4)`")
    for name, bias in (("bias", True), ("no_bias", False)):
        layer = drawn(nn.Linear(3, 4, bias=bias))
        record.gradients(name, call, [layer, draw(2, 3)], [layer, matrices()[3][0]])
    record.row(
        "`nn.ReLU`, `LeakyReLU`, `ELU`, `Tanh`, `Sigmoid`, `GELU`, `SiLU`, `Softplus`, `Identity`"
    )
    for name in "ReLU LeakyReLU ELU Tanh Sigmoid GELU SiLU Softplus Identity".split():
        record.calls(name, getattr(nn, name)(), *elementwise_inputs()[:2])
    record.row("`nn.Softmax(-1)`, `nn.LogSoftmax(-1)`")
    record.calls("Softmax", nn.Softmax(-1), *matrices())
    record.calls("LogSoftmax", nn.LogSoftmax(-1), *matrices())
    record.row("`nn.Dropout(0.1)`")
    dropped = nn.Dropout(0.1)(torch.ones(100_000))
    record.put("kept", dropped.max())
    record.put("share", (dropped == 0).double().mean())
    record.row("`nn.Embedding(27, 16)`")
    record.gradients("embedding", call, [drawn(nn.Embedding(3, 2)), tensor([[2, 0], [2, 2]])])
    record.row("`nn.BatchNorm1d(16)`, after `eval()`")
    norm = drawn(nn.BatchNorm1d(3)).eval()
    norm.running_mean, norm.running_var = draw(3), tensor([0.5, 0, 4])
    record.gradients("rows", call, [norm, draw(2, 3)])
    record.gradients("time", call, [norm, draw(2, 3, 3)])
    record.calls("sample", lambda norm, x: norm(x[None])[0], [norm, draw(3)])
    record.row("`nn.LayerNorm(16, eps=1e-6)`, `nn.RMSNorm(16)`")
    for name, module in (("layer", nn.LayerNorm(3, eps=1e-6)), ("rms", nn.RMSNorm(3))):
        record.calls(name, call, *([drawn(module), draw(2, 3) * scale] for scale in (1, 2**-26)))


def transformers(record: Record) -> None:
    record.row("`norm_first`, `activation`, `dropout`, `layer_norm_eps`")
    layer = nn.TransformerEncoderLayer(
        4, 2, 2, 0.25, "gelu", layer_norm_eps=1e-2, batch_first=True, norm_first=True
    )
    record.calls("layer", call, [drawn(layer).eval(), draw(1, 2, 4)])
    record.row("`nn.TransformerEncoder(layer, 6, norm)`, and so the decoder")
    encoder_layer = nn.TransformerEncoderLayer(16, 4, 32, batch_first=True)
    decoder_layer = nn.TransformerDecoderLayer(16, 4, 32, batch_first=True)
    norm = nn.LayerNorm(16)
    record.put("encoder", parameter_count(nn.TransformerEncoder(encoder_layer, 6, norm)))
    record.put("decoder", parameter_count(nn.TransformerDecoder(decoder_layer, 6, norm)))
    record.row("`nn.Transformer(16, 4, 2, 3, 32)`")
    record.put("count", parameter_count(nn.Transformer(16, 4, 2, 3, 32, batch_first=True)))
    record.row("A causal mask; `key_padding_mask`; `memory_key_padding_mask`")
    attention = drawn(nn.MultiheadAttention(2, 1, batch_first=True))
    padding = tensor([[False, True, False], [False, False, True]])
    record.calls(
        "cross",
        lambda layer, x, memory, mask: layer(x, memory, memory, key_padding_mask=mask)[0],
        [attention, draw(2, 3, 2), draw(2, 3, 2), padding],
    )


def whole_models(record: Record) -> None:
    record.row("`nn.init.uniform_`, `xavier_uniform_`, `kaiming_uniform_`")
    schemes: dict[str, Callable[[Tensor], Tensor]] = {
        "default": lambda weight: weight,
        "uniform": nn.init.uniform_,
        "xavier": nn.init.xavier_uniform_,
        "kaiming": nn.init.kaiming_uniform_,
    }
    for name, scheme in schemes.items():
        for kind, layer in (("linear", nn.Linear(40, 100)), ("conv", nn.Conv1d(20, 50, 4))):
            weight = scheme(layer.weight)
            record.put(f"{name}/{kind}", torch.stack([weight.min(), weight.max(), weight.std()]))
    net = drawn(Net())
    record.row("`named_parameters()`, `state_dict().items()`")
    record.put("net", net)
    record.put("parameters", dict(net.named_parameters()))
    record.put("tensors", dict(net.state_dict().items()))
    record.row("`sum(p.numel() for p in net.parameters())`")
    record.put("count", parameter_count(net))
    network = small_network()
    record.row("`print(net)`")
    record.put("counts", [parameter_count(network[0]), parameter_count(network[2])])
    record.row("`net.double()`")
    record.calls("network", call, [network.float().double(), draw(4, 3) / 3])
    record.row("`copy.deepcopy(net)`")
    record.put("before", network)
    twin = copy.deepcopy(network)
    twin.state_dict()["0.weight"][1, 2] = 9
    record.put("original", network)
    record.put("copy", twin)
    record.row("`net.train()`, `net.eval()`")
    x = tensor([1, -2, NAN, 0])
    record.calls("eval", nn.Dropout(0.5).eval(), [x])
    record.put("train", nn.Dropout(0.5).train()(torch.ones(64)).unique())
    record.row("`part.requires_grad_(False)`")
    chain = drawn(nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1)))
    chain[0].requires_grad_(False)
    record.gradients("chain", call, [chain, draw(2)])


class Neuron(nn.Module):
    def __init__(self, nonlin: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(tensor([0.5, -1, 0.25]))
        self.bias = nn.Parameter(tensor(0.5))
        self.nonlin = nonlin

    def forward(self, x: Tensor) -> Tensor:
        y = x @ self.weight + self.bias
        return y.relu() if self.nonlin else y


def micrograd(record: Record) -> None:
    """What micrograd computes, written in PyTorch."""

    def f(a: Tensor, b: Tensor) -> Tensor:
        return (a * b + b**2).relu() + (a - b) / a

    points = [[tensor(a), tensor(b)] for a, b in ((-4.0, 2.0), (3.0, 2.0), (-2.0, 2.0))]
    record.row("`Value(2.0)`")
    record.put("value", tensor(2.0) / 3)
    record.row("`+ - * /`, `x ** 2`, `x.relu()`")
    record.gradients("f", f, *points)
    record.row("`y.data`")
    record.calls("f", f, *points)
    record.row("`y.backward()`, then `a.grad` and `b.grad`")
    a, b = tensor(3.0, requires_grad=True), tensor(2.0, requires_grad=True)
    f(a, b).backward()
    record.put("y_da_db", [f(a, b).item(), a.grad, b.grad])
    inputs = [tensor([1.0, 2, -3]), tensor([2.0, -1, 1])]
    record.row("`Neuron(3)`; `Neuron(3, nonlin=False)`")
    record.calls("relu", call, *((Neuron(nonlin=True), x) for x in inputs))
    record.calls("linear", call, *((Neuron(nonlin=False), x) for x in inputs))
    record.row("`Layer(3, 4)`; `Layer(3, 4, nonlin=False)`")
    layer = drawn(nn.Linear(3, 4))
    record.calls("relu", lambda layer, x: layer(x).relu(), *((layer, x) for x in inputs))
    record.calls("linear", call, *((layer, x) for x in inputs))
    net = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 1))
    record.row("`MLP(3, [4, 4, 1])`")
    record.calls("mlp", call, [drawn(net), draw(4, 3)])
    record.row("`neuron.w[i].data`, `neuron.b.data`")
    neuron = Neuron(nonlin=True)
    record.put("neuron", neuron)
    record.put("weight_and_bias", [neuron.weight[1].item(), neuron.bias.item()])
    record.row("`net.layers[1].neurons[j].w[i].data`")
    record.put("net", net)
    record.put("weight", net.state_dict()["2.weight"][3, 1])
    record.row("`[net(x) for x in xs]`")
    record.calls("batch", lambda net, xs: torch.stack([net(x) for x in xs]), [net, draw(4, 3)])
    record.row("`net.parameters()`, and its `len`")
    record.put("count", parameter_count(net))


def run(record: Record) -> None:
    for rows in (layers, transformers, whole_models, micrograd):
        rows(record)
