"""glia's readers and WaveNet in PyTorch, with the same names for their weights. They take no padding."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class Convolution(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv, self.norm = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs)


class Reader(nn.Module):
    """[batch, time, features] to [batch, time / 4, classes]."""

    def __init__(self, features: int, classes: int, convolutions: int, hidden: int, dropout: float = 0) -> None:
        super().__init__()
        channels = [1, 16, 48, 64, 64][: convolutions + 1]
        self.convs = nn.ModuleList(map(Convolution, channels, channels[1:]))
        inputs = channels[-1] * (features // 8) if convolutions else 4 * features
        self.rnn = nn.LSTM(inputs, hidden, 2, batch_first=True, dropout=dropout, bidirectional=True)
        self.dropout, self.head = nn.Dropout(dropout), nn.Linear(2 * hidden, classes)

    def forward(self, frames: Tensor) -> Tensor:
        x = frames[..., None].permute(0, 3, 1, 2)
        for i, layer in enumerate(self.convs):
            x = layer.norm(layer.conv(x))  # type: ignore[operator]
            x = functional.max_pool2d(x, 2 if i < 2 else (1, 2)) if i in (0, 1, len(self.convs) - 1) else x
            x = x.relu_()
        x = x.permute(0, 2, 3, 1).reshape(len(frames), frames.shape[1] // 4, -1)
        return self.head(self.dropout(self.rnn(self.dropout(x) if self.convs else x)[0]))


class Causal(nn.Module):
    def __init__(self, channels: int, classes: int, dilation: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(channels, channels, 2, 1) / channels**0.5)
        self.label, self.dilation = nn.Embedding(classes, channels), dilation

    def forward(self, padded: Tensor, label: Tensor) -> Tensor:
        return functional.conv2d(padded, self.weight, dilation=self.dilation) + self.label(label)[..., None, None]


class Gated(nn.Module):
    def __init__(self, channels: int, classes: int, dilation: int, last: bool) -> None:
        super().__init__()
        self.filter, self.gate = Causal(channels, classes, dilation), Causal(channels, classes, dilation)
        self.residual = None if last else nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        padded = functional.pad(x, (0, 0, self.gate.dilation, 0))
        output = self.filter(padded, label).tanh() * self.gate(padded, label).sigmoid()
        return x + self.residual(output) if self.residual else x, output


class WaveNet(nn.Module):
    """[batch, time] and [batch] to [batch, time, 256]."""

    def __init__(self, classes: int, depth: int, channels: int = 32) -> None:
        super().__init__()
        self.codes, self.input = nn.Embedding(256, channels), nn.Conv2d(2, channels, (16, 1), bias=False)
        self.layers = nn.ModuleList(Gated(channels, classes, 2**i, i == depth - 1) for i in range(depth))
        self.skip, self.hidden = nn.Conv2d(depth * channels, 2 * channels, 1), nn.Conv2d(2 * channels, 2 * channels, 1)
        self.out = nn.Conv2d(2 * channels, 256, 1)

    def forward(self, codes: Tensor, label: Tensor) -> Tensor:
        level = functional.pad(codes - 128, (15, 0))[:, None, :, None] * (math.log(256) / 128)
        x = self.codes(codes)[:, :, None].permute(0, 3, 1, 2) + self.input(torch.cat([level, level.sinh() / 16], 1))
        outputs = []
        for layer in self.layers:
            x, output = layer(x, label)
            outputs.append(output)
        return self.out(self.hidden(self.skip(torch.cat(outputs, 1)).relu_()).relu_())[..., 0].transpose(1, 2)
