"""glia's gan and pix2pix in PyTorch, under the same names. Pictures run from -1 to 1."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Losses = tuple[Tensor, Callable[[], Tensor]]  # the generator's, and a function for the discriminator's


def verdict(logits: Tensor, real: bool) -> Tensor:
    return functional.softplus(-logits if real else logits).mean()


def leak(x: Tensor) -> Tensor:
    return functional.leaky_relu(x, 0.2)


class Gan(nn.Module):
    def __init__(self, channels: int, side: int, latent: int = 64) -> None:
        super().__init__()
        self.levels, self.latent = int(math.log2(side / 4)), latent
        widths = [channels] + [32 << min(level, 3) for level in range(self.levels)]
        self.start = (side >> self.levels, side >> self.levels, widths[-1])
        self.generator = nn.ModuleDict({"project": nn.Linear(latent, math.prod(self.start), bias=False)})
        self.discriminator = nn.ModuleDict({"score": nn.Linear(math.prod(self.start), 1)})
        for i in range(self.levels):
            self.generator[f"norm{i}"] = nn.BatchNorm2d(widths[i + 1])
            self.generator[f"conv{i}"] = nn.ConvTranspose2d(widths[i + 1], widths[i], 4, 2, 1, bias=not i)
            self.discriminator[f"conv{i}"] = nn.Conv2d(widths[i], widths[i + 1], 4, 2, 1, bias=not i)
            self.discriminator[f"norm{i}"] = (
                nn.BatchNorm2d(widths[i + 1], track_running_stats=False) if i else nn.Identity()
            )

    def forward(self, noise: Tensor) -> Tensor:
        x = self.generator["project"](noise).view(-1, *self.start).permute(0, 3, 1, 2)
        for i in reversed(range(self.levels)):
            x = self.generator[f"conv{i}"](self.generator[f"norm{i}"](x).relu_())
        return x.tanh()

    def judge(self, x: Tensor, real: bool) -> Tensor:
        for i in range(self.levels):
            x = leak(self.discriminator[f"norm{i}"](self.discriminator[f"conv{i}"](x)))
        return verdict(self.discriminator["score"](x.permute(0, 2, 3, 1).flatten(1)), real)

    def losses(self, noise: Tensor, real: Tensor) -> Losses:
        fake = self(noise)
        return self.judge(fake, True), lambda: self.judge(real, True) + self.judge(fake.detach(), False)


class Pix2Pix(nn.Module):
    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.last, self.strided = min(int(math.log2(side)), 8) - 1, max(1, min(3, int(math.log2(side / 12))))
        widths = [channels] + [16 << min(level, 3) for level in range(self.last + 1)]
        self.generator, self.discriminator = nn.ModuleDict(), nn.ModuleDict()
        for i in range(self.last + 1):
            self.generator[f"down{i}"] = nn.Conv2d(widths[i], widths[i + 1], 4, 2, 1, bias=i in (0, self.last))
            joined = widths[i + 1] * (1 if i == self.last else 2)
            self.generator[f"up{i}"] = nn.ConvTranspose2d(joined, widths[i], 4, 2, 1, bias=not i)
        for i in range(self.strided + 1):
            stride = 2 if i < self.strided else 1
            self.discriminator[f"conv{i}"] = nn.Conv2d(8 << i if i else 2 * channels, 16 << i, 4, stride, 1, bias=not i)
        self.discriminator["score"] = nn.Conv2d(16 << self.strided, 1, 4, 1, 1)

    @staticmethod
    def norm(x: Tensor) -> Tensor:
        """Instance norm. PyTorch's own is slower, as it leaves channels_last."""
        return functional.group_norm(x, x.shape[1])

    def forward(self, x: Tensor) -> Tensor:
        maps = []
        for i in range(self.last + 1):
            x = self.generator[f"down{i}"](leak(x) if i else x)
            maps.append(x := self.norm(x) if 0 < i < self.last else x)
        for i in reversed(range(self.last)):
            x = self.norm(self.generator[f"up{i + 1}"](x.relu()))
            x = torch.cat([maps[i], functional.dropout(x, 0.5, self.training and i >= 4)], 1)
        return self.generator["up0"](x.relu()).tanh()

    def judge(self, given: Tensor, made: Tensor, real: bool) -> Tensor:
        x = leak(self.discriminator["conv0"](torch.cat([given, made], 1)))
        for i in range(1, self.strided + 1):
            x = leak(self.norm(self.discriminator[f"conv{i}"](x)))
        return verdict(self.discriminator["score"](x), real)

    def losses(self, given: Tensor, target: Tensor) -> Losses:
        fake = self(given)
        loss = 100 * functional.l1_loss(fake, target) + 0.1 * self.judge(given, fake, True)
        return loss, lambda: self.judge(given, target, True) + self.judge(given, fake.detach(), False)


def stepper(model: Gan | Pix2Pix, rate: float) -> Callable[[Tensor, Tensor], float]:
    """The generator's turn, with no gradients for the discriminator, and then the discriminator's."""
    own, rival = (
        torch.optim.SGD(part.parameters(), rate, 0.9, fused=True) for part in (model.generator, model.discriminator)
    )

    def step(given: Tensor, target: Tensor) -> float:
        model.zero_grad()
        model.discriminator.requires_grad_(False)
        loss, rivals_loss = model.losses(given, target)
        loss.backward()
        own.step()
        model.discriminator.requires_grad_(True)
        rivals_loss().backward()
        rival.step()
        return loss.item()

    return step
