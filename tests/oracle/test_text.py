"""The text tasks against PyTorch, conlleval and gensim."""

import json
import random

import conlleval
import numpy as np
import pytest
import text_twins
import torch
from command import centred, glia
from gensim.models import KeyedVectors
from safetensors import safe_open
from safetensors.torch import load_file

WORDS = [a + b for a in "bcdfg" for b in "aeiou"]
SMALL = ["--set", "width=0.125", "--set", "features=word", "--lr", 0.02, "--epochs", 3, "--val", "none"]


def sentences(seed, count):
    chance = random.Random(seed)
    return [chance.choices(WORDS, k=chance.randint(1, 12)) for _ in range(count)]


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def load_twin(run, make, texts):
    """The twin with the model's weights, the texts' ids, and the classes."""
    path = run / "model.safetensors"
    record = json.loads(safe_open(path, "pt").metadata()["glia.model"])
    words, classes = record["text"]["vocabulary"], record["classes"]
    twin = make(len(words), len(classes)).eval().requires_grad_(False)
    twin.load_state_dict(load_file(path))
    ids = [[words.index(word) for word in text] + [-1] * (12 - len(text)) for text in texts]
    return twin, torch.tensor(ids), classes


@pytest.mark.parametrize("cell", [None, "lstm", "gru", "rnn"])
def test_a_classifier_gives_pytorchs_logits_on_the_same_weights(tmp_path, cell):
    data = write(tmp_path / "data.txt", (f"__label__{text[0][1]} {' '.join(text)}" for text in sentences(1, 200)))
    network = ["-m", "text-birnn", "--set", f"cell={cell}", "--set", "layers=2"] if cell else ["-m", "text-cnn"]
    glia("train", "classify", data, "-o", tmp_path / "run", *network, *SMALL)

    def make(*sizes):
        return text_twins.Recurrent(*sizes, 16, cell, 2) if cell else text_twins.Convolutional(*sizes, 16, 13)

    texts = sentences(2, 20)
    twin, ids, classes = load_twin(tmp_path / "run", make, texts)
    answers = glia("predict", tmp_path / "run", write(tmp_path / "lines.txt", map(" ".join, texts)), "--top", 5)
    scores = [[answer["scores"][answer["labels"].index(name)] for name in classes] for answer in answers]
    np.testing.assert_allclose(centred(np.log(scores)), centred(twin(ids).numpy()), rtol=0, atol=1e-4)


def test_a_tagger_gives_pytorchs_tags_on_the_same_weights(tmp_path):
    lines = (" ".join(f"{word}/{text[i - 1][1]}" for i, word in enumerate(text)) for text in sentences(1, 200))
    glia("train", "tag", write(tmp_path / "data.txt", lines), "-o", tmp_path / "run", *SMALL)
    texts = sentences(2, 20)
    twin, ids, classes = load_twin(tmp_path / "run", lambda *sizes: text_twins.Tagger(*sizes, 16), texts)
    answers = glia("predict", tmp_path / "run", write(tmp_path / "lines.txt", map(" ".join, texts)))
    for text, emissions, answer in zip(texts, twin(ids), answers, strict=True):
        assert [classes[tag] for tag in twin.crf.decode(emissions[None, : len(text)])[0]] == answer["tags"]


def test_span_scores_equal_conllevals(tmp_path):
    """The true tags have slips: spans that start with I, and types that change midway."""
    chance = random.Random(3)
    names = dict(zip("aeiou", ["B-PER", "I-PER", "B-LOC", "I-LOC", "O"], strict=True))

    def columns(name, texts):
        tags = [[names[word[1] if chance.random() < 0.8 else chance.choice("aeiou")] for word in t] for t in texts]
        rows = [[f"{word} {tag}" for word, tag in zip(*pair, strict=True)] for pair in zip(texts, tags, strict=True)]
        return write(tmp_path / name, (row for sentence in rows for row in [*sentence, ""])), rows

    texts = sentences(2, 100)
    (data, _), (test, rows) = columns("data.txt", sentences(1, 200)), columns("test.txt", texts)
    glia("train", "tag", data, "-o", tmp_path / "run", *SMALL)
    answers = glia("predict", tmp_path / "run", write(tmp_path / "lines.txt", map(" ".join, texts)))
    guessed = [[*map("{} {}".format, r, answer["tags"]), ""] for r, answer in zip(rows, answers, strict=True)]
    expected = conlleval.evaluate(line for sentence in guessed for line in sentence)
    (scores,) = glia("eval", tmp_path / "run", test)
    assert 0.2 < scores["f1"] < 0.9 and len(scores["per_tag"]) == 2
    for ours in [scores, *scores["per_tag"]]:
        theirs = (expected["slots"]["chunks"][ours["tag"]] if "tag" in ours else expected["overall"]["chunks"])["evals"]
        assert [ours["f1"], ours["precision"], ours["recall"]] == pytest.approx(list(theirs.values()), abs=1e-5)


def test_gensim_loads_the_vectors_and_agrees_on_every_answer(tmp_path):
    run, path = tmp_path / "run", tmp_path / "words.vec"
    corpus = write(tmp_path / "corpus.txt", (" ".join(sorted(text)) + " 猫" for text in sentences(1, 500)))
    glia("train", "embed", corpus, "-o", run, "--set", "embedding=8", "--epochs", 10)
    glia("export", run, "-o", path)
    vectors = KeyedVectors.load_word2vec_format(path)
    assert set(vectors.key_to_index) == {*WORDS, "猫"}

    word, analogy = glia("predict", run, write(tmp_path / "lines.txt", ["猫", "ba - ce + di"]), "--top", 3)
    np.testing.assert_allclose(word["vector"], vectors["猫"], rtol=1e-4)
    for ours, theirs in [(word, vectors.most_similar("猫")), (analogy, vectors.most_similar(["ba", "di"], ["ce"]))]:
        assert ours["labels"] == [name for name, _ in theirs[:3]]
        assert ours["scores"] == pytest.approx([cosine for _, cosine in theirs[:3]], abs=1e-4)

    chance = random.Random(4)
    pairs = {tuple(sorted(chance.sample([*WORDS, "zebra"], 2))) for _ in range(60)}
    similar = write(tmp_path / "pairs.tsv", (f"{a.title()}\t{b}\t{chance.randint(0, 9)}" for a, b in sorted(pairs)))
    expected = vectors.evaluate_word_pairs(similar)[1].statistic
    assert glia("eval", run, similar)[0]["spearman"] == pytest.approx(expected, abs=1e-4)
    analogies = write(tmp_path / "four.txt", [": all", *(" ".join(chance.sample(WORDS, 4)) for _ in range(300))])
    expected = vectors.evaluate_word_analogies(analogies)[0]
    assert expected > 0 and glia("eval", run, analogies)[0]["analogy_accuracy"] == pytest.approx(expected, abs=1e-5)

    vectors.save_word2vec_format(tmp_path / "words.bin", binary=True)
    glia("train", "embed", corpus, "-o", tmp_path / "again", "--from", tmp_path / "words.bin", "--lr", 0, "--epochs", 1)
    glia("export", tmp_path / "again", "-o", tmp_path / "again.vec")
    assert (tmp_path / "again.vec").read_text() == path.read_text()
