"""glia's U-Net and DeepLab in PyTorch, under the same parameter names."""

import torch
import torchvision
from torch import nn
from torch.nn import functional


def unit(before: int, width: int, size: int = 3, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, width, size, padding=size // 2 * dilation, dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True))


def resize(x: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return x if x.shape[2:] == like.shape[2:] else functional.interpolate(x, like.shape[2:], mode="bilinear")


class UNet(nn.Module):
    """For colour images."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        widths = [16, 32, 64, 128, 256]
        self.encoder = nn.ModuleList(
            nn.Sequential(unit(before, width), unit(width, width))
            for before, width in zip([3, *widths[:-1]], widths, strict=True)
        )
        self.decoder = nn.ModuleList(
            nn.ModuleDict({"up": nn.ConvTranspose2d(2 * n, n, 2, 2), "0": unit(2 * n, n), "1": unit(n, n)})
            for n in widths[:-1]
        )
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        maps: list[torch.Tensor] = []
        for level in self.encoder:
            x = level(functional.max_pool2d(x, 2) if maps else x)
            maps.append(x)
        for level, skip in zip(reversed(self.decoder), maps[-2::-1], strict=True):
            enlarge, first, second = level.children()
            x = second(first(torch.cat([skip, resize(enlarge(x), skip)], 1)))
        return self.head(x)


class DeepLab(nn.Module):
    """On ResNet-18, for training on squares of this side."""

    def __init__(self, classes: int, side: int) -> None:
        super().__init__()
        self.backbone = torchvision.models.resnet18()
        del self.backbone.fc
        first, second = self.backbone.layer4
        first.conv1.stride = first.downsample[0].stride = (1, 1)
        for convolution in (second.conv1, second.conv2):
            convolution.dilation = convolution.padding = (2, 2)
        rate, self.reach = max(1, round(6 * side / 513)), side // 32
        self.pyramid = nn.ModuleDict({str(i): unit(512, 128, 3 if i else 1, max(1, i * rate)) for i in range(4)})
        self.pyramid.update({"pool": nn.Conv2d(512, 128, 1), "project": unit(640, 128, 1)})
        self.decoder = nn.ModuleDict({"detail": unit(64, 32, 1), "0": unit(160, 64), "1": unit(64, 64)})
        self.head = nn.Conv2d(64, classes, 1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        net = self.backbone
        detail = net.layer1(net.maxpool(net.relu(net.bn1(net.conv1(image)))))
        x = net.layer4(net.layer3(net.layer2(detail)))
        around = self.pyramid["pool"](x)
        for down, across in [(self.reach, 0), (0, self.reach)]:
            around = functional.avg_pool2d(around, (2 * down + 1, 2 * across + 1), 1, (down, across), False, False)
        x = self.pyramid["project"](torch.cat([*(self.pyramid[str(i)](x) for i in range(4)), around.relu()], 1))
        x = torch.cat([self.decoder["detail"](detail), resize(x, detail)], 1)
        return resize(self.head(self.decoder["1"](self.decoder["0"](x))), image)
