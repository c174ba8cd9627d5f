"""Times the steps of gan and pix2pix beside PyTorch's, and prints a line of JSON for each row."""

import json
import statistics
import sys
import time

import torch
from imaging_twins import Gan, Pix2Pix, stepper
from race import SPIN_SECONDS
from reading import ROUNDS, SECONDS, THREADS, glia
from worker import Step, median_ms

ROWS = [("gan", 32, 1, 28), ("gan", 32, 3, 64), ("pix2pix", 4, 3, 128)]  # with the batch, channels and side


def peer_step(model: Gan | Pix2Pix, shape: tuple[int, ...], layout: torch.memory_format) -> Step:
    step = stepper(model.to(memory_format=layout), 1e-3)  # type: ignore[call-overload]
    given, target = (torch.rand(shape).contiguous(memory_format=layout) * 2 - 1 for _ in range(2))
    given = torch.rand(shape[0], model.latent) if isinstance(model, Gan) else given
    return lambda: step(given, target)


def race(network: str, batch: int, channels: int, side: int) -> dict[str, object]:
    build, shape = {"gan": Gan, "pix2pix": Pix2Pix}[network], (batch, channels, side, side)
    form = [network, f"--size={side}", f"--set=channels={channels}"]
    if sum(p.numel() for p in build(channels, side).generator.parameters()) != glia("info", *form)["parameters"]:
        sys.exit(f"error: {network} has another number of parameters in the peer")
    steps = [
        peer_step(build(channels, side), shape, layout) for layout in (torch.contiguous_format, torch.channels_last)
    ]
    rounds = []
    for _ in range(ROUNDS):
        time.sleep(SPIN_SECONDS)
        ms = glia("bench", *form, "--train", f"--batch={batch}", f"--set=seconds={SECONDS}")["ms"]
        rounds.append([ms, *(median_ms(step, SECONDS) for step in steps)])
    ms, *peers = (round(statistics.median(times), 2) for times in zip(*rounds, strict=True))
    size = "×".join(map(str, shape))
    return {"row": f"{network}/{side}", "network": network, "input": size, "ms": ms, "peer_ms": min(peers)}


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(THREADS)
    for row in ROWS:
        print(json.dumps(race(*row)))
