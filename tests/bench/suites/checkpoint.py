"""Saves and restores against fio, the data generator against memcpy, and the memory of many ranks."""

from functools import partial
from pathlib import Path

from harness import GIB, Bench, Figures, Target

PROCESSES = 4
CHECKPOINT_BYTES = 2 * GIB
LLAMA3_8B_BYTES = 112_425_623_552
ONCE = "run -ncw 1 -ncr 1 --cache-control evict --params checkpoint.time_between_checkpoints=0"


def stoker_rates(bench: Bench, direct: bool) -> Figures:
    with bench.folder() as folder:
        flags = ["-cf", folder, "-np", PROCESSES, "--scale", CHECKPOINT_BYTES / LLAMA3_8B_BYTES]
        run = bench.stoker(f"whatif checkpointing llama3-8b {ONCE}", *flags, *["--o-direct"] * direct)
    metrics = run.json["metrics"]
    return {
        "save GiB/s": metrics["write_bytes_per_s"] / GIB,
        "restore GiB/s": metrics["read_bytes_per_s"] / GIB,
    }


def fio_jobs(folder: Path) -> list[str]:
    return [word for i in range(PROCESSES) for word in (f"--name=rank{i}", f"--filename={folder}/rank{i}")]


def fio_rates(bench: Bench, direct: bool) -> Figures:
    """The same requests and concurrency. fio reuses one buffer, so unlike Stoker it makes no data."""
    size = CHECKPOINT_BYTES // PROCESSES
    common = ["--thread", f"--direct={int(direct)}", "--iodepth=1", "--fallocate=none", "--fadvise_hint=0"]
    # Starting the write-back of each request is what fadvise(DONTNEED) does to dirty pages.
    write_back = [] if direct else ["--sync_file_range=write:1"]
    save = ["--rw=write", "--bs=32m", f"--size={size}", "--end_fsync=1", "--create_on_open=1", *write_back]
    load = ["--rw=read", "--bs=128m", "--numjobs=4", f"--size={size // 4}", f"--offset_increment={size // 4}"]
    with bench.folder() as folder:
        saved = bench.fio(*common, *save, *fio_jobs(folder)).json["jobs"][0]["write"]
        loaded = bench.fio(*common, *load, "--invalidate=1", *fio_jobs(folder)).json["jobs"][0]["read"]
    assert saved["io_bytes"] == loaded["io_bytes"] == CHECKPOINT_BYTES
    return {"save GiB/s": saved["bw_bytes"] / GIB, "restore GiB/s": loaded["bw_bytes"] / GIB}


def speed_of(bench: Bench, name: str) -> Figures:
    return {"GiB/s": bench.google_benchmark(name)["bytes_per_second"] / GIB}


def memory_of_64_ranks(bench: Bench) -> Figures:
    """Files of 50 MiB are far beyond the 1 MiB pieces, so larger ones take no more."""
    with bench.folder() as folder:
        run = bench.stoker(f"whatif checkpointing llama3-70b {ONCE}", "-cf", folder, "--scale", 0.004)
    return {"peak GiB": run.peak_memory_bytes / GIB}


def run(bench: Bench) -> None:
    for name, direct in (("buffered", False), ("direct", True)):
        bench.compare(
            f"Checkpoints against fio, {name}",
            partial(stoker_rates, bench, direct),
            partial(fio_rates, bench, direct),
            {"save GiB/s": Target(at_least=0.95), "restore GiB/s": Target(at_least=0.95)},
        )
    for name, size in (("piece", "1 MiB"), ("request", "32 MiB")):
        bench.compare(
            f"Making data against memcpy, {size} at a time",
            partial(speed_of, bench, f"generate_bytes/{name}"),
            partial(speed_of, bench, f"copy_bytes/{name}"),
            {"GiB/s": Target(at_least=0.5)},
        )
    bench.report(
        "Memory of 64 buffered checkpoint ranks",
        partial(memory_of_64_ranks, bench),
        {"peak GiB": Target(at_most=1)},
    )
