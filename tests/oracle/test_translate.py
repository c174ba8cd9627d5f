"""The translate task against PyTorch, ONNX Runtime and sacreBLEU."""

import functools
import json
import random
import re

import numpy as np
import pytest
import sacrebleu
import torch
from command import glia
from test_onnx import open_checked
from translate_twin import Trained

SOURCES = [a + b for a in "bcd" for b in "aeio"]
TARGETS = ["The", "cat's", "3,000.5", "1-2", "(a)", "&quot;", "well-known,", "end.", "5.", ".5", "x...", "«é»"]
SMALL = ["--set", "width=0.125", "--set", "dropout=0", "--lr", 0.02, "--epochs", 3, "--val", "none"]


def write_pairs(path, seed, count, targets=TARGETS):
    chance = random.Random(seed)
    picks = [chance.choices(range(12), k=chance.randint(1, 7)) for _ in range(count)]
    pairs = [[" ".join(words[i] for i in pick) for words in (SOURCES, targets)] for pick in picks]
    path.write_text("".join(f"{source} .\t{target}\n" for source, target in pairs))
    return [f"{source} ." for source, _ in pairs], [target for _, target in pairs]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("translate")
    write_pairs(folder / "data.tsv", 1, 300)
    glia("train", "translate", folder / "data.tsv", "-o", folder / "run", *SMALL)
    return folder / "run"


@pytest.mark.parametrize("beam", [1, 4])
def test_the_search_finds_what_pytorchs_does_on_the_same_weights(tmp_path, run, beam):
    sources, _ = write_pairs(tmp_path / "test.tsv", 2, 40)
    answers = glia("predict", run, tmp_path / "test.tsv", "--set", f"beam={beam}", "--set", "no_repeat=0")
    expected = Trained(run / "model.safetensors").translate(sources, beam)
    assert [answer["text"] for answer in answers] == [text for _, text in expected]
    assert [answer["score"] for answer in answers] == pytest.approx([score for score, _ in expected], abs=1e-4)


@functools.cache
def common_length(a, b):
    if not (a and b):
        return 0
    return 1 + common_length(a[1:], b[1:]) if a[0] == b[0] else max(common_length(a[1:], b), common_length(a, b[1:]))


@pytest.mark.parametrize("count", [1, 2, 3, 60])
def test_scores_equal_sacrebleus(tmp_path, run, count):
    sources, targets = write_pairs(tmp_path / "test.tsv", count, count)
    outputs = [answer["text"] for answer in glia("predict", run, tmp_path / "test.tsv")]
    (scores,) = glia("eval", run, tmp_path / "test.tsv")
    for ours, texts in [(scores, outputs), (scores["baseline"], sources)]:
        assert ours["bleu"] == pytest.approx(sacrebleu.corpus_bleu(texts, [targets]).score, abs=1e-3)
        assert ours["chrf"] == pytest.approx(sacrebleu.corpus_chrf(texts, [targets]).score, abs=1e-3)
    words = [[tuple(re.findall(r"\w+", text.lower())) for text in side] for side in (targets, outputs)]
    expected = np.mean([2 * common_length(a, b) / len(a + b) for a, b in zip(*words, strict=True)])
    assert scores["rouge_l"] == pytest.approx(expected, abs=1e-5)
    assert count < 60 or 5 < scores["bleu"] < 99


@pytest.mark.parametrize("network", ["attention", "seq2seq", "multi-label"])
def test_onnx_runtime_writes_the_same_and_glia_imports_the_file(tmp_path, network):
    """Here `attention` copies."""
    data, path = tmp_path / "data.tsv", tmp_path / "model.onnx"
    write_pairs(data, 1, 100, SOURCES[:9] + ["x", "y", "z"])
    glia("train", "translate", data, "-o", tmp_path / "run", "-m", network, *SMALL)
    glia("export", tmp_path / "run", "-o", path)
    sources, _ = write_pairs(data, 2, 4)
    greedy = ["--set", "beam=1", "--set", "no_repeat=0", "--set", "length_penalty=1"]
    answers = glia("predict", tmp_path / "run", data, *greedy)
    imported = glia("predict", path, data, *greedy)
    assert [(a["text"], pytest.approx(a["score"], abs=1e-4)) for a in answers] == [
        (a["text"], a["score"]) for a in imported
    ]

    session = open_checked(path)
    record = json.loads(session.get_modelmeta().custom_metadata_map["translate"])
    names = [output.name for output in session.get_outputs()]
    assert ("copied" in names) == (network == "attention")

    def ids(side, text):
        return [record[side]["pieces"].index(" " + word) for word in text.split()] + [0]

    def step(feeds):
        wanted = {tensor.name: feeds[tensor.name] for tensor in session.get_inputs()}
        return dict(zip(names, session.run(None, wanted), strict=True))

    for source, answer in zip(sources, answers, strict=True):
        feeds = {"source": np.int32([ids("source", source) + [-1]]), "previous": np.int32([[0]])}
        feeds["encoded"] = np.zeros((1, feeds["source"].shape[1] if network == "attention" else 1, 24), np.float32)
        feeds["state"] = np.zeros((1, 1, 96 if network == "attention" else 48), np.float32)
        first, chances = step(feeds), []
        if network != "multi-label":
            feeds |= {"encoded": first["memory"], "state": first["start"][:, None]}
        for position, piece in enumerate(ids("target", answer["text"])):
            now = step(feeds)
            copied = now["copied"][0, 0] @ (feeds["source"][0] == piece) if "copied" in now else 0
            chances.append(now["probabilities"][0, position * (network == "multi-label"), piece] + copied)
            feeds |= {"previous": np.int32([[piece]]), "state": now.get("next_state")}
        assert answer["score"] == pytest.approx(np.exp(np.log(chances).mean()), abs=1e-4)


def test_the_loss_is_pytorchs(tmp_path, run):
    """At a rate of 0, one batch of all the pairs has their mean loss."""
    sources, targets = write_pairs(tmp_path / "data.tsv", 3, 20, ["The"] * 12)
    options = ["--from", run, "--lr", 0, "--epochs", 1, "--batch", 20, "--val", "none"]
    glia("train", "translate", tmp_path / "data.tsv", "-o", tmp_path / "again", *options)
    header, row = (line.split(",") for line in (tmp_path / "again/metrics.csv").read_text().splitlines())
    trained, losses = Trained(run / "model.safetensors"), []
    for source, target in zip(sources, targets, strict=True):
        labels = torch.tensor([trained.record["target"]["pieces"].index(" The")] * len(target.split()) + [0])
        logits = trained.twin(torch.tensor([trained.ids(source)]), labels.roll(1)[None])[0]
        losses += torch.nn.functional.cross_entropy(logits, labels, reduction="none", label_smoothing=0.1).tolist()
    assert float(row[header.index("train_loss")]) == pytest.approx(np.mean(losses), rel=1e-3)
