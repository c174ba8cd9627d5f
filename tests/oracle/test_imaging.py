"""Networks that make pictures against PyTorch and ONNX Runtime, and their scores against SciPy."""

import numpy as np
import pytest
import torch
from command import glia
from imaging_twins import Gan, Pix2Pix, stepper
from safetensors.torch import load_file, save_file
from scipy import linalg, ndimage
from test_match import planar
from test_onnx import open_checked

BRIEF = ["--epochs", 2, "--val", "none", "--threads", 1]


def files(folder):
    return sorted(folder.rglob("*.png"))


def test_a_step_of_pix2pix_moves_both_networks_as_pytorch_does(tmp_path, pictures):
    data, twin = pictures(32, 16) / "red", Pix2Pix(3, 16)
    save_file(twin.state_dict(), tmp_path / "start.safetensors")
    start = load_file(tmp_path / "start.safetensors")
    plain = ["optimizer=sgd", "weight_decay=0", "schedule=none", "warmup=0", "shift=0"]
    options = ["--from", tmp_path / "start.safetensors", "--epochs", 1, "--batch", 6, "--lr", 0.01, "--val", "none"]
    glia("train", "transform", data, "-m", "pix2pix", "-o", tmp_path / "run", *options, *(f"--set={s}" for s in plain))
    pairs = torch.from_numpy(planar(files(data))) * 2 - 1
    stepper(twin, 0.01)(pairs[..., :16], pairs[..., 16:])
    for name, weight in load_file(tmp_path / "run/model.safetensors").items():
        expected = twin.state_dict()[name] - start[name]
        np.testing.assert_allclose(weight - start[name], expected, atol=2e-3 * expected.abs().max(), err_msg=name)


@pytest.mark.parametrize("network", ["vae", "gan", "cgan"])
def test_an_exported_generator_takes_noise_and_gives_the_same_samples(tmp_path, pictures, network):
    run, path = tmp_path / "run", tmp_path / "model.onnx"
    glia("train", "generate", pictures(16, 16), "-m", network, "-o", run, *BRIEF)
    glia("export", run, "-o", path)
    session, random = open_checked(path), np.random.default_rng(0)
    feeds = {port.name: random.normal(size=(2, port.shape[1])).astype(np.float32) for port in session.get_inputs()}
    assert set(feeds) == ({"noise", "label"} if network == "cgan" else {"noise"})
    (made,) = session.run(None, feeds)
    assert made.shape == (2, 3, 16, 16)
    if network == "gan":
        twin = Gan(3, 16).eval()
        twin.load_state_dict(load_file(run / "model.safetensors"))
        np.testing.assert_allclose(made, twin(torch.from_numpy(feeds["noise"])).detach() / 2 + 0.5, atol=1e-4)
    for model in (run, path):
        glia("sample", model, "-n", 4, "-o", f"{model}.png")
    np.testing.assert_allclose(planar([f"{run}.png"]), planar([f"{path}.png"]), atol=1.5 / 255)


@pytest.mark.parametrize("network", ["autoencoder", "pix2pix", "cyclegan"])
def test_an_exported_transformer_gives_the_same_pictures_at_any_size(tmp_path, pictures, network):
    run, path, new = tmp_path / "run", tmp_path / "model.onnx", pictures(27, 22) / "red"
    glia("train", "transform", pictures(16, 16), "--set", "folders=red,blue", "-m", network, "-o", run, *BRIEF)
    glia("export", run, "-o", path)
    (expected,) = open_checked(path).run(["output"], {"image": planar(files(new))})
    for model in (run, path):
        lines = glia("predict", model, new, "--size", "27x22", "-o", f"{tmp_path}/from-{model.stem}/")
        np.testing.assert_allclose(planar(line["output"] for line in lines), expected, atol=0.6 / 255)


def ssim(a, b):
    def blur(x):
        return ndimage.gaussian_filter(x.astype(float), (0, 0, 1.5, 1.5), truncate=3.5)[..., 5:-5, 5:-5]

    u, v = blur(a), blur(b)
    structure = (2 * (blur(a * b) - u * v) + 0.03**2) / (blur(a * a) + blur(b * b) - u * u - v * v + 0.03**2)
    return ((2 * u * v + 0.01**2) / (u * u + v * v + 0.01**2) * structure).mean()


def frechet(a, b):
    first, second = np.cov(a.T), np.cov(b.T)
    roots = np.sqrt(linalg.eigvals(first @ second).real.clip(0))
    return ((a.mean(0) - b.mean(0)) ** 2).sum() + np.trace(first + second) - 2 * roots.sum()


def test_scores_are_those_of_the_pictures_that_predict_writes(tmp_path, pictures):
    data, run, judge = pictures(24, 20), tmp_path / "run", tmp_path / "judge"
    glia("train", "match", data, "-o", judge, "--set", "width=0.25", *BRIEF)
    glia("train", "transform", data, "--set", "folders=red,blue", "-m", "pix2pix", "-o", run, *BRIEF)
    glia("predict", run, data / "red", "-o", f"{tmp_path}/made/")
    (scores,) = glia("eval", run, data, "--features", judge)
    target = planar(files(data / "blue"))
    for folder, figures in ((tmp_path / "made", scores), (data / "red", scores["baseline"])):
        given = planar(files(folder))
        assert figures["psnr"] == pytest.approx(
            -10 * np.log10(((given - target) ** 2).mean((1, 2, 3))).mean(), abs=0.01
        )
        assert figures["ssim"] == pytest.approx(ssim(given, target), abs=1e-3)
    made, real = (
        np.array([line["vector"] for line in glia("predict", judge, f)]) for f in (tmp_path / "made", data / "blue")
    )
    assert scores["frechet_distance"] == pytest.approx(frechet(made, real), rel=1e-2, abs=1e-6)
    assert scores["baseline"]["frechet_distance"] == pytest.approx(frechet(real[::2], real[1::2]), rel=1e-2, abs=1e-6)
