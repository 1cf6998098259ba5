"""elbencho, which no distribution packages: build it yourself, and name it with --elbencho."""

import csv
import os
from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path

from harness import Bench, Figures, MissingPeer


def program() -> Path:
    named = os.environ.get("STOKER_ELBENCHO")
    if not named:
        raise MissingPeer("give --elbencho the path of an elbencho program")
    if not os.path.isfile(named) or not os.access(named, os.X_OK):
        raise MissingPeer(f"{named} is not a program; give --elbencho the path of bin/elbencho")
    return Path(named)


def run(bench: Bench, folder: Path, sizes: Mapping[str, int], *options: object) -> Figures:
    """Reads or writes the named files, each whole on one thread. The rate is until the last has ended."""
    with bench.folder(memory=True) as notes:
        tree, results = notes / "tree.txt", notes / "results.csv"
        tree.write_text("".join(f"f {size} {name}\n" for name, size in sizes.items()))
        files = ["--treefile", tree, "--treerand", "--sharesize", "1T"]
        done = bench.measure([program(), *files, "--nolive", "--csvfile", results, *options, folder])
        with results.open() as table:
            # --sync also syncs before the first phase, which is no part of the work.
            phases = list(dropwhile(lambda phase: phase["operation"] == "SYNC", csv.DictReader(table)))
    seconds = sum(float(phase["time ms [last]"]) for phase in phases) / 1e3
    gib = sum(float(phase["MiB [last]"] or 0) for phase in phases) / 1024
    return {"GiB/s": gib / seconds, "CPU s/GiB": done.cpu_s / gib}
