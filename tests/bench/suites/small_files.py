"""What RetinaNet costs the client when storage is free: on tmpfs, the page cache and the null store."""

from functools import partial
from pathlib import Path

from datasets import generate_linked
from harness import GIB, Bench, Figures, Target

DISTINCT_FILES = 6_000  # 1.8 GiB, far more than a processor caches
FILES = 64_000  # 83 steps for 32 accelerators
RUN = "whatif training retinanet run"
ONE_EPOCH = ("--cache-control", "none", "-p", "train.epochs=1")


def from_files(bench: Bench, folder: Path, accelerators: int) -> Figures:
    run = bench.stoker(f"{RUN} -dd", folder, "-na", accelerators, *ONE_EPOCH)
    metrics = run.json["metrics"]
    return {"CPU s/GiB": run.cpu_s / (metrics["read_bytes"] / GIB), "AU %": metrics["au_percent"]}


def bare_loop(bench: Bench, train: Path) -> Figures:
    record = bench.google_benchmark("bare_loop", {"STOKER_BENCH_FOLDER": str(train)})
    return {"CPU s/GiB": GIB / record["bytes_per_second"]}


def from_nothing(bench: Bench, accelerators: int) -> Figures:
    files = f"dataset.num_files_train={accelerators * 24 * 500}"  # the steps that the rules ask for
    metrics = bench.stoker(f"{RUN} null -na", accelerators, *ONE_EPOCH, files).json["metrics"]
    lateness = metrics["client"]["timer_lateness_s"]
    return {"AU %": metrics["au_percent"], "timer lateness P99, µs": lateness["p99"] * 1e6}


def run(bench: Bench) -> None:
    for place, memory, target in (("tmpfs", True, Target(at_most=1.25)), ("the page cache", False, Target())):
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
    ):
        title = f"{accelerators:,} RetinaNet B200s on the null store"
        bench.report(title, partial(from_nothing, bench, accelerators), targets)
