"""A reader of pages against a count of its words, and in ONNX Runtime."""

from collections import Counter

import numpy as np
import onnxruntime
import pytest
from command import glia
from PIL import Image, ImageDraw

SMALL = ["backbone=convnet", "width=0.125", "features=16", "reader_width=0.25", "layers=1", "lines=4", "line_height=16"]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("pages"), np.random.default_rng(0)
    for number in range(24):
        picture, rows = Image.new("L", (128, 64), 230), []
        for top in (4, 36) + rng.integers(0, 8, 2):
            text, x1 = " ".join(rng.choice(["X", "O", "XO", "OX"], 2)), rng.integers(2, 40)
            ImageDraw.Draw(picture).text((x1 + 2, top - 2), text, font_size=16)
            x2 = x1 + 4 + round(ImageDraw.Draw(picture).textlength(text, font_size=16))
            rows.append(f"{x1},{top},{x2},{top},{x2},{top + 16},{x1},{top + 16},{text}\n")
        picture.save(folder / f"{number}.png")
        (folder / f"{number}.txt").write_text("".join(rows))
    return folder


@pytest.fixture(scope="module")
def model(pages, tmp_path_factory):
    path, settings = tmp_path_factory.mktemp("runs") / "pages", [word for pair in SMALL for word in ("--set", pair)]
    glia("train", "ocr", pages, "-o", path, "--epochs", 12, "--lr", 0.01, "--threads", 1, *settings)
    return path


def test_word_f1_is_that_of_the_predicted_texts(model, pages):
    shared = both = 0
    for line in glia("predict", model, *pages.glob("*.png")):
        rows = (pages / line["input"]).with_suffix(".txt").read_text().splitlines()
        truth, said = Counter(" ".join(row.split(",")[8] for row in rows).split()), Counter(line["text"].split())
        shared, both = shared + (truth & said).total(), both + truth.total() + said.total()
    assert shared > 0
    assert glia("eval", model, pages)[0]["word_f1"] == pytest.approx(2 * shared / both)


def test_the_export_holds_both_halves_with_batches_of_their_own(model, pages, tmp_path):
    glia("export", model, "-o", tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert {output.name: output.shape[0] for output in session.get_outputs()} == {
        "detections": "batch",
        "logits": "lines",
    }
    image = np.float32(Image.open(pages / "0.png"))[None, None] / 255
    feeds = {"image": image, "frames": np.zeros((3, 40, 16), np.float32), "lengths": np.int32([40, 20, 8])}
    slices, logits = session.run(["detections", "logits"], feeds)
    assert slices[0, 0, 4] > 0.5 and logits.shape == (3, 10, 4)
    (scores,), (imported,) = glia("eval", model, pages), glia("eval", tmp_path / "model.onnx", pages)
    assert imported["cer"] == pytest.approx(scores["cer"], abs=0.01)
