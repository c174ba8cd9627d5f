"""OpenCV's fast selective search on a folder with YOLO labels: selective_search.py FOLDER SIDE COUNT...

Prints a JSON line for each count of proposals, with the share of objects that one of them overlaps by half."""

import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image


def overlaps(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Both have a corner and a size in each row."""
    a, b = truth[:, None], found[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    both = sides.clip(0).prod(-1)
    return both / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - both)


def main() -> None:
    folder, side = Path(sys.argv[1]), int(sys.argv[2])
    paths = sorted((folder / "images").iterdir())
    cv2.setNumThreads(1)
    seconds, hits = 0.0, []
    for path in paths:
        picture = Image.open(path).convert("RGB").resize((side, side), Image.Resampling.BILINEAR)
        pixels = np.asarray(picture)[..., ::-1].copy()
        start = time.process_time()
        search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
        search.setBaseImage(pixels)
        search.switchToSelectiveSearchFast()
        found = np.asarray(search.process(), float)
        seconds += time.process_time() - start
        rows = (folder / "labels" / f"{path.stem}.txt").read_text().split()
        truth = side * np.array(rows, float).reshape(-1, 5)[:, 1:]
        truth[:, :2] -= truth[:, 2:] / 2
        hits += list(overlaps(truth, found) >= 0.5)
    for count in map(int, sys.argv[3:]):
        recall = float(np.mean([row[:count].any() for row in hits]))
        result = {"row": f"search/{count}", "proposals": count, "peer_recall": recall}
        print(json.dumps(result | {"peer_ms": 1000 * seconds / len(paths), "peer_version": cv2.__version__}))


if __name__ == "__main__":
    main()
