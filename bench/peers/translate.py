"""Times glia's `attention` and its twin in PyTorch in turn, and prints a line of JSON for each row."""

import json
import os
import statistics
import sys
import time
from pathlib import Path
from subprocess import check_output
from typing import Any

import torch
from race import SPIN_SECONDS
from translate_twin import Trained, Translator
from worker import median_ms

SOURCES, TARGETS, LENGTH = 8000, 4000, 20  # as in `glia bench attention`
BATCH, BEAM, SEARCH_BATCH, ROUNDS, SECONDS = 48, 5, 64, 3, 0.4
THREADS = len(os.sched_getaffinity(0))


def glia(*words: object) -> list[Any]:
    output = check_output([os.environ["GLIA"], *map(str, words), "--json", "--quiet", f"--threads={THREADS}"])
    return [json.loads(line) for line in output.splitlines()]


def race_training() -> dict[str, object]:
    """No sequence is padded. The source embedding's gradient is sparse, and it is spared momentum."""
    model = Translator(SOURCES, TARGETS)
    model.padded, model.source_embedding.sparse = False, True
    if sum(weight.numel() for weight in model.parameters()) != glia("info", "attention")[0]["parameters"]:
        sys.exit("error: attention has another number of parameters in the peer")
    source, previous, labels = (torch.randint(size, (BATCH, LENGTH)) for size in (SOURCES, TARGETS, TARGETS))
    table, *rest = model.parameters()
    optimisers = [torch.optim.SGD([table], lr=1e-3), torch.optim.SGD(rest, lr=1e-3, momentum=0.9, fused=True)]

    def learn() -> float:
        model.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(source, previous).flatten(0, 1), labels.flatten())
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
        return loss.item()

    rounds = []
    for _ in range(ROUNDS):
        time.sleep(SPIN_SECONDS)
        (ours,) = glia("bench", "attention", "--train", f"--batch={BATCH}", f"--set=seconds={SECONDS}")
        rounds.append((ours["ms"], median_ms(learn, SECONDS)))
    ms, peer_ms = (round(statistics.median(side), 2) for side in zip(*rounds, strict=True))
    return {"row": "train", "batch": BATCH, "tokens": BATCH * LENGTH, "ms": ms, "peer_ms": peer_ms}


def race_search(test: Path, run: Path) -> dict[str, object]:
    """glia's time is that of the whole command; the peer's model is already loaded."""
    trained = Trained(str(run / "model.safetensors"))
    sources = sorted((line.split("\t")[0] for line in test.read_text().splitlines()), key=lambda s: len(trained.ids(s)))
    batches = [sources[first : first + SEARCH_BATCH] for first in range(0, len(sources), SEARCH_BATCH)]
    rounds = []
    for _ in range(ROUNDS):
        time.sleep(SPIN_SECONDS)
        start = time.perf_counter()
        answers = glia("predict", run, test, f"--set=beam={BEAM}", "--set=no_repeat=0")
        middle = time.perf_counter()
        theirs = [text for batch in batches for _, text in trained.translate(batch, BEAM)]
        rounds.append((1000 * (middle - start), 1000 * (time.perf_counter() - middle)))
    ours = {answer["input"]: answer["text"] for answer in answers}
    if sum(ours[source] == text for source, text in zip(sources, theirs, strict=True)) < 0.98 * len(sources):
        sys.exit("error: the peer writes other translations")
    ms, peer_ms = (round(statistics.median(side), 2) for side in zip(*rounds, strict=True))
    words = sum(len(text.split()) for text in theirs)
    return {"row": f"beam-{BEAM}", "batch": SEARCH_BATCH, "tokens": words, "ms": ms, "peer_ms": peer_ms}


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(THREADS)
    print(json.dumps(race_training()))
    print(json.dumps(race_search(*map(Path, sys.argv[1:]))))


if __name__ == "__main__":
    main()
