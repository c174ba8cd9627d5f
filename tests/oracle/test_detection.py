"""Detection against pycocotools and ONNX Runtime."""

import json

import numpy as np
import onnxruntime
import pytest
from command import BUILD, glia, run
from PIL import Image, ImageDraw
from pycocotools import mask as masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

WIDTH, HEIGHT = 96, 64
SMALL = ["--set", "backbone=convnet", "--set", "width=0.125", "--lr", 0.005, "--threads", 1]
OPTIONS = {
    "ssd": ["--epochs", 3, "--set", "detections=300"],
    "yolo": ["--epochs", 30, "--size", "96x64", "--set", "grid=4"],
    "faster-rcnn": ["--epochs", 3, "--set", "features=24", "--set", "pooling=max", "--set", "detections=20"],
    "rcnn": ["--epochs", 2, "--set", "features=8", "--set", "proposals=30", "--set", "crop=16"],
    "sppnet": ["--epochs", 3, "--set", "features=16", "--set", "proposals=30"],
    "ctpn": ["--epochs", 6, "--size", "96x64", "--set", "features=16"],
    "mask-rcnn": ["--epochs", 4, "--set", "features=24", "--set", "mask_size=8", "--set", "detections=20"],
}


def write_scenes(folder, count, seed):
    """Ragged polygons that overlap each other and the edges. Some are crowds, and some are stored as runs."""
    rng = np.random.default_rng(seed)
    (folder / "images").mkdir(parents=True)
    images, annotations = [], []
    for number in range(count):
        picture = Image.fromarray(rng.integers(0, 60, (HEIGHT, WIDTH, 3), dtype=np.uint8))
        images.append({"id": 3 * number + 1, "file_name": f"n{number:03}.png", "width": WIDTH, "height": HEIGHT})
        for _ in range(rng.integers(0, 5)):
            angles, category = np.arange(9) * 2 * np.pi / 9, int(rng.choice([2, 5]))
            radii = rng.uniform(8, 16) * rng.uniform(0.7, 1, (9, 1))
            corners = rng.uniform((9, 9), (WIDTH - 9, HEIGHT - 9)) + radii * np.c_[np.cos(angles), np.sin(angles)]
            polygon = corners.round(2).ravel().tolist()
            ImageDraw.Draw(picture).polygon(polygon, fill="red" if category == 2 else "cyan")
            runs = masks.frPyObjects([polygon], HEIGHT, WIDTH)[0]
            shape = [polygon] if rng.random() < 0.7 else runs | {"counts": runs["counts"].decode()}
            annotations.append(
                {"id": len(annotations) + 1, "image_id": images[-1]["id"], "category_id": category}
                | {"bbox": masks.toBbox(runs).tolist(), "area": int(masks.area(runs)), "segmentation": shape}
                | {"iscrowd": int(rng.random() < 0.1)}
            )
        picture.save(folder / "images" / images[-1]["file_name"])
    categories = [{"id": 2, "name": "red"}, {"id": 5, "name": "cyan"}, {"id": 9, "name": "absent"}]
    labels = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(labels))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder / "train", 80, 0)
    write_scenes(folder / "test", 30, 1)
    return folder


@pytest.fixture(scope="module", params=OPTIONS)
def model(request, data, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / request.param
    glia("train", "detect", data, "-m", request.param, "-o", path, *SMALL, *OPTIONS[request.param])
    return path


def test_scores_equal_pycocotools_on_the_written_results(model, data, tmp_path):
    (scores,) = glia("eval", model, data)
    run(BUILD / "glia", "predict", model, data / "test/images", "-o", tmp_path / "results.coco.json")
    for kind, key in [("bbox", "map"), ("segm", "mask_map")][: 1 + (model.name == "mask-rcnn")]:
        truth = COCO(data / "test/labels.json")
        judge = COCOeval(truth, truth.loadRes(str(tmp_path / "results.coco.json")), kind)
        judge.evaluate()
        judge.accumulate()
        judge.summarize()
        assert 0.01 < judge.stats[1] < 0.99
        np.testing.assert_allclose([scores[key], scores[key + "50"]], judge.stats[:2], rtol=0, atol=1e-5)


def test_the_export_gives_glias_boxes_in_onnx_runtime_and_when_imported(model, data, tmp_path):
    glia("export", model, "-o", tmp_path / "model.onnx")
    lines = glia("predict", model, data / "test/images", "--set", "threshold=0.1")[:8]
    pixels = np.stack([np.asarray(Image.open(line["input"])) for line in lines]).transpose(0, 3, 1, 2)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    metadata, feeds = session.get_modelmeta().custom_metadata_map, {"image": pixels.astype(np.float32) / 255}
    classes = json.loads(metadata["classes"])
    if "search" in metadata:  # what glia found stands in for its proposals
        feeds["proposals"] = np.float32([([box["box"] for box in line["boxes"]] + [[0] * 4] * 9)[:9] for line in lines])
    (detections,) = session.run(["detections"], feeds)
    assert sum(len(line["boxes"]) for line in lines) > 4
    for line, rows in zip(lines, detections, strict=True):
        if "search" in metadata or "slices" in metadata:  # part of the work lies outside the graph
            for box in line["boxes"][:1]:
                x1, y1, x2, y2 = box["box"]
                found = rows[rows[:, 4] > 0]
                x, y = (found[:, :2] + found[:, 2:4]).T / 2
                assert ((x1 < x) & (x < x2) & (y1 < y) & (y < y2)).any()
            continue
        rows = rows[rows[:, 4] >= 0.1, :6]
        rows[:, :4] = rows[:, :4].clip(0, [WIDTH, HEIGHT] * 2)
        expected = [[*box["box"], box["score"], classes.index(box["label"])] for box in line["boxes"]]
        np.testing.assert_allclose(rows, np.reshape(expected, (-1, 6)), rtol=0, atol=2e-3)

    (scores,), (imported,) = glia("eval", model, data), glia("eval", tmp_path / "model.onnx", data)
    for key in ["map", "map50", "threshold", "recall"] + ["mask_map"] * (model.name == "mask-rcnn"):
        assert imported[key] == pytest.approx(scores[key], abs=1e-4)
