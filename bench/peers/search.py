"""Races glia's gallery against Faiss, and prints a line of JSON for each size of batch: search.py GLIA FOLDER"""

import ctypes
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeAlias

import faiss
import numpy as np
from numpy.typing import NDArray

ROWS, WIDTH, CLUSTERS, K = 1_000_000, 128, 10_000, 10
Floats: TypeAlias = NDArray[np.float32]


class Item(ctypes.Structure):
    _fields_ = [
        ("name_and_label", ctypes.c_char_p * 2),
        ("picture", ctypes.c_uint64 * 4),
        ("vector", ctypes.c_void_p),
        ("code", ctypes.c_void_p),
    ]


class Options(ctypes.Structure):
    _fields_ = [("settings", ctypes.c_void_p), ("threads", ctypes.c_int), ("device_and_monitor", ctypes.c_void_p * 3)]


class Search(ctypes.Structure):
    _fields_ = [("k", ctypes.c_int), ("exact", ctypes.c_bool), ("candidates", ctypes.c_int)]


class Found(ctypes.Structure):
    _fields_ = [
        ("matches", ctypes.POINTER(ctypes.c_char_p)),
        ("count", ctypes.c_size_t),
    ]  # a match starts with its name


def generate(count: int, seed: int) -> tuple[Floats, NDArray[np.uint8]]:
    """Unit vectors scattered round shared centres, and as codes their sides of shared random planes."""
    shared, own = np.random.default_rng(0), np.random.default_rng(seed)
    centres, planes = (shared.standard_normal((rows, WIDTH), np.float32) for rows in (CLUSTERS, WIDTH))
    vectors = own.standard_normal((count, WIDTH), np.float32) * np.float32(0.7)
    vectors += centres[own.integers(CLUSTERS, size=count)]
    faiss.normalize_L2(vectors)
    return vectors, np.packbits(vectors @ planes > 0, axis=1)


def make_gallery(glia: str, folder: Path, vectors: Floats, codes: NDArray[np.uint8]) -> Path:
    """The gallery of a barely trained hash network, with the generated rows in place of its pictures."""
    for number in range(8):
        picture = folder / "pictures" / str(number % 2) / f"{number}.pgm"
        picture.parent.mkdir(parents=True, exist_ok=True)
        picture.write_bytes(b"P5 32 32 255\n" + np.random.default_rng(number).bytes(32 * 32))
    for words in ("train match pictures -m hash --epochs 1 --val none -o model", "index model pictures -o gallery.db"):
        subprocess.run([glia, *words.split(), "--quiet"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with closing(sqlite3.connect(folder / "gallery.db")) as database, database:
        database.execute("DELETE FROM images")
        database.executemany("INSERT INTO images (id, path) VALUES (?, ?)", ((i, f"{i:07}") for i in range(ROWS)))
        database.executemany("INSERT INTO vectors (id, vector) VALUES (?, ?)", enumerate(vectors))
        database.executemany("INSERT INTO codes VALUES (?, ?)", enumerate(codes))
    return folder / "gallery.db"


def median_ms(ways: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """The ways take turns, each after a pause in which the other's threads stop spinning."""
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(3):
        for name, way in ways.items():
            time.sleep(0.1)
            for _ in range(repeats):
                start = time.perf_counter()
                way()
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: round(statistics.median(taken), 3) for name, taken in times.items()}


def main(glia: str, folder: Path) -> None:
    threads = len(os.sched_getaffinity(0))
    vectors, codes = generate(ROWS, 1)
    queries, query_codes = generate(1000, 2)
    path = make_gallery(glia, folder, vectors, codes)
    faiss.omp_set_num_threads(threads)
    flat = faiss.IndexFlatIP(WIDTH)
    flat.add(vectors)

    library = ctypes.CDLL(str(Path(glia).parent / "libglia.so"))
    library.glia_gallery_open.restype = ctypes.c_void_p
    library.glia_gallery_search.restype = ctypes.POINTER(Found)
    gallery = ctypes.c_void_p(library.glia_gallery_open(bytes(path), None, Options(threads=threads), None))
    items = [Item(vector=v.ctypes.data, code=c.ctypes.data) for v, c in zip(queries, query_codes, strict=True)]
    batches = {count: (Item * count)(*items[:count]) for count in (100, 1000)}
    turn = iter(range(sys.maxsize))  # a single query is another one each time, so its candidates are not in a cache

    def search(count: int, exact: bool) -> list[int]:
        batch = batches[count] if count > 1 else ctypes.byref(items[next(turn) % len(items)])
        found = library.glia_gallery_search(gallery, batch, ctypes.c_size_t(count), Search(K, exact), None)
        return [int(found[i].matches[0]) for i in range(count)]

    nearest = search(1000, True)
    assert nearest[:100] == flat.search(queries[:100], 1)[1][:, 0].tolist()
    agreement = float(np.mean(np.equal(nearest, search(1000, False))))
    for count, repeats in ((1, 15), (100, 2), (1000, 1)):
        ways: dict[str, Callable[[], object]] = {
            "peer_ms": partial(flat.search, queries[:count], K),
            "exact_ms": partial(search, count, True),
            "hash_ms": partial(search, count, False),
        }
        facts = {"row": f"batch/{count}", "queries": count, "agreement": agreement, "peer_version": faiss.__version__}
        print(json.dumps(facts | median_ms(ways, repeats)))

    command = [glia, "search", str(path), str(folder / "pictures/0/0.pgm")]
    whole = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    ways = {"exact_ms": partial(whole, [*command, "--exact"]), "hash_ms": partial(whole, command)}
    print(json.dumps({"row": "command", "queries": 1} | median_ms(ways, 2)))


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]), Path(sys.argv[2]))
