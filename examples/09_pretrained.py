"""Tokenizes text for 09_pretrained.cpp, runs it, and compares the result with transformers'."""

import argparse
import subprocess
import sys

import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the compiled example")
    parser.add_argument("task", choices=["embed", "continue"])
    parser.add_argument("folder", help="a download of the model")
    parser.add_argument("text", nargs="+")
    given = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(given.folder)
    rows = [tokenizer(text)["input_ids"] for text in given.text]
    lines = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    command = [given.program, given.task, given.folder]
    answers = subprocess.check_output(command, input=lines, text=True).splitlines()

    kind = AutoModel if given.task == "embed" else AutoModelForCausalLM
    model = kind.from_pretrained(given.folder).eval()
    for row, answer in zip(rows, answers, strict=True):
        if given.task == "embed":
            total = model(torch.tensor([row])).last_hidden_state[0].sum(0)
            ours = torch.tensor([float(number) for number in answer.split()])
            difference = (ours - total / total.norm()).abs().max().item()
            print(f"{len(row)} tokens: the embeddings differ by at most {difference:.1e}")
            agree = difference < 1e-4
        else:
            tokens = [int(number) for number in answer.split()]
            theirs = model.generate(torch.tensor([row]), max_new_tokens=30, do_sample=False)
            print(repr(tokenizer.decode(row + tokens)))
            agree = tokens == [t for t in theirs[0, len(row) :] if t != tokenizer.eos_token_id]
        if not agree:
            sys.exit("transformers gives another result")


if __name__ == "__main__":
    main()
