"""Fine-tunes in PyTorch with the recipe of a glia run: fine_tune.py WEIGHTS DATA RECIPE.json

It is written for speed: pictures are decoded once, the layout is channels_last and the optimiser is fused. The time
covers what glia's does (loading, training, validating each epoch, keeping the best) but leaves out Python's start-up.
"""

import copy
import json
import math
import sys
import time
from pathlib import Path
from typing import Any

import timm
import torch
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

Examples = list[tuple[torch.Tensor, int]]


def read(folder: Path) -> Examples:
    classes = sorted(path for path in folder.iterdir() if path.is_dir())
    paths = [(path, label) for label, members in enumerate(classes) for path in sorted(members.glob("*.jpg"))]
    return [(decode_image(str(path), ImageReadMode.RGB), label) for path, label in paths]


def rate_at(progress: float, recipe: dict[str, Any]) -> float:
    peak, warmup = float(recipe["lr"]), float(recipe["warmup"])
    if progress < warmup:
        return peak * progress / warmup
    done = (progress - warmup) / (1 - warmup)
    return peak * {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done}[recipe["schedule"]]


class FineTuning:
    def __init__(self, weights: str, classes: int, recipe: dict[str, Any]) -> None:
        if recipe["optimizer"] != "adamw" or recipe.get("freeze") == "1":
            sys.exit("error: the peer trains the whole network with AdamW, and this recipe does not")
        self.recipe, self.batch = recipe, int(recipe["batch"])
        model: Any = timm.create_model(f"hf-hub:{weights}", pretrained=True, num_classes=classes)
        self.model = model.to(memory_format=torch.channels_last)
        self.normalise = v2.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"], inplace=True)
        sides = [int(side) for side in str(recipe["size"]).split("x")]
        size = (sides[-1], sides[0])
        self.resize = v2.Resize(size)
        self.augment = v2.Compose(
            [
                v2.RandomResizedCrop(size, (float(recipe["crop"]), 1)) if float(recipe["crop"]) else self.resize,
                v2.RandomHorizontalFlip(0.5 * float(recipe["mirror"])),
            ]
        )

    def logits(self, examples: Examples, view: v2.Transform) -> tuple[torch.Tensor, torch.Tensor]:
        pictures = self.normalise(torch.stack([view(picture) for picture, _ in examples]) / 255)
        labels = torch.tensor([label for _, label in examples])
        return self.model(pictures.contiguous(memory_format=torch.channels_last)), labels

    @torch.inference_mode()
    def score(self, examples: Examples) -> tuple[float, float]:
        """Accuracy and the negated loss, so that more is better."""
        self.model.eval()
        parts = [self.logits(examples[at : at + self.batch], self.resize) for at in range(0, len(examples), self.batch)]
        logits, labels = (torch.cat(column) for column in zip(*parts, strict=True))
        return int((logits.argmax(1) == labels).sum()) / len(labels), -float(
            torch.nn.CrossEntropyLoss()(logits, labels)
        )

    def train(self, examples: Examples, held_out: Examples) -> None:
        recipe, parameters = self.recipe, list(self.model.parameters())
        groups = [
            {"params": [p for p in parameters if p.dim() > 1], "weight_decay": float(recipe["weight_decay"])},
            {"params": [p for p in parameters if p.dim() <= 1], "weight_decay": 0},
        ]
        optimiser = torch.optim.AdamW(groups, betas=(float(recipe["momentum"]), 0.999), fused=True)
        loss = torch.nn.CrossEntropyLoss(label_smoothing=float(recipe["smoothing"]))
        best, kept = (-math.inf, 0.0), None
        for epoch in range(recipe["epochs"]):
            self.model.train()
            batches = torch.randperm(len(examples)).split(self.batch)
            for step, chosen in enumerate(batches):
                for group in optimiser.param_groups:
                    group["lr"] = rate_at((epoch + (step + 0.5) / len(batches)) / recipe["epochs"], recipe)
                optimiser.zero_grad()
                loss(*self.logits([examples[i] for i in chosen.tolist()], self.augment)).backward()
                optimiser.step()
            if (score := self.score(held_out)) > best:
                best, kept = score, copy.deepcopy(self.model.state_dict())
        self.model.load_state_dict(kept)


def main() -> None:
    weights, data, recipe = sys.argv[1], Path(sys.argv[2]), json.loads(Path(sys.argv[3]).read_text())
    torch.manual_seed(1)
    start = time.perf_counter()
    examples = read(data / "train")
    count = recipe["validation_examples"]
    held_out = {i * len(examples) // count for i in range(count)}  # evenly spaced, so each class has its share
    tuning = FineTuning(weights, examples[-1][1] + 1, recipe)
    tuning.train([e for i, e in enumerate(examples) if i not in held_out], [examples[i] for i in sorted(held_out)])
    seconds = round(time.perf_counter() - start, 3)
    accuracy, _ = tuning.score(read(data / "test"))
    print(json.dumps({"peer_accuracy": accuracy, "peer_seconds": seconds, "peer_version": torch.__version__}))


if __name__ == "__main__":
    main()
