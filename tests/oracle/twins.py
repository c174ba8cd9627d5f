"""glia's image networks in PyTorch, under the same parameter names: torchvision's and timm's where they have one."""

from collections import OrderedDict

import torch
import torchvision
from segment_twins import DeepLab, UNet
from torch import nn
from torchvision.models.resnet import BasicBlock

TIMM_NAMES = {"xception": "legacy_xception", "mobilenet": "mobilenetv1_100"}
TORCHVISION_NAMES = {"mobilenetv2": "mobilenet_v2"}


class LeNet5(nn.Module):
    """For grey images of 32x32."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 6, 5)
        self.conv2 = nn.Conv2d(6, 16, 5)
        self.fc1 = nn.Linear(400, 120)
        self.fc2 = nn.Linear(120, 84)
        self.fc3 = nn.Linear(84, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = nn.functional.avg_pool2d(self.conv1(x).sigmoid(), 2)
        x = nn.functional.avg_pool2d(self.conv2(x).sigmoid(), 2)
        return self.fc3(self.fc2(self.fc1(x.flatten(1)).sigmoid()).sigmoid())


def resnet20(classes: int) -> nn.Module:
    def stage(before: int, width: int) -> nn.Module:
        stride = width // before
        projection = nn.Sequential(nn.Conv2d(before, width, 1, stride, bias=False), nn.BatchNorm2d(width))
        first = BasicBlock(before, width, stride, projection if stride > 1 else None)
        return nn.Sequential(first, BasicBlock(width, width), BasicBlock(width, width))

    layers = OrderedDict(
        conv1=nn.Conv2d(3, 16, 3, padding=1, bias=False),
        bn1=nn.BatchNorm2d(16),
        relu=nn.ReLU(inplace=True),
        layer1=stage(16, 16),
        layer2=stage(16, 32),
        layer3=stage(32, 64),
        pool=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        fc=nn.Linear(64, classes),
    )
    return nn.Sequential(layers)


def build(name: str, classes: int) -> nn.Module:
    """`alexnet` and `googlenet` are in the form that glia calls variant=torchvision; `deeplab` is for 256x256."""
    if name == "mlp":
        return nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, classes))
    if name == "lenet5":
        return LeNet5(classes)
    if name == "resnet20":
        return resnet20(classes)
    if name == "unet":
        return UNet(classes)
    if name == "deeplab":
        return DeepLab(classes, 256)
    if name in TIMM_NAMES:
        import timm  # slow to import, and most callers do without it

        return timm.create_model(TIMM_NAMES[name], num_classes=classes)
    options = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
    return torchvision.models.get_model(TORCHVISION_NAMES.get(name, name), num_classes=classes, **options)
