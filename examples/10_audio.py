"""Trains an LSTM to imitate an overdrive, then checks the compiled example against PyTorch."""

import argparse
import subprocess
import warnings
from pathlib import Path

import torch
from safetensors.torch import save_file
from scipy.io import wavfile
from scipy.signal import lfilter
from torch import Tensor, nn

RATE = 48000


class Effect(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, 40, batch_first=True)
        self.head = nn.Linear(40, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x[..., None])[0])[..., 0]


def chords(count: int, length: int) -> Tensor:
    pitches = 80 + 1200 * torch.rand(count, 4, 1)
    waves = torch.sin(2 * torch.pi * pitches * torch.arange(length) / RATE)
    return (0.25 * torch.rand(count, 4, 1) * waves).sum(1)


def overdrive(x: Tensor) -> Tensor:
    """Soft clipping, then a low-pass filter."""
    return torch.tensor(lfilter([0.15], [1, -0.7], torch.tanh(5 * x).numpy())).float()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the compiled example")
    parser.add_argument("folder", type=Path, help="for the weights and two WAV files")
    parser.add_argument("--steps", type=int, default=300)
    given = parser.parse_args()

    warnings.simplefilter("ignore", wavfile.WavFileWarning)  # About the PEAK chunk.
    torch.manual_seed(0)
    effect = Effect()
    optimizer = torch.optim.Adam(effect.parameters(), 1e-2)
    for _ in range(given.steps):
        x = chords(8, 256)
        loss = nn.functional.mse_loss(effect(x), overdrive(x))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    weights, dry, wet = (
        given.folder / name for name in ("effect.safetensors", "dry.wav", "wet.wav")
    )
    save_file(effect.state_dict(), weights)
    stereo = chords(2, 5 * RATE + 10)
    wavfile.write(dry, RATE, stereo.T.numpy())
    subprocess.run([given.program, weights, dry, wet], check=True)
    with torch.no_grad():
        difference = (torch.tensor(wavfile.read(wet)[1]).T - effect(stereo)).abs().max().item()
    print(f"training loss {loss.item():.1e}; PyTorch's output differs by at most {difference:.1e}")
    if not difference < 1e-5:
        raise SystemExit("that is too much")


if __name__ == "__main__":
    main()
