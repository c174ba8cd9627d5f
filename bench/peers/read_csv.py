"""Prints the time that pandas takes to read a file, and how far that raises its peak memory: read_csv.py FILE"""

import json
import resource
import sys
import time

import pandas


def peak_kilobytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    before, start = peak_kilobytes(), time.perf_counter()
    pandas.read_csv(sys.argv[1])
    seconds = round(time.perf_counter() - start, 2)
    print(json.dumps({"peer_seconds": seconds, "peer_kilobytes": peak_kilobytes() - before}))
