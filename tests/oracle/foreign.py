"""Networks from PyTorch, to be imported through ONNX."""

from pathlib import Path

import numpy as np
import onnxruntime
import torch
import torchvision
from command import BUILD, run
from safetensors.numpy import load_file, save_file

VISION = ["resnet50", "mobilenet_v3_small", "efficientnet_b0", "squeezenet1_1", "shufflenet_v2_x1_0"]
VISION += ["deeplabv3_resnet50"]


class Recurrent(torch.nn.Module):
    def __init__(self, cell: type[torch.nn.LSTM] | type[torch.nn.GRU], features: int, hidden: int) -> None:
        super().__init__()
        self.cells = cell(features, hidden, 2, batch_first=True, bidirectional=True)
        self.head = torch.nn.Linear(2 * hidden, 5)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(self.head(self.cells(x)[0][:, -1]))


class FirstOutput(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(self.network(x)["out"])


def pictures(count: int, side: int) -> torch.Tensor:
    """Noise over broad patches, so that pictures still differ in a network's last layers."""
    patches = torch.nn.functional.interpolate(torch.rand(count, 3, 6, 6), size=side, mode="bilinear")
    return (patches + torch.rand(count, 3, side, side)) / 2


def vision(name: str, side: int) -> torch.nn.Module:
    """With random weights, and statistics under which each layer's values keep their size on `pictures`."""
    model: torch.nn.Module
    if name.startswith("deeplab"):
        model = FirstOutput(torchvision.models.get_model(name, weights_backbone=None))
    else:
        model = torchvision.models.get_model(name)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            layer.weight.data.uniform_(0.2, 0.6)
            layer.bias.data.uniform_(0, 0.5)  # at 0, a deep network magnifies rounding until no two programs agree
    with torch.no_grad():
        model(pictures(4, side))
    return model.eval()


def difference(path: Path, inputs: dict[str, np.ndarray]) -> float:
    """The largest between glia's outputs and ONNX Runtime's, over the largest of those."""
    session = onnxruntime.InferenceSession(path)
    save_file(inputs, path.with_suffix(".in"))
    run(BUILD / "tests/oracle/oracle_run_onnx", path, path.with_suffix(".in"), path.with_suffix(".out"))
    ours, worst = load_file(path.with_suffix(".out")), 0.0
    for output, expected in zip(session.get_outputs(), session.run(None, inputs), strict=True):
        assert (ours[output.name].shape, ours[output.name].dtype) == (expected.shape, expected.dtype)
        gap = np.abs(ours[output.name].astype(float) - expected).max() / max(np.abs(expected).max(), 1e-30)
        worst = float(np.max([worst, gap]))
    return worst
