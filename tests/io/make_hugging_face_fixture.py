"""Writes fixtures/hugging_face: a tiny GPT-2 from `save_pretrained`, and its scores."""

import json
import sys
from pathlib import Path

import torch
from transformers import GPT2Config, GPT2LMHeadModel

folder = Path(sys.argv[1])
torch.manual_seed(0)
config = GPT2Config(vocab_size=5, n_positions=3, n_embd=4, n_layer=1, n_head=2, eos_token_id=0)
model = GPT2LMHeadModel(config).eval()
for parameter in model.parameters():
    torch.nn.init.uniform_(parameter, -1, 1)
model.save_pretrained(folder, max_shard_size=700)
(folder / "generation_config.json").unlink()
scores = model(torch.tensor([[4, 0, 2]])).logits
(folder / "scores.json").write_text(json.dumps(scores.flatten().tolist()) + "\n")
