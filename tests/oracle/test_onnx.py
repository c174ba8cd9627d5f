"""Exported files in ONNX's checker and in ONNX Runtime."""

import itertools
import json

import numpy as np
import onnx
import onnxruntime
import pytest
from command import BUILD, centred, glia, predict, run
from foreign import difference
from safetensors.numpy import load_file

# The elementwise ops that only gradients, losses, optimisers and lowering emit.
WITHOUT_ONNX = {"divide_or_zero", "blend", "blend_square", "sign", "inverse_root", "over_root", "power"}
WITHOUT_ONNX |= {"gate", "where_equal", "leaky_gate", "sigmoid_slope", "tanh_slope"}

FIXED_SIZE = {"lenet5", "alexnet", "vgg16", "vgg19"}
NETWORKS = [(entry["name"], []) for entry in glia("models", "classify")[0] if entry["input"] == "image"]
NETWORKS += [("alexnet", ["--set", "variant=torchvision", "--set", "grid=3"]), ("vgg16", ["--set", "grid=3"])]


def open_checked(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def test_every_ops_onnx_form_gives_what_its_reference_kernel_gives(tmp_path):
    run(BUILD / "tests/oracle/oracle_op_samples", tmp_path)
    sampled = {path.stem.split("-")[0] for path in tmp_path.glob("*.safetensors")}
    exported = {path.stem.split("-")[0] for path in tmp_path.glob("*.onnx")}
    assert sampled - exported == WITHOUT_ONNX
    for path in sorted(tmp_path.glob("*.onnx")):
        tensors = load_file(path.with_suffix(".safetensors"))
        expected = tensors.pop("result")
        (result,) = open_checked(path).run(["result"], tensors)
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-5, err_msg=path.stem, strict=True)
        assert difference(path, tensors) < 1e-4, path.stem


@pytest.mark.parametrize(("network", "options"), NETWORKS, ids=lambda value: value if isinstance(value, str) else "")
def test_onnx_runtime_gives_glias_answers_at_two_batch_and_two_image_sizes(tmp_path, pictures, network, options):
    sizes, path = [(72, 64), (45, 83)], tmp_path / "model.onnx"
    training = ["-m", network, "--set", "width=0.125", "--size", "72x64", "--epochs", 6, "--batch", 2, "--val", "none"]
    glia("train", "classify", pictures(*sizes[0]), "-o", tmp_path / "run", *training, *options)
    glia("export", tmp_path / "run", "-o", path)

    session = open_checked(path)
    metadata = session.get_modelmeta().custom_metadata_map
    classes, preprocessing = json.loads(metadata["classes"]), json.loads(metadata["image"])
    assert classes == ["blue", "grün", "red"]
    assert (preprocessing["width"], preprocessing["height"]) == sizes[0]
    assert session.get_inputs()[0].shape == ["batch", 3, *([64, 72] if network in FIXED_SIZE else ["height", "width"])]
    assert session.get_outputs()[0].shape == ["batch", 3]

    for width, height in sizes[: 1 if network in FIXED_SIZE else 2]:
        pixels, expected = predict(tmp_path / "run", pictures(width, height), classes, "--size", f"{width}x{height}")
        _, imported = predict(path, pictures(width, height), classes, "--size", f"{width}x{height}")
        np.testing.assert_allclose(imported, expected, rtol=0, atol=1e-4)
        assert np.ptp(expected, axis=0).max() > 1e-3  # the pictures make a difference
        for batch in (1, len(pixels)):
            (logits,) = session.run(["logits"], {"image": pixels[:batch]})
            np.testing.assert_allclose(centred(logits), expected[:batch], rtol=0, atol=1e-4)


@pytest.mark.parametrize("network", ["linear", "mlp"])
def test_a_table_model_takes_its_encoded_columns(tmp_path, network):
    columns = np.random.default_rng(0).normal(3, 2, (40, 2))
    table, path = tmp_path / "table.csv", tmp_path / "model.onnx"
    np.savetxt(table, np.c_[columns, columns @ [2, -1]], delimiter=",", header="a,b,y", comments="")
    glia("train", "regress", table, "-o", tmp_path / "run", "-m", network)
    glia("export", tmp_path / "run", "-o", path)

    session = open_checked(path)
    encodings = json.loads(session.get_modelmeta().custom_metadata_map["table"])["columns"]
    features = (columns - [each["means"][0] for each in encodings]) / [each["scale"] for each in encodings]
    (values,) = session.run(["value"], {"features": features.astype(np.float32)})
    expected = [line["value"] for line in glia("predict", tmp_path / "run", table)]
    np.testing.assert_allclose([line["value"] for line in glia("predict", path, table)], expected, rtol=0, atol=1e-4)
    np.testing.assert_allclose(values[:, 0], expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("task", "network", "cell"),
    [("classify", "text-cnn", None), ("tag", "cnn-crf", None), ("tag", "bilstm-crf", "lstm")]
    + [("classify", "text-rnn", "rnn"), ("classify", "text-stacked-rnn", "lstm"), ("classify", "text-birnn", "gru")],
)
def test_a_text_model_takes_padded_ids(tmp_path, task, network, cell):
    sentences = ["a b c a", "c", "b a", "c c b a b"]
    data, lines, path = tmp_path / "data.txt", tmp_path / "lines.txt", tmp_path / "model.onnx"
    tagged = [" ".join(f"{word}/{word.upper()}X" for word in line.split()) for line in sentences]
    data.write_text("\n".join(tagged if task == "tag" else [f"__label__{line[0]} {line}" for line in sentences]))
    lines.write_text("\n".join(sentences))
    options = ["--set", "width=0.1", "--set", "features=word", *(["--set", f"cell={cell}"] if cell else [])]
    options += ["--set", "pool=last"] * (network == "text-stacked-rnn")
    glia("train", task, data, "-o", tmp_path / "run", "-m", network, "--val", "none", "--epochs", 20, *options)
    glia("export", tmp_path / "run", "-o", path)

    session = open_checked(path)
    metadata = session.get_modelmeta().custom_metadata_map
    words, classes = json.loads(metadata["text"])["vocabulary"], json.loads(metadata["classes"])
    ids = [([words.index(word) for word in line.split()] + [-1] * 6)[:6] for line in sentences]
    outputs = session.run(None, {"tokens": np.array(ids, np.int32)[:, :, None]})
    answers = glia("predict", tmp_path / "run", lines, "--top", 3)
    for i, (answer, imported) in enumerate(zip(answers, glia("predict", path, lines, "--top", 3), strict=True)):
        assert (imported.get("labels"), imported.get("tags")) == (answer.get("labels"), answer.get("tags"))
        if task == "classify":
            scores = [answer["scores"][answer["labels"].index(name)] for name in classes]
            np.testing.assert_allclose(centred(outputs[0])[i], centred(np.log([scores]))[0], rtol=0, atol=1e-4)
            continue
        emissions, transitions = outputs
        paths = np.array(list(itertools.product(range(3), repeat=len(answer["tags"]))))
        ended = np.pad(paths, ((0, 0), (1, 1)), constant_values=3)
        totals = emissions[i, np.arange(paths.shape[1]), paths].sum(1) + transitions[ended[:, :-1], ended[:, 1:]].sum(1)
        assert [classes[tag] for tag in paths[totals.argmax()]] == answer["tags"]
