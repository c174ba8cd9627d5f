"""Logits and gradients of every network that torchvision or timm has, on the same weights."""

import copy

import pytest
import torch
import twins
from torch import nn

BATCH, CLASSES, MOST_BATCHES = 4, 10, 6
SIZE = (64, 70)  # unequal, and odd after one halving, to pin the rounding of strides and pools
OTHER_SIZES = {"alexnet": (95, 127), "vgg16": (32, 70), "vgg19": (32, 70)}
NETWORKS = {
    "alexnet": {"variant": "torchvision", "grid": 3},
    "vgg16": {"grid": 2},
    "vgg19": {"grid": 2},
    "googlenet": {"variant": "torchvision"},
    **{f"resnet{depth}": {} for depth in (18, 34, 50, 101, 152)},
    "xception": {},
    "mobilenet": {},
    "mobilenetv2": {},
    "densenet121": {},
}


def random_twin(network, grid):
    """With no dropout, and with no parameter or statistic left at a value that could hide a mistake."""
    with torch.device("meta"):
        model = twins.build(network, CLASSES)
        if grid:  # a smaller one than the paper's spares a hundred million weights
            first = next(layer for layer in model.classifier if isinstance(layer, nn.Linear))
            channels = first.in_features // model.avgpool.output_size[0] ** 2
            first.weight = nn.Parameter(torch.empty(first.out_features, channels * grid * grid))
            model.avgpool = nn.AdaptiveAvgPool2d(grid)
    model.to_empty(device="cpu")
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Dropout):
            layer.p = 0
        elif isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_uniform_(layer.weight)
        elif isinstance(layer, nn.BatchNorm2d):
            layer.reset_running_stats()
            layer.running_mean.uniform_(-0.2, 0.2)
            layer.running_var.uniform_(0.8, 1.2)
            ends_branch = name.startswith("layer") and name.endswith("bn3")  # fifty at full scale would be chaotic
            nn.init.uniform_(layer.weight, *((0.1, 0.3) if ends_branch else (0.8, 1.2)))
        if getattr(layer, "bias", None) is not None:
            nn.init.uniform_(layer.bias, -0.2, 0.2)
    return model


def pytorch_results(model, images, labels, dtype):
    model, images = copy.deepcopy(model).to(dtype), images.to(dtype)
    with torch.no_grad():
        logits = model.eval()(images)
    training_logits = model.train()(images)
    nn.functional.cross_entropy(training_logits, labels).backward()
    gradients = {name: weight.grad for name, weight in model.named_parameters()}
    return {"logits": logits, "training_logits": training_logits.detach(), **gradients}


def errors(actual, exact):
    """Relative, in the Euclidean norm, with all the gradients as one vector."""

    def error(names):
        norms = [[torch.dist(actual[name].double(), exact[name]), exact[name].norm()] for name in names]
        difference, size = torch.tensor(norms).norm(dim=0)
        return (difference / size).item()

    logits = ["logits", "training_logits"]
    return {name: error([name]) for name in logits} | {"gradients": error(exact.keys() - logits)}


@pytest.mark.parametrize("network", NETWORKS)
def test_logits_and_gradients_agree_with_pytorch_in_float64(probe, network):
    settings = NETWORKS[network]
    model = random_twin(network, settings.get("grid"))
    size = OTHER_SIZES.get(network, SIZE)
    # Where rounding tips one ReLU over its kink, the gradient jumps by about 1e-3. That befalls either side by chance,
    # while a wrong gradient is wrong on every batch.
    for _ in range(MOST_BATCHES):
        images, labels = torch.randn(BATCH, 3, *size), torch.randint(CLASSES, (BATCH,))
        exact = pytorch_results(model, images, labels, torch.float64)
        results = probe("gradients", network, model, CLASSES, [(images, labels)], dropout=0, **settings)
        assert results.keys() == exact.keys()
        own, peers = errors(results, exact), errors(pytorch_results(model, images, labels, torch.float32), exact)
        print(network, *(f"{name} {own[name]:.1e} (PyTorch {peers[name]:.1e})" for name in own))
        too_far = {name for name, error in own.items() if not error <= max(1e-4, 3 * peers[name])}
        if too_far != {"gradients"}:
            break
    assert not too_far
