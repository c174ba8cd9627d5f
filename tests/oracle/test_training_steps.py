"""Ten steps of SGD from the same weights and batches."""

import copy

import pytest
import torch
import twins

STEPS, BATCH, CLASSES = 10, 16, 10
SGD = {"lr": 0.003, "momentum": 0.9, "weight_decay": 5e-4}


def pytorch_losses(model, batches, dtype):
    model = copy.deepcopy(model).to(dtype)
    optimizer = torch.optim.SGD(model.parameters(), **SGD)
    losses = []
    for images, labels in batches:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images.to(dtype)), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return torch.tensor(losses, dtype=torch.float64)


@pytest.mark.parametrize(("network", "channels", "runs"), [("lenet5", 1, 1), ("resnet20", 3, 4)])
def test_losses_stray_from_float64_at_most_three_times_as_far_as_pytorchs_own(probe, network, channels, runs):
    model = twins.build(network, CLASSES)
    if network == "lenet5":  # under PyTorch's own small weights, its sigmoids hide the input from the loss
        for weight in [p for p in model.parameters() if p.dim() > 1]:
            torch.nn.init.xavier_uniform_(weight, gain=4)

    # A ReLU that rounding tips over its kink sends a run astray. That befalls either side by chance, while a wrong step
    # is wrong in every run.
    for _ in range(runs):
        batches = [(torch.randn(BATCH, channels, 32, 32), torch.randint(CLASSES, (BATCH,))) for _ in range(STEPS)]
        exact = pytorch_losses(model, batches, torch.float64)
        results = probe("steps", network, model, CLASSES, batches, **SGD)
        error = (torch.stack([results[f"loss.{i}"] for i in range(STEPS)]) - exact).abs().max()
        peers_error = (pytorch_losses(model, batches, torch.float32) - exact).abs().max()
        print(f"{network}: glia {error:.1e}, PyTorch {peers_error:.1e}")
        if error <= 3 * peers_error:
            break
    assert error <= 3 * peers_error
