"""Files that PyTorch exported, against ONNX Runtime, and through the command."""

import subprocess

import numpy as np
import onnx
import pytest
import torch
from command import BUILD, centred, glia, predict
from foreign import Recurrent, difference, pictures, vision
from timm.models.vision_transformer import VisionTransformer
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore")


def export(model, example, path, free=None, **options):
    axes = {"x": free} if free else None
    torch.onnx.export(model.eval(), (example,), path, input_names=["x"], dynamic_axes=axes, dynamo=False, **options)
    return path


def refusal(*words, status=1):
    done = subprocess.run([BUILD / "glia", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == status
    return done.stderr


def classifier(*ending):
    layers = [nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.SiLU(), nn.AvgPool2d(4), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(8 * 4 * 5, 16), nn.ReLU(), *(ending or [nn.Linear(16, 4)]))


@pytest.mark.parametrize("name", ["mobilenet_v3_small", "squeezenet1_1", "shufflenet_v2_x1_0"])
def test_torchvisions_networks_match_at_another_batch_size(tmp_path, name):
    path = export(vision(name, 64), torch.rand(1, 3, 64, 64), tmp_path / "m.onnx", {0: "batch"})
    assert difference(path, {"x": pictures(3, 64).numpy()}) < 1e-4


@pytest.mark.parametrize("cell", [nn.LSTM, nn.GRU])
def test_recurrent_networks_match_at_another_length(tmp_path, cell):
    path = export(Recurrent(cell, 6, 20), torch.rand(1, 4, 6), tmp_path / "m.onnx", {0: "batch", 1: "time"})
    assert difference(path, {"x": torch.rand(3, 9, 6).numpy()}) < 1e-4


@pytest.mark.parametrize("opset", [11, 14, 17, 20])
def test_pads_resizes_and_norms_match_at_each_opset(tmp_path, opset):
    model = nn.Sequential(
        nn.ReflectionPad2d(2),
        nn.Conv2d(3, 8, 4, padding="same"),
        nn.GroupNorm(2, 8),
        nn.PReLU(8),
        nn.ConvTranspose2d(8, 8, 3, 2, 1, 1),
        nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
        nn.Upsample((9, 21), mode="bilinear", align_corners=True),
        nn.Upsample(scale_factor=2),
        nn.PixelShuffle(2),
        nn.LayerNorm(84),
        nn.GELU(),
    )
    path = export(model, torch.rand(1, 3, 7, 9), tmp_path / "m.onnx", {0: "batch"}, opset_version=opset)
    assert difference(path, {"x": torch.rand(2, 3, 7, 9).numpy()}) < 1e-4


def test_attention_over_embedded_tokens_matches(tmp_path):
    model = nn.Sequential(nn.Embedding(30, 16), nn.TransformerEncoderLayer(16, 4, 24, batch_first=True))
    path = export(model, torch.randint(30, (2, 5)), tmp_path / "m.onnx")
    assert difference(path, {"x": torch.randint(30, (2, 5)).numpy()}) < 1e-4


@pytest.mark.parametrize("ending", [[], [nn.Linear(16, 4), nn.Softmax(1)], [nn.Linear(16, 1), nn.Sigmoid()]])
def test_a_classifier_of_batch_one_predicts_probabilities_for_many(tmp_path, pictures, ending):
    model = classifier(*ending)
    path = export(model, torch.rand(1, 3, 16, 20), tmp_path / "m.onnx")
    binary = bool(ending) and isinstance(ending[-1], nn.Sigmoid)
    classes = list("01" if binary else "0123")
    pixels, logits = predict(path, pictures(20, 16), classes, "--set", "mean=0.4,0.5,0.6", "--set", "std=0.2")
    outputs = model((torch.tensor(pixels) - torch.tensor([0.4, 0.5, 0.6])[:, None, None]) / 0.2).detach().numpy()
    expected = np.log(np.c_[1 - outputs, outputs] if binary else outputs) if ending else outputs
    np.testing.assert_allclose(logits, centred(expected), atol=1e-4)


@pytest.mark.parametrize("free", [None, {0: "batch"}])
def test_a_vision_transformer_predicts_and_with_a_free_batch_trains(tmp_path, pictures, free):
    data = pictures(20, 16)
    classes = sorted(each.name for each in data.iterdir())
    (names := tmp_path / "names.txt").write_text("\n".join(classes))
    model = VisionTransformer((16, 20), 4, embed_dim=16, depth=1, num_heads=2, num_classes=len(classes))
    for each in model.parameters():
        nn.init.normal_(each, std=0.3)
    path = export(model, torch.rand(1, 3, 16, 20), tmp_path / "m.onnx", free)
    pixels, logits = predict(path, data, classes, "--classes", names)
    np.testing.assert_allclose(logits, centred(model(torch.tensor(pixels)).detach().numpy()), atol=1e-4)
    assert glia("eval", path, data, "--classes", names)[0]["examples"] == len(pixels)
    training = ["train", "classify", data, "--from", path, "--epochs", 1, "-o", tmp_path / "run"]
    assert glia(*training) if free else "dynamic batch size" in refusal(*training)


def test_what_is_no_classifier_says_what_it_works_with(tmp_path, pictures):
    path = export(nn.Conv2d(3, 2, 1), torch.rand(1, 3, 16, 20), tmp_path / "m.onnx")
    data = pictures(20, 16)
    for command in ("predict", "eval"):
        assert "not an image classifier" in refusal(command, path, data, status=2)
    assert "float16" in refusal("info", export(nn.Linear(3, 2).half(), torch.rand(1, 3).half(), path))


@pytest.mark.parametrize("freeze", [[], ["--freeze"]])
def test_a_classifier_is_fine_tuned_into_a_model_that_stands_alone(tmp_path, pictures, freeze):
    model, data = classifier(), pictures(20, 16)
    path = export(model, torch.rand(1, 3, 16, 20), tmp_path / "m.onnx", do_constant_folding=False)
    assert glia("info", path)[0]["parameters"] == sum(each.numel() for each in model.parameters())
    assert glia("bench", path, "--train", "--batch", 3, "--set", "seconds=0")[0]["ms"] > 0
    recipe = ["--lr", 0.02, "--epochs", 40, "--batch", 6, "--val", "none", *freeze]
    glia("train", "classify", data, "--from", path, "-o", tmp_path / "run", *recipe)
    path.unlink()
    assert glia("eval", tmp_path / "run", data)[0]["accuracy"] > 0.8
    glia("train", "classify", data, "--from", tmp_path / "run", "-o", tmp_path / "again", "--epochs", 1)
    glia("export", tmp_path / "again", "-o", path)
    assert glia("eval", path, data)[0]["accuracy"] == glia("eval", tmp_path / "again", data)[0]["accuracy"] > 0.6


def test_external_weights_are_read_only_inside_the_models_folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    path = export(classifier(), torch.rand(1, 3, 16, 20), folder / "m.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights", size_threshold=0)
    assert difference(path, {"x": torch.rand(1, 3, 16, 20).numpy()}) < 1e-4
    (folder / "weights").rename(tmp_path / "weights")
    assert "cannot open the weights" in refusal("info", path)
    (folder / "weights").symlink_to(tmp_path / "weights")
    assert "outside the model's folder" in refusal("info", path)


def test_one_message_lists_every_missing_op(tmp_path):
    class Odd(nn.Module):
        def forward(self, x):
            return x.sin().cumsum(1).sin().topk(2)[0]

    path = export(Odd(), torch.rand(1, 5), tmp_path / "m.onnx", opset_version=17)
    assert "Sin (opset 17), CumSum (opset 17), TopK (opset 17)" in refusal("info", path)
    path.write_bytes(path.read_bytes()[:50])
    assert "damaged or cut short" in refusal("info", path)
