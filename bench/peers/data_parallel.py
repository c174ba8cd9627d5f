"""Under mpirun, prints the median milliseconds of a DistributedDataParallel step: data_parallel.py NETWORK NEW-FILE."""

import os
import statistics
import sys
from dataclasses import replace

import torch
import twins
from entries import ENTRIES
from worker import median_ms, training_step

TURNS = 5


def main() -> None:
    rank, count = int(os.environ["OMPI_COMM_WORLD_RANK"]), int(os.environ["OMPI_COMM_WORLD_SIZE"])
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{sys.argv[2]}", rank=rank, world_size=count)
    entry = ENTRIES[sys.argv[1]]
    model = twins.build(entry.network, entry.classes)
    step = training_step(model, replace(entry, batch=entry.batch // count), "channels_last", "cpu", shared=count > 1)
    ms = statistics.median(median_ms(step, 0) for _ in range(TURNS))  # every rank must take as many steps
    if rank == 0:
        print(round(ms, 2))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
