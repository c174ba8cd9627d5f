"""Copies a folder of class folders, with each picture enlarged to a camera's 12 megapixels: enlarge.py FROM TO EACH"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

LONG, SHORT = 4000, 3000


def enlarge(source: Path, target: Path) -> None:
    picture = Image.open(source).convert("RGB")
    size = (LONG, SHORT) if picture.width >= picture.height else (SHORT, LONG)
    target.parent.mkdir(parents=True, exist_ok=True)
    picture.resize(size, Image.Resampling.BILINEAR).save(target, quality=92)


def main() -> None:
    source, target, each = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    paths = [path for folder in sorted(source.iterdir()) for path in sorted(folder.glob("*.jpg"))[:each]]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(enlarge, paths, [target / path.relative_to(source) for path in paths]))


if __name__ == "__main__":
    main()
