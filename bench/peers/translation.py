"""The translation example's recipe in PyTorch, to compare training time and BLEU."""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

PAD, START, END, UNKNOWN = range(4)
WIDTH, LENGTH, BATCH = 128, 64, 64


def read(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text(encoding="utf-8").splitlines()]


def vocabulary(lines: list[list[str]], size: int) -> list[str]:
    counts = Counter(word for line in lines for word in line)
    return ["<pad>", "<s>", "</s>", "<unk>"] + [word for word, _ in counts.most_common(size - 4)]


def encode(lines: list[list[str]], words: list[str]) -> list[Tensor]:
    index = {word: i for i, word in enumerate(words)}
    return [torch.tensor([START, *(index.get(w, UNKNOWN) for w in line), END]) for line in lines]


def padded(rows: list[Tensor]) -> Tensor:
    return nn.utils.rnn.pad_sequence(rows, batch_first=True)


class Translator(nn.Module):
    positions: Tensor

    def __init__(self, sources: int, targets: int) -> None:
        super().__init__()
        self.source = nn.Embedding(sources, WIDTH)
        self.target = nn.Embedding(targets, WIDTH)
        for table in (self.source, self.target):
            nn.init.normal_(table.weight, std=WIDTH**-0.5)
        self.transformer = nn.Transformer(WIDTH, 4, 3, 3, 256, batch_first=True, norm_first=True)
        angles = torch.arange(LENGTH)[:, None] * 10000 ** (-torch.arange(0, WIDTH, 2) / WIDTH)
        self.register_buffer("positions", torch.stack([angles.sin(), angles.cos()], -1).flatten(1))

    def embed(self, table: nn.Embedding, tokens: Tensor) -> Tensor:
        x = table(tokens) * WIDTH**0.5 + self.positions[: tokens.shape[1]]
        return functional.dropout(x, 0.1, self.training)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        return self.transformer(
            self.embed(self.source, source),
            self.embed(self.target, target),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(target.shape[1]),
            tgt_is_causal=True,
            src_key_padding_mask=source == PAD,
            memory_key_padding_mask=source == PAD,
        )


def train(model: Translator, sources: list[Tensor], targets: list[Tensor], epochs: int) -> None:
    steps = epochs * -(-len(sources) // BATCH)
    optimizer = torch.optim.Adam(model.parameters(), 2e-3, (0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 400, (steps - step) / max(steps - 400, 1))
    )
    start = time.perf_counter()
    for epoch in range(epochs):
        order = sorted(
            range(len(sources)), key=lambda i: (len(targets[i]), len(sources[i]), random.random())
        )
        batches = [order[i : i + BATCH] for i in range(0, len(order), BATCH)]
        random.shuffle(batches)
        for batch in batches:
            target = padded([targets[i] for i in batch])
            hidden = model(padded([sources[i][1:] for i in batch]), target[:, :-1])
            scores = functional.linear(hidden, model.target.weight).flatten(0, 1)
            loss = functional.cross_entropy(
                scores, target[:, 1:].flatten(), ignore_index=PAD, label_smoothing=0.1
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch + 1}  {time.perf_counter() - start:.1f} s so far", flush=True)


@torch.no_grad()
def translate(model: Translator, sources: list[Tensor]) -> list[list[int]]:
    source = padded([row[1:] for row in sources])
    target = torch.full((len(sources), 1), START)
    while target.shape[1] < LENGTH and not (target == END).any(1).all():
        scores = functional.linear(model(source, target)[:, -1], model.target.weight)
        target = torch.cat([target, scores.argmax(1, keepdim=True)], 1)
    return [row[1 : [*row, END].index(END)] for row in target.tolist()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("source", "target", "test", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--epochs", type=int, default=10)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    random.seed(0)

    sources, targets = read(arguments.source), read(arguments.target)
    source_words, target_words = vocabulary(sources, 4096), vocabulary(targets, 6144)
    model = Translator(len(source_words), len(target_words))
    train(model, encode(sources, source_words), encode(targets, target_words), arguments.epochs)
    model.eval()
    test = encode(read(arguments.test), source_words)
    with arguments.output.open("w", encoding="utf-8") as output:
        for i in range(0, len(test), BATCH):
            for row in translate(model, test[i : i + BATCH]):
                print(*(target_words[token] for token in row), file=output)


if __name__ == "__main__":
    main()
