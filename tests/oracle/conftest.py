"""These tests check a finished build, in the folder GLIA_BUILD, against PyTorch and ONNX Runtime."""

import numpy as np
import pytest
import torch
from command import BUILD, run
from PIL import Image
from safetensors.torch import load_file, save_file


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def probe(tmp_path):
    """Runs probe.c on a PyTorch model's weights and a list of (images, labels), and gives its results by name."""

    def call(mode, network, model, classes, batches, **settings):
        tensors = dict(model.state_dict())
        for number, (images, labels) in enumerate(batches):
            tensors |= {f"images.{number}": images, f"labels.{number}": labels.int()}
        given, results = tmp_path / "given.safetensors", tmp_path / "results.safetensors"
        save_file(tensors, given, {"classes": str(classes)})
        pairs = [f"{key}={value}" for key, value in settings.items()]
        run(BUILD / "tests/oracle/oracle_probe", mode, network, given, results, *pairs)
        loaded = load_file(results)
        given.unlink()  # they can be large, and pytest keeps its folders
        results.unlink()
        return loaded

    return call


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """Writes a folder per class of noisy colour pictures of a given size, and gives the folder."""

    def write(width, height):
        folder, random = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
        for channel, name in enumerate(["red", "grün", "blue"]):
            (folder / name).mkdir()
            for number in range(6):
                pixels = random.integers(0, 80 + 20 * number, (height, width, 3), dtype=np.uint8)
                pixels[: height // 2, :, channel] += 100
                Image.fromarray(pixels).save(folder / name / f"{number}.png")
        return folder

    return write
