"""The io workload beside fio on the disk, and what it can offer on the null store."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import MIB, Bench, Figures, Target

SECONDS = 2
DEPTH = 64
ONE_CORE = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))


def ours(bench: Bench, folder: Path, way: str, depth: int, seconds: float) -> Figures:
    reads = 100 if way == "read" else 0
    words = f"whatif io run --read-percent {reads} --depth {depth} --threads 1 --duration {seconds} -dd"
    run = bench.stoker(words, folder)
    latency = run.json["metrics"]["latency_s"][way]
    return {
        "IOPS": run.json["metrics"]["iops"],
        "I/Os": latency["count"],
        "CPU s": run.cpu_s,
        "P50, µs": latency["p50"] * 1e6,
        "P99, µs": latency["p99"] * 1e6,
    }


def fio(bench: Bench, folder: Path, way: str, depth: int, batch: int, seconds: float) -> Figures:
    files = ":".join(map(str, sorted(folder.rglob("*.bin"))))
    untimed = (f"--iodepth_batch_submit={batch}", f"--iodepth_batch_complete_max={depth}", "--gtod_reduce=1")
    run = bench.fio(
        *(f"--name={way}", f"--rw=rand{way}", "--bs=4k", "--direct=1", f"--filename={files}", "--thread"),
        *(f"--iodepth={depth}", "--fixedbufs", "--registerfiles", "--norandommap", "--randrepeat=0"),
        *(
            "--file_service_type=random",
            "--refill_buffers=1",
            "--time_based",
            f"--runtime={seconds * 1000:.0f}ms",
        ),
        *(untimed if depth > 1 else ("--lat_percentiles=1",)),
    )
    done = run.json["jobs"][0][way]
    percentiles = done["lat_ns"].get("percentile", {})
    return {
        "IOPS": done["iops"],
        "I/Os": done["total_ios"],
        "CPU s": run.cpu_s,
        "P50, µs": percentiles.get("50.000000", 0) / 1e3,
        "P99, µs": percentiles.get("99.000000", 0) / 1e3,
    }


def less_start(measure: Callable[[float], Figures]) -> Figures:
    """Starting costs fio more than Stoker, which would decide a run of seconds."""
    start, whole = measure(0.01), measure(SECONDS)
    return {
        **whole,
        "I/Os a CPU second": (whole["I/Os"] - start["I/Os"]) / (whole["CPU s"] - start["CPU s"]),
        "the same with the start": whole["I/Os"] / whole["CPU s"],
    }


def beside_fio(bench: Bench) -> None:
    rates = {
        "IOPS": Target(at_least=0.98),
        "I/Os a CPU second": Target(at_least=1.3),
        "the same with the start": Target(),
    }
    latencies = {"P50, µs": Target(at_most=1.1), "P99, µs": Target(at_most=1.1)}
    # fio has no one best batch: 1 often gives it the most IOPS, and 16 the least CPU.
    cases = {
        f"io: 4 KiB random {way}s at depth {depth} against fio in batches of {batch}": (way, depth, batch)
        for way in ("read", "write")
        for depth, batch in ((DEPTH, 1), (DEPTH, 16), (1, 1))
    }
    if not any(map(bench.wants, cases)):
        return
    with bench.folder() as own, bench.folder() as copy:
        for folder in (own, copy):
            bench.stoker("whatif io datagen --size 512MiB -dd", folder)
        for title, (way, depth, batch) in cases.items():
            # Two sets of files can differ by 3% in speed, but fio's writes would spoil Stoker's.
            fios = own if way == "read" else copy
            sides = (partial(ours, bench, own, way, depth), partial(fio, bench, fios, way, depth, batch))
            first, second = (partial(less_start, side) for side in sides)
            bench.compare(title, first, second, rates if depth > 1 else latencies)


def on_nothing(bench: Bench, rate: int, more: str = "") -> Figures:
    with bench.folder(memory=True) as results:
        words = f"whatif io run null --rate {rate} --duration {SECONDS} --json --quiet {more}".split()
        run = bench.measure([*ONE_CORE, bench.binary, *words, "-rd", results], codes=(0, 1, 4))
    metrics = run.json["metrics"]
    return {
        "share of the rate served": metrics["iops"] / rate,
        "P50, µs": metrics["latency_s"]["request"]["p50"] * 1e6,
        "send delay P99, µs": metrics["arrivals"]["send_delay_s"]["p99"] * 1e6,
        "MiB": run.peak_memory_bytes / MIB,
    }


def run(bench: Bench) -> None:
    beside_fio(bench)
    served = {"share of the rate served": Target(at_least=0.98)}
    for rate, targets in (
        (100, {"P50, µs": Target(at_most=10)}),
        (10_000, {"P50, µs": Target(at_most=10)}),
        (1_000_000, {"send delay P99, µs": Target(at_most=100)}),
    ):
        title = f"io: {rate:,} requests a second on the null store, one core"
        bench.report(title, partial(on_nothing, bench, rate), served | targets)
    small, large = (partial(on_nothing, bench, 100_000, f"--size {size}") for size in ("1GiB", "1024TiB"))
    bench.compare("io: a million times the data", large, small, {"MiB": Target(at_most=1.05)})
