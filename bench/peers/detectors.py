"""Times glia's detectors and torchvision's in turn, and prints a line of JSON for each network and mode."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torchvision.models import resnet18
from torchvision.models.detection import FasterRCNN, faster_rcnn
from torchvision.models.detection.anchor_utils import AnchorGenerator, DefaultBoxGenerator
from torchvision.models.detection.ssd import SSD

SIZE, CLASSES, OBJECTS, BATCH, ROUNDS, SECONDS = 320, 3, 8, 4, 3, 0.4
ANCHORS = (20, 28, 40, 56, 80, 112)  # two for each of the strides 8, 16 and 32
FEATURES = 64


def conv_norm(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs))


class Maps(nn.Module):
    """resnet18's last three maps, each through a 3x3 layer or, if merged, added into one."""

    def __init__(self, merged: bool) -> None:
        super().__init__()
        net = resnet18()
        first = nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool, net.layer1, net.layer2)
        self.stages = nn.ModuleList([first, net.layer3, net.layer4])
        self.sides = nn.ModuleList(conv_norm(c, *((FEATURES, 1) if merged else (128, 3))) for c in (128, 256, 512))
        self.merge = conv_norm(FEATURES, FEATURES, 3) if merged else None
        self.out_channels = FEATURES if merged else [128] * 3
        self.layout = torch.contiguous_format

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        x, maps = x.contiguous(memory_format=self.layout), []
        for stage, side in zip(self.stages, self.sides, strict=True):
            x = stage(x)
            maps.append(side(x))
        if self.merge is None:
            return {str(level): each.relu_() for level, each in enumerate(maps)}
        x = maps.pop()
        for finer in reversed(maps):
            x = finer + nn.functional.interpolate(x, size=finer.shape[2:])
        return {"0": self.merge(x).relu_()}


def build(network: str, maps: Maps) -> nn.Module:
    model: nn.Module
    if network == "ssd":
        scales = [side / SIZE for side in (*ANCHORS[::2], 2 * ANCHORS[-2])]
        anchors = DefaultBoxGenerator([[]] * 3, scales=scales)
        model = SSD(maps, anchors, (SIZE, SIZE), CLASSES + 1, nms_thresh=0.5, detections_per_img=100)
    else:
        model = FasterRCNN(
            maps,
            min_size=SIZE,
            max_size=SIZE,
            rpn_anchor_generator=AnchorGenerator((ANCHORS,), ((1.0,),)),
            rpn_post_nms_top_n_train=300,
            rpn_post_nms_top_n_test=300,
            rpn_nms_thresh=0.5,
            box_head=faster_rcnn.TwoMLPHead(FEATURES * 7 * 7, 4 * FEATURES),
            box_predictor=faster_rcnn.FastRCNNPredictor(4 * FEATURES, CLASSES + 1),
            box_batch_size_per_image=128,
        )
    return model


def make_step(network: str, train: bool, layout: torch.memory_format) -> Callable[[], None]:
    maps = Maps(merged=network != "ssd")
    maps.layout = layout
    model = build(network, maps).to(memory_format=layout).train(train)  # type: ignore[call-overload]
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-5, momentum=0.9, fused=True)
    images = list(torch.rand(BATCH if train else 1, 3, SIZE, SIZE))
    corners = torch.rand(OBJECTS, 2) * SIZE * 0.7
    truth = {"boxes": torch.cat([corners, corners + SIZE * 0.2], 1), "labels": torch.arange(OBJECTS) % CLASSES + 1}

    def learn() -> None:
        optimizer.zero_grad()
        torch.stack(list(model(images, [truth] * BATCH).values())).sum().backward()
        optimizer.step()

    def predict() -> None:
        with torch.inference_mode():
            model(images)

    step = learn if train else predict
    step()
    return step


def time_peer(step: Callable[[], None]) -> float:
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def time_glia(glia: str, network: str, train: bool) -> float:
    anchors = ",".join(f"{side},{side}" for side in ANCHORS)
    command = [glia, "bench", network, "--json", "--quiet", "--size", str(SIZE)]
    command += ["--threads", str(torch.get_num_threads()), *(["--train", "--batch", str(BATCH)] if train else [])]
    for setting in (f"classes={CLASSES}", f"anchors={anchors}", f"seconds={SECONDS}"):
        command += ["--set", setting]
    return float(json.loads(subprocess.check_output(command))["ms"])


def race(glia: str, network: str, train: bool) -> dict[str, object]:
    steps = [make_step(network, train, layout) for layout in (torch.contiguous_format, torch.channels_last)]
    rounds = [[time_glia(glia, network, train), *map(time_peer, steps)] for _ in range(ROUNDS)]
    ms, *peers = map(statistics.median, zip(*rounds, strict=True))
    mode = "train" if train else "predict"
    figures = {"ms": round(ms, 2), "peer_ms": round(min(peers), 2), "ratio": round(min(peers) / ms, 2)}
    return {"row": f"{network}/{mode}", "network": network, "mode": mode, "batch": BATCH if train else 1, **figures}


if __name__ == "__main__":
    torch.manual_seed(0)
    for name in ("ssd", "faster-rcnn"):
        for training in (True, False):
            print(json.dumps(race(sys.argv[1], name, training)))
