"""Running the built programs."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

BUILD = Path(os.environ.get("GLIA_BUILD", Path(__file__).parents[2] / "build")).resolve()


def run(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def glia(*words):
    """The command's lines of JSON."""
    return [json.loads(line) for line in run(BUILD / "glia", *words, "--json", "--quiet").splitlines()]


def predict(model, folder, classes, *options):
    """The pictures as [batch, channels, height, width] from 0 to 1, and glia's logits for them, centred."""
    lines = glia("predict", model, folder, "--top", len(classes), *options)
    pixels = np.stack([np.asarray(Image.open(line["input"])) for line in lines]).transpose(0, 3, 1, 2)
    scores = [[line["scores"][line["labels"].index(name)] for name in classes] for line in lines]
    return pixels.astype(np.float32) / 255, centred(np.log(scores))


def centred(logits):
    """Probabilities fix logits only up to a constant for each example."""
    return logits - logits.mean(1, keepdims=True)
