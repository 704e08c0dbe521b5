"""Opens in PyTorch what export_for_pytorch wrote: strictly, and to the same gradient."""

import sys
from pathlib import Path

import torch
from make_fixtures import classifier
from safetensors.torch import load_file

folder = Path(sys.argv[1])
model = classifier()
model.load_state_dict(load_file(folder / "model.safetensors"), strict=True)
model(torch.tensor([[1, 2, 3], [-1, 0.5, 0]])).square().sum().backward()
gradient = {name: parameter.grad for name, parameter in model.named_parameters()}
torch.testing.assert_close(load_file(folder / "gradient.safetensors"), gradient)
print("PyTorch loads our weights strictly, and agrees on the gradient")
