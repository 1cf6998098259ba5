"""RetinaNet cold from the disk with no compute time, against a pool of threads and against elbencho."""

from functools import partial
from pathlib import Path

import elbencho_peer
from datasets import bare_loop, generate
from harness import GIB, Bench, Figures, Target, start_cold

FILES = 12_288  # 3.7 GiB
IN_FLIGHT = 32
READERS = 8  # of one accelerator
POOL = "Cold RetinaNet against a pool of threads"
ELBENCHO = "Cold RetinaNet against elbencho"


def ours(bench: Bench, folder: Path, files: list[Path]) -> Figures:
    keys = ["train.epochs=1", "train.computation_time=0", f"reader.read_threads={READERS}"]
    start_cold(files)
    run = bench.stoker("whatif training retinanet run -dd", folder, "-na", IN_FLIGHT // READERS, "-p", *keys)
    metrics = run.json["metrics"]
    return {
        "GiB/s": metrics["read_bytes_per_s"] / GIB,
        "CPU s/GiB": run.cpu_s / (metrics["read_bytes"] / GIB),
    }


def pool(bench: Bench, files: list[Path]) -> Figures:
    start_cold(files)
    return bare_loop(bench, files[0].parent, IN_FLIGHT)


def elbencho(bench: Bench, files: list[Path]) -> Figures:
    sizes = {file.name: file.stat().st_size for file in files}
    start_cold(files)
    return elbencho_peer.run(bench, files[0].parent, sizes, "--read", "--block=1M", "--threads", IN_FLIGHT)


def run(bench: Bench) -> None:
    if not bench.wants(POOL) and not bench.wants(ELBENCHO):
        return
    with bench.folder() as folder:
        files = sorted(generate(bench, "retinanet", folder, FILES).iterdir())
        for title, peer, rate in ((POOL, pool, 1.05), (ELBENCHO, elbencho, 1.1)):
            targets = {"GiB/s": Target(at_least=rate), "CPU s/GiB": Target(at_most=0.75)}
            bench.compare(title, partial(ours, bench, folder, files), partial(peer, bench, files), targets)
