"""Segmenters against PyTorch and ONNX Runtime, scores against scikit-learn, and mask files against Pillow."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from command import glia
from PIL import Image
from safetensors.torch import load_file
from segment_twins import DeepLab, UNet
from sklearn.metrics import accuracy_score, jaccard_score

BRIEF = ["--epochs", 12, "--batch", 2, "--lr", 0.01, "--val", "none", "--threads", 1]
COLOURS = np.array([[10, 20, 30], [200, 0, 40], [0, 90, 220]], dtype=np.uint8)


def scene(number, width, height):
    """A noisy picture, and its plane of three classes."""
    random = np.random.default_rng(number)
    labels = np.asarray(Image.fromarray(random.integers(0, 3, (3, 4), dtype=np.uint8)).resize((width, height), 0))
    return Image.fromarray(COLOURS[labels] // 2 + random.integers(0, 120, (height, width, 3), dtype=np.uint8)), labels


def write_set(folder, width, height, paint=Image.fromarray, extension="png", **options):
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for number in range(4):
        picture, labels = scene(number, width, height)
        picture.save(folder / "images" / f"{number}.png")
        paint(labels).save(folder / "masks" / f"{number}.{extension}", **options)
    return folder


def indexed(labels):
    mask = Image.fromarray(labels + 1)
    mask.putpalette([0, 0, 0, *COLOURS.flat])
    return mask


FORMS = {
    "indices": {"paint": lambda labels: Image.fromarray(labels * 3)},
    "16-bit": {"paint": lambda labels: Image.fromarray(labels.astype(np.uint16) * 1000)},
    "1-bit": {"paint": lambda labels: Image.fromarray(labels > 0)},
    "colour": {"paint": lambda labels: Image.fromarray(COLOURS[labels])},
    "alpha": {"paint": lambda labels: Image.fromarray(np.dstack([labels * 0] * 3 + [(labels > 0) * np.uint8(255)]))},
    **{f"palette-{bits}-bit": {"paint": indexed, "bits": bits} for bits in (2, 4, 8)},
    **{f"palette-{kind}": {"paint": indexed, "extension": kind, "optimize": False} for kind in ("bmp", "gif", "tiff")},
}


def values(path):
    """One number for each pixel."""
    mask = Image.open(path)
    pixels = np.atleast_3d(np.asarray(mask.convert("L") if mask.mode == "1" else mask)).astype(np.int64)
    return (pixels << 8 * np.arange(pixels.shape[2])).sum(2).ravel()


@pytest.mark.parametrize("form", FORMS)
def test_written_masks_have_the_training_masks_values_and_give_the_scores_of_eval(tmp_path, form):
    data, run = write_set(tmp_path / "data", 45, 31, **FORMS[form]), tmp_path / "run"
    size = ["--size", 32] * (form == "colour")
    glia("train", "segment", data, "-o", run, "--set", "width=0.25", *BRIEF, *size)
    lines = glia("predict", run, data / "images", "-o", tmp_path / "out")
    truth = np.concatenate([values(path) for path in sorted((data / "masks").iterdir())])
    answers = np.concatenate([values(line["output"]) for line in lines])
    assert 1 < len(set(answers)) and set(answers) <= set(truth)
    (scores,) = glia("eval", run, data)
    assert scores["miou"] == pytest.approx(jaccard_score(truth, answers, average="macro"), abs=1e-6)
    assert scores["pixel_accuracy"] == pytest.approx(accuracy_score(truth, answers), abs=1e-6)
    assert Image.open(tmp_path / "out/overlays/0.jpg").size == (45, 31)


def test_masks_belong_to_the_upright_picture(tmp_path):
    data, turned = write_set(tmp_path / "data", 45, 31), write_set(tmp_path / "turned", 45, 31)
    exif = Image.Exif()
    exif[0x0112] = 6
    for path in (turned / "images").iterdir():
        Image.open(path).transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    glia("train", "segment", data, "-o", tmp_path / "run", "--set", "width=0.25", *BRIEF)
    assert glia("eval", tmp_path / "run", turned) == glia("eval", tmp_path / "run", data)


def test_binary_masks_saved_as_jpeg_have_two_classes(tmp_path):
    data = write_set(tmp_path, 45, 31, lambda labels: Image.fromarray(labels > 0).convert("RGB"), "jpg")
    assert glia("check", "segment", data)[0]["classes"] == ["0", "255"]


@pytest.mark.parametrize("network", ["unet", "fcn", "segnet", "deeplab"])
def test_onnx_runtime_and_pytorch_give_glias_masks(tmp_path, network):
    run, path = tmp_path / "run", tmp_path / "model.onnx"
    twin = {"unet": UNet(3), "deeplab": DeepLab(3, 64)}.get(network)
    width = [] if twin else ["--set", "width=0.5"]
    glia("train", "segment", write_set(tmp_path / "data", 64, 64), "-m", network, "-o", run, *BRIEF, *width)
    glia("export", run, "-o", path)
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)

    picture, _ = scene(9, 128, 96)
    picture.save(tmp_path / "new.png")
    pixels = np.asarray(picture, dtype=np.float32).transpose(2, 0, 1)[None] / 255
    (line,) = glia("predict", run, tmp_path / "new.png", "-o", tmp_path / "mask.png")
    (logits,) = session.run(["logits"], {"image": pixels})
    assert len(set(values(line["output"]))) > 1
    assert (logits.argmax(1).ravel() == values(line["output"])).mean() > 0.999
    glia("predict", path, tmp_path / "new.png", "-o", tmp_path / "imported.png")
    assert (values(tmp_path / "imported.png") == values(line["output"])).mean() > 0.999

    odd = np.ascontiguousarray(pixels[:, :, :75, :101])
    (logits,) = session.run(["logits"], {"image": odd})
    assert logits.shape == (1, 3, 75, 101)
    if twin:
        assert not twin.load_state_dict(load_file(run / "model.safetensors")).missing_keys
        expected = twin.eval()((torch.from_numpy(odd) - 0.5) / 0.25).detach().numpy()
        np.testing.assert_allclose(logits, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
