"""Races glia against PyTorch (a training step), and against ONNX Runtime and OpenVINO (inference on one example).

Both sides get the same network, batch, threads and float32 precision, and random data. The peer runs in whichever of
its ways proves fastest. The two sides then take turns, and each figure is the median of its rounds' medians.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from entries import ENTRIES, Entry

KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "16000000000"}
AVX2 = {
    "GLIA_ISA": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
SPIN_SECONDS = 0.25  # idle threads of a peer spin for up to 0.2 s


class Peer:
    """A worker.py process."""

    def __init__(self, threads: int, environment: dict[str, str], device: str = "cpu") -> None:
        command = [sys.executable, str(Path(__file__).with_name("worker.py")), str(threads), device]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | environment
        )

    def ask(self, *request: object) -> Any:
        assert self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline() or sys.exit(f"error: the peer failed on {request}"))

    def time(self, way: str, seconds: float) -> float:
        ms = self.ask("time", way, seconds)
        time.sleep(SPIN_SECONDS)
        return ms


def glia(command: str, entry: Entry, *options: object) -> dict[str, Any]:
    """Returns the command's result, with the process's peak memory added."""
    words = [os.environ["GLIA"], command, f"{entry.task}/{entry.network}", "--json", "--quiet", *map(str, options)]
    words += [f"--set={setting}" for setting in entry.settings]
    words += [f"--size={entry.example[-1]}"] if len(entry.example) == 3 else []
    # A child's peak starts at its parent's size, so the parent must be smaller than Python.
    done = subprocess.run(["time", "--format=%M", *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(words)}\n{done.stderr}")
    return json.loads(done.stdout) | {"peak_megabytes": int(done.stderr.split()[-1]) * 1024 / 1e6}


def ways_to_run(entry: Entry, train: bool, options: argparse.Namespace) -> list[str]:
    if not train:
        return ["openvino"] if options.avx2 else ["onnxruntime", "openvino"]  # nothing holds ONNX Runtime to AVX2
    compiled = ["compile"] + ["compile_graphs"] * (options.device == "cuda")
    return ["eager"] + ["channels_last"] * (len(entry.example) == 3) + compiled * options.compile


def peer_megabytes(entry: Entry, way: str, threads: int) -> float:
    """In a fresh process with the usual allocator and no compiler, which is where PyTorch needs least."""
    way = way.replace("compile", "channels_last")
    peer = Peer(threads, {})
    with peer.process:
        peer.ask("prepare", entry.network, True, [way])
        peer.ask("time", way, 0)
        return peer.ask("peak_megabytes")


def race(peer: Peer, entry: Entry, train: bool, options: argparse.Namespace) -> dict[str, Any]:
    ways = ways_to_run(entry, train, options)
    theirs, ours = peer.ask("prepare", entry.network, train, ways), glia("info", entry)["parameters"]
    if theirs != ours:
        sys.exit(f"error: {entry.network} has {ours:,} parameters in glia and {theirs:,} in the peer")
    tried = {way: peer.time(way, options.seconds / 2) for way in ways}
    best = min(ways, key=tried.__getitem__)

    batch = entry.batch_on(options.device) if train else 1
    bench = ["--train"] * train + ["--batch", batch, "--threads", options.threads, "--device", options.device]
    turn = f"--set=seconds={options.seconds}"
    rounds = [(glia("bench", entry, *bench, turn), peer.time(best, options.seconds)) for _ in range(options.rounds)]
    profile = {} if options.quick else glia("bench", entry, *bench, "--set=seconds=0.01", "--profile")
    ms, peer_ms = statistics.median(own["ms"] for own, _ in rounds), statistics.median(ms for _, ms in rounds)
    return {
        "network": entry.network,
        "mode": "train" if train else "infer",
        "parameters": ours,
        "batch": batch,
        "threads": options.threads,
        "kernels": rounds[0][0]["kernels"],
        "ms": round(ms, 4),
        "floor_ms": profile.get("floor_ms"),
        "peer_ms": round(peer_ms, 4),
        "ratio": round(peer_ms / ms, 3),
        "peer": best,
        "peer_version": peer.ask("version", best),
        "tried": {way: round(ms, 4) for way, ms in tried.items()},
        "megabytes": round(max(own["peak_megabytes"] for own, _ in rounds)),
        "peer_megabytes": round(peer_megabytes(entry, best, options.threads)) if train and options.memory else None,
    }


def show(result: dict[str, Any]) -> None:
    tried = ", ".join(f"{way} {ms:.4g}" for way, ms in result["tried"].items())
    print(
        "{row:24}{ms:10.3f}{peer_ms:10.3f}{ratio:7.2f}{megabytes:9}".format(**result),
        f"{result['peer_megabytes'] or '-':>8}  {tried}",
        file=sys.stderr,
    )


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/race",
        description=__doc__,
        epilog="GLIA names the program to race. GLIA_STORE=0 stores nothing.",
        add_help=False,
    )
    switch = argparse.BooleanOptionalAction
    parser.add_argument("rows", nargs="*", metavar="ROW", help="such as resnet18, train/resnet18 or 'infer/*'")
    parser.add_argument("-h", "--help", action="store_true", help="show this help")
    parser.add_argument("--quick", action="store_true", help="one round, no torch.compile or memory; stores nothing")
    parser.add_argument("--avx2", action="store_true", help="hold both sides to AVX2")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="cuda: only training")
    parser.add_argument("--compile", action=switch, default=True, help="try torch.compile: up to minutes a network")
    parser.add_argument("--memory", action=switch, default=True, help="measure PyTorch's peak memory")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="turns that each side takes (default 3)")
    parser.add_argument("--seconds", type=float, default=1, metavar="X", help="the least length of a turn (default 1)")
    options = parser.parse_intermixed_args()
    if options.help:
        parser.exit(message=parser.format_help())  # standard output is for the results to store
    if options.quick:
        options.rounds, options.compile, options.memory = 1, False, False
    if options.device != "cpu":
        options.memory = False
    return options


def choose(patterns: list[str], device: str) -> dict[str, Entry]:
    rows = {f"train/{name}": entry for name, entry in ENTRIES.items() if device != "cpu" or not entry.words}
    rows |= {f"infer/{name}": entry for name, entry in ENTRIES.items() if entry.inference and device == "cpu"}
    chosen: dict[str, Entry] = {}
    for pattern in patterns or ["*"]:
        found = {row: entry for row, entry in rows.items() if fnmatch(row, pattern) or fnmatch(entry.network, pattern)}
        chosen |= found or sys.exit(f"error: no row matches {pattern}; the rows are {', '.join(rows)}")
    return chosen


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    options = read_options()
    rows = choose(options.rows, options.device)
    os.environ.update(AVX2 if options.avx2 else {})
    ratios: dict[str, list[float]] = {}
    print(f"{'row':24}{'glia ms':>10}{'peer ms':>10}{'ratio':>7}{'glia MB':>9}{'peer MB':>9}  tried", file=sys.stderr)
    peer = Peer(options.threads, KEEP_MEMORY, options.device)
    with peer.process:
        for row, entry in rows.items():
            result = {"row": row + "/avx2" * options.avx2 + "/cuda" * (options.device == "cuda")} | race(
                peer, entry, row.startswith("train/"), options
            )
            ratios.setdefault(result["mode"], []).append(result["ratio"])
            show(result)
            if not options.quick:
                print(json.dumps(result), flush=True)
    for mode, values in ratios.items():
        print(
            f"{mode}: geometric mean {statistics.geometric_mean(values):.2f}, least {min(values):.2f}", file=sys.stderr
        )


if __name__ == "__main__":
    main()
