"""CTC and the readers against PyTorch and ONNX Runtime, and spectrograms against nnAudio's."""

import json
import wave

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from command import BUILD, glia, run
from foreign import difference
from nnAudio.features import MelSpectrogram
from PIL import Image
from reading_twins import Reader, WaveNet
from safetensors.torch import load_file, save_file

PROBE = BUILD / "tests/oracle/oracle_sequence_probe"
BRIEF = ["--epochs", 4, "--batch", 2, "--val", "none"]


@pytest.mark.parametrize(("time", "classes", "longest"), [(7, 2, 3), (50, 37, 20), (1500, 29, 300)])
def test_ctc_has_pytorchs_value_and_gradient(tmp_path, time, classes, longest):
    logits = 3 * torch.randn(4, time, classes)
    labels = torch.randint(1, classes, (4, longest))
    lengths, counts = torch.tensor([time, time - 1, time // 2, 1]), torch.tensor([longest, longest // 2, 0, 1])
    padded = labels.masked_fill(torch.arange(longest) >= counts[:, None], -1)
    save_file({"logits": logits, "labels": padded.float(), "lengths": lengths.float()}, tmp_path / "in")
    run(PROBE, "ctc", tmp_path / "in", tmp_path / "out")
    ours = load_file(tmp_path / "out")

    exact = logits.double().requires_grad_()
    loss = torch.nn.functional.ctc_loss(exact.log_softmax(2).transpose(0, 1), labels, lengths, counts, reduction="none")
    loss.sum().backward()
    np.testing.assert_allclose(ours["loss"], loss.detach(), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(ours["gradient"], exact.grad, rtol=0, atol=1e-5 if time < 100 else 1e-3)


def write_sound(path, rate, length, seed=0):
    """A rising tone in noise, as it reads back."""
    steps = np.arange(length)
    samples = (9000 * np.sin(steps**2 / length) + np.random.default_rng(seed).normal(0, 300, length)).astype("<i2")
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return torch.from_numpy(samples / np.float32(32768))


def log_mel(samples, rate):
    span = 512 if rate == 16000 else 256
    layer = MelSpectrogram(
        rate, span, rate // 40, 40, rate // 100, pad_mode="constant", fmax=0.45 * rate, verbose=False
    )
    return layer(samples)[0].T.log().numpy()


@pytest.mark.parametrize("rate", [8000, 16000])
def test_log_mel_spectrograms_are_nnaudios(tmp_path, rate):
    samples = write_sound(tmp_path / "a.wav", rate, 9001)
    run(PROBE, rate, tmp_path / "a.wav", tmp_path / "out")
    np.testing.assert_allclose(load_file(tmp_path / "out")["mel"], log_mel(samples, rate), rtol=0, atol=1e-3)


def train_and_export(folder, task, *options):
    """Gives a function that runs the export, and the model's classes. glia must import the file again."""
    glia("train", task, folder / "data", "-o", folder / "run", *BRIEF, *options)
    glia("export", folder / "run", "-o", folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])

    def exported(**feeds):
        feeds = {name: np.ascontiguousarray(values) for name, values in feeds.items()}
        assert difference(folder / "model.onnx", feeds) < 1e-4
        return torch.from_numpy(session.run(["logits"], feeds)[0])

    return exported, classes


def load(twin, folder):
    assert not twin.load_state_dict(load_file(folder / "run/model.safetensors")).missing_keys
    return twin.eval().requires_grad_(False)


def assert_reads_alike(folder, exported, classes, twin, frames, path):
    """ONNX Runtime gives the twin's logits even beside a longer example, and glia gives their best path."""
    batch = np.stack([np.concatenate([frames, 0 * frames]), np.concatenate([frames, frames])])
    logits = exported(frames=batch, lengths=np.int32([len(frames), 2 * len(frames)]))[0, : len(frames) // 4]
    np.testing.assert_allclose(logits, load(twin, folder)(torch.from_numpy(frames)[None])[0], rtol=0, atol=1e-4)
    scores, best = logits.log_softmax(1).max(1)
    (line,) = glia("predict", folder / "run", path, "--set", "beam=1")
    assert line["text"] == "".join(classes[label] for label in best.unique_consecutive() if label)
    assert np.log(line["score"]) == pytest.approx(scores.sum(), abs=1e-3)


@pytest.mark.parametrize(("network", "convolutions"), [("crnn", 4), ("lstm-ctc", 0), ("cnn-multitask", None)])
def test_line_readers_agree_with_onnx_runtime_and_pytorch(tmp_path, network, convolutions):
    (tmp_path / "data").mkdir()
    for number, text in enumerate(["ab", "字a", "bb", "é字"]):
        pixels = np.random.default_rng(number).integers(0, 256, (32, 48), dtype=np.uint8)
        Image.fromarray(pixels).save(path := tmp_path / f"data/{number}.png")
        path.with_suffix(".gt.txt").write_text(text)
    exported, classes = train_and_export(tmp_path, "ocr", "-m", network)
    frames = np.float32((pixels.T - pixels.mean()) / pixels.std())
    if convolutions is None:
        score = exported(frames=frames[None]).softmax(2).amax(2).prod()
        assert glia("predict", tmp_path / "run", path)[0]["score"] == pytest.approx(score, rel=1e-4)
    else:
        assert_reads_alike(tmp_path, exported, classes, Reader(32, 5, convolutions, 96), frames, path)


@pytest.fixture
def sounds(tmp_path):
    """The last one's path and samples, which make 32 frames."""
    for number in range(4):
        samples = write_sound(path := tmp_path / f"data/{'ab'[number % 2]}/{number}.wav", 8000, 2500, number)
        path.with_suffix(".txt").write_text(path.parent.name)
    return path, samples


def test_the_transcriber_agrees_with_onnx_runtime_and_pytorch(tmp_path, sounds):
    exported, classes = train_and_export(tmp_path, "transcribe")
    mel = log_mel(sounds[1], 8000)
    assert_reads_alike(tmp_path, exported, classes, Reader(40, 3, 3, 128), (mel - mel.mean(0)) / 3, sounds[0])


def test_a_classifier_of_sounds_agrees_with_onnx_runtime(tmp_path, sounds):
    exported, _ = train_and_export(tmp_path, "classify", "--set", "window=0.32")
    mel = log_mel(sounds[1], 8000)
    score = exported(frames=(mel - mel.mean())[None] / 3).softmax(1).max()
    assert glia("predict", tmp_path / "run", sounds[0])[0]["score"] == pytest.approx(score, abs=1e-4)


def test_wavenet_agrees_with_onnx_runtime_and_pytorch(tmp_path, sounds):
    exported, _ = train_and_export(tmp_path, "generate", "--set", "depth=5")
    level = sounds[1].sign() * (255 * sounds[1].abs()).log1p() / np.log(256)
    codes = (127.5 * (level + 1) + 0.5).long()
    before, label = torch.cat([torch.tensor([128]), codes[:-1]])[None], torch.tensor([1])
    logits = exported(codes=before.int().numpy(), label=label.int().numpy())
    np.testing.assert_allclose(logits, load(WaveNet(2, 5), tmp_path)(before, label), rtol=0, atol=1e-4)
    write_sound(tmp_path / "one/b/3.wav", 8000, 2500, 3)
    nll = torch.nn.functional.cross_entropy(logits[0], codes)
    assert glia("eval", tmp_path / "run", tmp_path / "one")[0]["nll"] == pytest.approx(nll, abs=1e-4)
