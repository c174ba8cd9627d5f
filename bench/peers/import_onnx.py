"""Exports networks with PyTorch's default exporter, and prints how glia's import compares with ONNX Runtime."""

import contextlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import onnxruntime
import torch
from command import glia
from foreign import VISION, Recurrent, difference, pictures, vision

ROUNDS = 5


def milliseconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    end = time.perf_counter() + 0.3
    while (start := time.perf_counter()) < end or len(times) < 3:
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def compare(name: str, folder: Path) -> dict[str, object]:
    path = folder / f"{name}.onnx"
    example = torch.rand(1, 64, 128) if name == "lstm" else pictures(1, 224)
    if not path.exists():
        model = Recurrent(torch.nn.LSTM, 128, 128).eval() if name == "lstm" else vision(name, 224)
        with contextlib.redirect_stdout(sys.stderr):
            torch.onnx.export(model, (example,), path, input_names=["x"], verbose=False)
    inputs, options = {"x": example.numpy()}, onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options)
    subjects = {"ms": str(path)} | ({"native_ms": name} if name == "resnet50" else {})
    rounds: dict[str, list[float]] = {key: [] for key in [*subjects, "peer_ms"]}
    for _ in range(ROUNDS):
        for key, subject in subjects.items():
            rounds[key].append(glia("bench", subject, "--set", "seconds=0.3")[0]["ms"])
        rounds["peer_ms"].append(milliseconds(lambda: session.run(None, inputs)))
    steps = glia("bench", path, "--profile", "--set", "seconds=0.1")[0]["profile"]
    slow = sum(step["ms"] for step in steps if step["kernel"] == "reference") / sum(step["ms"] for step in steps)
    medians = {key: statistics.median(times) for key, times in rounds.items()}
    return {"row": name, "difference": difference(path, inputs), "reference_share": slow, **medians}


if __name__ == "__main__":
    torch.manual_seed(0)
    for network in sys.argv[2:] or [*VISION, "lstm"]:
        print(json.dumps(compare(network, Path(sys.argv[1]))), flush=True)
