"""Matchers in ONNX Runtime, imported again, and scored by scikit-learn."""

import numpy as np
import pytest
from command import glia
from PIL import Image
from sklearn.metrics import roc_auc_score
from test_onnx import open_checked


def planar(paths):
    return np.stack([np.asarray(Image.open(path)) for path in paths]).transpose(0, 3, 1, 2).astype(np.float32) / 255


def train(tmp_path, data, network, settings=()):
    options = [word for setting in ["width=0.25", *settings] for word in ("--set", setting)]
    glia("train", "match", data, "-m", network, "-o", tmp_path / "run", "--epochs", 3, *options)
    glia("export", tmp_path / "run", "-o", tmp_path / "model.onnx")
    return tmp_path / "run", tmp_path / "model.onnx"


@pytest.mark.parametrize(
    ("network", "settings"), [("siamese", []), ("features", ["backbone=vgg16"]), ("hash", ["pool=global"])]
)
def test_vectors_codes_and_scores_agree(tmp_path, pictures, network, settings):
    data = pictures(40, 36)
    run, exported = train(tmp_path, data, network, settings)
    lines = glia("predict", run, data)
    vectors, session = np.array([line["vector"] for line in lines]), open_checked(exported)
    feeds = {"image": planar(line["input"] for line in lines)}
    np.testing.assert_allclose(session.run(["vector"], feeds)[0], vectors, atol=1e-4)
    np.testing.assert_allclose([line["vector"] for line in glia("predict", exported, data)], vectors, atol=1e-4)
    if network == "hash":
        bits = np.unpackbits(np.array([list(bytes.fromhex(line["code"])) for line in lines], np.uint8), axis=1)
        (shares,) = session.run(["code"], feeds)
        assert ((shares > 0.5) == bits)[abs(shares - 0.5) > 1e-4].all()

    labels = np.array([line["input"].split("/")[-2] for line in lines])
    pairs = np.triu_indices(len(lines), 1)
    auc = roc_auc_score((labels[:, None] == labels)[pairs], (vectors @ vectors.T)[pairs])
    assert glia("eval", run, data)[0]["pair_auc"] == pytest.approx(auc, abs=2e-3)


@pytest.mark.parametrize("settings", [[], ["central_surround=1"], ["pyramid=1"], ["pyramid=1", "central_surround=1"]])
def test_a_pairs_similarity_agrees_and_with_a_pyramid_at_another_size(tmp_path, pictures, settings):
    data = pictures(28, 24)
    run, exported = train(tmp_path, data, "two-channel", settings)
    for folder in [data, pictures(45, 31)] if "pyramid=1" in settings else [data]:
        lines = glia("predict", run, folder / "red/0.png", folder)
        pairs = np.concatenate([planar(line[key] for line in lines) for key in ("input", "other")], axis=1)
        expected = [line["similarity"] for line in lines]
        np.testing.assert_allclose(open_checked(exported).run(None, {"image": pairs})[0][:, 0], expected, atol=1e-4)
        imported = glia("predict", exported, folder / "red/0.png", folder)
        np.testing.assert_allclose([line["similarity"] for line in imported], expected, atol=1e-4)
