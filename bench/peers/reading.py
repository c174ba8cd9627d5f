"""Times glia's readers and WaveNet beside PyTorch's, and prints a line of JSON for each row."""

import json
import os
import statistics
import subprocess
import sys
import time
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from race import SPIN_SECONDS
from reading_twins import Reader, WaveNet
from torch.nn import functional
from worker import Step, median_ms

ROUNDS, SECONDS, THREADS = 3, 0.4, len(os.sched_getaffinity(0))
NETWORKS: dict[str, tuple[Callable[[], torch.nn.Module], tuple[int, ...], int]] = {  # as `glia bench` shapes them
    "ocr/crnn": (lambda: Reader(32, 37, 4, 96, 0.15), (16, 128, 32), 37),
    "ocr/lstm-ctc": (lambda: Reader(32, 37, 0, 96, 0.1), (16, 128, 32), 37),
    "transcribe/lstm-ctc": (lambda: Reader(40, 29, 3, 128, 0.2), (8, 320, 40), 29),
    "generate/wavenet": (lambda: WaveNet(10, 11), (2, 4096), 10),
}


def glia(*words: object) -> dict[str, Any]:
    """The command's result, with the process's seconds and peak memory."""
    command = ["time", "--format=%e %M", os.environ["GLIA"], *map(str, words), "--json", "--quiet"]
    usual = {key: value for key, value in os.environ.items() if not key.startswith("MALLOC_")}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=usual)
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return json.loads(done.stdout) | {"seconds": seconds, "megabytes": round(kilobytes * 1024 / 1e6)}


def peer_step(network: str, layout: torch.memory_format) -> Step:
    build, shape, classes = NETWORKS[network]
    model = build().to(memory_format=layout)  # type: ignore[call-overload]
    if sum(p.numel() for p in model.parameters()) != glia("info", network, f"--set=classes={classes}")["parameters"]:
        sys.exit(f"error: {network} has another number of parameters in the peer")
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9, fused=True)
    batch, steps = shape[0], shape[1] // 4
    frames, codes = torch.rand(shape), torch.randint(256, shape)
    labels = torch.randint(1, classes, (batch, -(-steps // 3)))
    lengths, counts = torch.full((batch,), steps), torch.full((batch,), labels.shape[1])

    def step() -> float:
        optimiser.zero_grad()
        if isinstance(model, WaveNet):
            loss = functional.cross_entropy(model(codes, labels[:, 0]).flatten(0, 1), codes.flatten())
        else:
            scores = model(frames).log_softmax(2).transpose(0, 1)
            loss = functional.ctc_loss(scores, labels, lengths, counts)
        loss.backward()
        optimiser.step()
        return loss.item()

    return step


def race(network: str) -> dict[str, object]:
    _, shape, classes = NETWORKS[network]
    steps = [peer_step(network, layout) for layout in (torch.contiguous_format, torch.channels_last)]
    options = ["--train", f"--batch={shape[0]}", f"--set=classes={classes}", f"--set=seconds={SECONDS}"]
    rounds = []
    for _ in range(ROUNDS):
        time.sleep(SPIN_SECONDS)
        rounds.append([glia("bench", network, *options)["ms"], *(median_ms(step, SECONDS) for step in steps)])
    ms, *peers = (round(statistics.median(side), 2) for side in zip(*rounds, strict=True))
    return {"row": network, "input": "×".join(map(str, shape)), "ms": ms, "peer_ms": min(peers)}


def write_noise(path: Path, rate: int, seconds: int) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((1000 * torch.randn(rate * seconds)).short().numpy().tobytes())
    return path


def measure(scratch: Path, task: str, rate: int, audio_seconds: int) -> dict[str, object]:
    """The default network, barely trained: its weights do not change its speed."""
    data, run = write_noise(scratch / f"{task}.wav", rate, 1), scratch / task
    data.with_suffix(".txt").write_text("abc de")
    glia("train", task, data if task == "generate" else scratch, "-o", run, "--epochs=1")
    if task == "generate":
        result = glia("sample", run, "-o", scratch / "out/sample.wav", f"--set=length={audio_seconds}")
    else:
        result = glia("predict", run, write_noise(scratch / "long.wav", rate, audio_seconds))
    figures = {key: result[key] for key in ("seconds", "megabytes")}
    return {"row": "predict" if task == "transcribe" else "sample", "rate": rate, "audio": audio_seconds, **figures}


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(THREADS)
    print(json.dumps(measure(Path(sys.argv[1]), "transcribe", 16000, 600)))
    print(json.dumps(measure(Path(sys.argv[1]), "generate", 8000, 2)))
    for name in NETWORKS:
        print(json.dumps(race(name)))
