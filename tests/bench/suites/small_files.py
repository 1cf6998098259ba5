"""What RetinaNet costs the client when storage is free: on tmpfs, the page cache and the null store."""

from functools import partial
from pathlib import Path

from datasets import bare_loop, generate_linked
from harness import GIB, Bench, Figures, Target

DISTINCT_FILES = 6_000  # 1.8 GiB, far more than a processor caches
FILES = 64_000  # 83 steps for 32 accelerators
RUN = "whatif training retinanet run"
ONE_EPOCH = ("--cache-control", "none", "-p", "train.epochs=1")


def from_files(bench: Bench, folder: Path, accelerators: int) -> Figures:
    run = bench.stoker(f"{RUN} -dd", folder, "-na", accelerators, *ONE_EPOCH)
    metrics = run.json["metrics"]
    return {"CPU s/GiB": run.cpu_s / (metrics["read_bytes"] / GIB), "AU %": metrics["au_percent"]}


def short_epoch(bench: Bench, folder: Path, accelerators: int) -> Figures:
    """With the usual cache control. The checks before a run weigh most when it is short."""
    words = f"{RUN} -p train.epochs=1 -na {accelerators} --json --quiet".split()
    # It is invalid, because the data is in memory.
    run = bench.measure([bench.binary, *words, "-dd", folder, "-rd", folder / "results"], codes=(4,))
    return {"CPU s/GiB": run.cpu_s / (run.json["metrics"]["read_bytes"] / GIB)}


def from_nothing(bench: Bench, accelerators: int) -> Figures:
    files = f"dataset.num_files_train={accelerators * 24 * 500}"  # the steps that the rules ask for
    metrics = bench.stoker(f"{RUN} null -na", accelerators, *ONE_EPOCH, files).json["metrics"]
    lateness = metrics["client"]["timer_lateness_s"]
    return {"AU %": metrics["au_percent"], "timer lateness P99, µs": lateness["p99"] * 1e6}


def run(bench: Bench) -> None:
    for accelerators, steps in ((32, 20), (48, 16)):
        title = f"{steps} steps of {accelerators} RetinaNet B200s from tmpfs against a bare loop"
        if not bench.wants(title):
            continue
        with bench.folder(memory=True) as folder:
            train = generate_linked(bench, folder, DISTINCT_FILES, accelerators * 24 * steps)
            sides = partial(short_epoch, bench, folder, accelerators), partial(bare_loop, bench, train)
            bench.compare(title, *sides, {"CPU s/GiB": Target(at_most=1.15)})
    for place, memory, target in (("tmpfs", True, Target(at_most=1.15)), ("the page cache", False, Target())):
        cost = f"RetinaNet from {place} against a bare loop"
        load = f"32 RetinaNet B200s from {place}"
        if not bench.wants(cost) and not bench.wants(load):
            continue
        with bench.folder(memory) as folder:
            train = generate_linked(bench, folder, DISTINCT_FILES, FILES)
            ours = partial(from_files, bench, folder, 16)
            bench.compare(cost, ours, partial(bare_loop, bench, train), {"CPU s/GiB": target})
            floor = Target(at_least=85) if memory else Target()
            bench.report(load, partial(from_files, bench, folder, 32), {"AU %": floor})
    for accelerators, targets in (
        (64, {"timer lateness P99, µs": Target(at_most=200)}),
        (512, {"AU %": Target(at_least=95)}),
        (2048, {"AU %": Target(at_least=98)}),
        (8192, {"AU %": Target(at_least=97)}),
    ):
        title = f"{accelerators:,} RetinaNet B200s on the null store"
        bench.report(title, partial(from_nothing, bench, accelerators), targets)
