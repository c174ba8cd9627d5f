"""A model file, read with no help from glia."""

import json

import numpy as np
import pytest
import torch
import torchvision
from command import centred, glia, predict
from safetensors import safe_open
from safetensors.torch import load_file, save_file


def test_torchvision_loads_a_trained_resnet18_and_gives_the_same_logits(tmp_path, pictures):
    folder, run = pictures(72, 64), tmp_path / "run"
    glia("train", "classify", folder, "-o", run, "-m", "resnet18", "--epochs", 3, "--batch", 4, "--val", "none")
    with safe_open(run / "model.safetensors", "pt") as file:
        record = json.loads(file.metadata()["glia.model"])
        weights = {name: file.get_tensor(name) for name in file.keys()}
    model = torchvision.models.resnet18(num_classes=len(record["classes"])).eval()
    model.load_state_dict(weights, strict=True)

    pixels, expected = predict(run, folder, record["classes"])
    normalise = torchvision.transforms.Normalize(record["image"]["mean"], record["image"]["std"])
    with torch.no_grad():
        logits = model(normalise(torch.from_numpy(pixels))).numpy()
    assert expected.std(0).min() > 0.01  # the pictures make a difference
    np.testing.assert_allclose(centred(logits), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_weights_load_exactly_and_stay_frozen(tmp_path, pictures, dtype):
    weights = torchvision.models.resnet18().state_dict()
    given = {name: value.to(dtype) if value.is_floating_point() else value for name, value in weights.items()}
    path, run = tmp_path / "given.safetensors", tmp_path / "run"
    save_file(given, path)
    glia("train", "classify", pictures(48, 40), "-m", "resnet18", "--from", path, "--freeze", "-o", run)
    for name, value in load_file(run / "model.safetensors").items():
        assert name.startswith("fc.") or torch.equal(value, given[name].float()), name
