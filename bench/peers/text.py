"""Times glia's text networks and their peers in turn, and prints a line of JSON for each row."""

import json
import os
import statistics
import sys
import time
from fnmatch import fnmatch
from pathlib import Path
from subprocess import check_output
from typing import Any

import text_twins
import torch
from gensim.models import KeyedVectors, Word2Vec
from race import SPIN_SECONDS
from worker import Step, median_ms

WORDS, BATCH, ROUNDS, SECONDS = 20000, 32, 3, 0.3
THREADS = len(os.sched_getaffinity(0))
NETWORKS: dict[str, tuple[Any, int, int]] = {  # the twin, its classes and the tokens of a text, as in `glia bench`
    "text-cnn": (text_twins.Convolutional, 2, 64),
    "text-birnn": (text_twins.Recurrent, 2, 64),
    "bilstm-crf": (text_twins.Tagger, 17, 32),
}


def glia(*words: object) -> Any:
    return json.loads(check_output([os.environ["GLIA"], *map(str, words), "--json", "--quiet", f"--threads={THREADS}"]))


def peer_step(network: str, train: bool, batch: int) -> Step:
    """The embedding's gradient is sparse, and it is spared momentum."""
    twin, classes, length = NETWORKS[network]
    model = twin(WORDS, classes).train(train)
    model.padded, model.embedding.sparse = False, True
    if sum(weight.numel() for weight in model.parameters()) != glia("info", network)["parameters"]:
        sys.exit(f"error: {network} has another number of parameters in the peer")
    tagger = twin is text_twins.Tagger
    tokens = torch.randint(WORDS, (batch, length))
    truth = torch.randint(classes, (batch, length) if tagger else (batch,))
    table, *rest = model.parameters()
    optimisers = [torch.optim.SGD([table], lr=1e-3), torch.optim.SGD(rest, lr=1e-3, momentum=0.9, fused=True)]

    def learn() -> float:
        model.zero_grad()
        loss = (model.crf.loss if tagger else torch.nn.functional.cross_entropy)(model(tokens), truth)
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
        return loss.item()

    @torch.inference_mode()
    def predict() -> object:
        return model.crf.decode(model(tokens)) if tagger else model(tokens)

    return learn if train else predict


def race_network(network: str, mode: str, batch: int) -> dict[str, object]:
    step, rounds = peer_step(network, mode == "train", batch), []
    options = [*["--train"] * (mode == "train"), f"--batch={batch}", f"--set=seconds={SECONDS}"]
    for _ in range(ROUNDS):
        time.sleep(SPIN_SECONDS)
        rounds.append((glia("bench", network, *options)["ms"], median_ms(step, SECONDS)))
    ms, peer_ms = (round(statistics.median(side), 4) for side in zip(*rounds, strict=True))
    return {"network": network, "mode": mode, "batch": batch, "ms": ms, "peer_ms": peer_ms}


def race_vectors(data: Path, scratch: Path) -> dict[str, object]:
    """gensim scores both. Each of its threads reads the corpus by itself, with no Python."""
    corpus, tests = data / "english-corpus/corpus.txt", data / "word-eval"
    start = time.perf_counter()
    epochs = glia("train", "embed", corpus, "-o", scratch / "run")["epochs"]
    seconds = time.perf_counter() - start
    settings = glia("info", scratch / "run")["settings"]
    glia("export", scratch / "run", "-o", scratch / "words.vec")
    ours = KeyedVectors.load_word2vec_format(scratch / "words.vec")

    same = {"window": "window", "negative": "negatives", "min_count": "min_count", "sample": "sample", "alpha": "lr"}
    options = {theirs: json.loads(str(settings[key])) for theirs, key in same.items()}
    start = time.perf_counter()
    peer = Word2Vec(
        corpus_file=str(corpus), sg=1, vector_size=ours.vector_size, epochs=epochs, workers=THREADS, **options
    )
    result: dict[str, object] = {"seconds": round(seconds, 2), "peer_seconds": round(time.perf_counter() - start, 2)}
    for side, vectors in (("", ours), ("peer_", peer.wv)):
        result[f"{side}spearman"] = round(float(vectors.evaluate_word_pairs(tests / "wordsim353.tsv")[1].statistic), 4)
        result[f"{side}analogies"] = round(vectors.evaluate_word_analogies(tests / "questions-words.txt")[0], 4)
    return {"epochs": epochs, **result}


def main() -> None:
    data, scratch, *patterns = sys.argv[1:]
    torch.manual_seed(0)
    torch.set_num_threads(THREADS)

    def wanted(row: str) -> bool:
        return any(fnmatch(row, pattern) for pattern in patterns or ["*"])

    for network in NETWORKS:
        for mode, batch in (("train", BATCH), ("predict", 1), ("predict", BATCH)):
            if wanted(row := f"{network}/{mode}-{batch}"):
                print(json.dumps({"row": row} | race_network(network, mode, batch)))
    if wanted("skipgram"):
        print(json.dumps({"row": "skipgram"} | race_vectors(Path(data), Path(scratch))))


if __name__ == "__main__":
    main()
