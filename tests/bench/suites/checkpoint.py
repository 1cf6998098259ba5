"""Saves and restores against fio, the data generator against memcpy, and the memory of many ranks."""

from functools import partial
from pathlib import Path

from harness import GIB, Bench, Figures, Measured, Target, touch_free_memory

PROCESSES = 4
CHECKPOINT_BYTES = 2 * GIB
LLAMA3_8B_BYTES = 112_425_623_552
# During the usual wait before a save, the hypervisor would take the touched memory back.
NO_WAIT = "--params checkpoint.time_between_checkpoints=0"
RUN = f"run --cache-control evict {NO_WAIT}"


def figures(saved: Measured, save_rate: float, restored: Measured, restore_rate: float) -> Figures:
    return {
        "save GiB/s": save_rate / GIB,
        "save CPU s/GiB": saved.cpu_s / (CHECKPOINT_BYTES / GIB),
        "restore GiB/s": restore_rate / GIB,
        "restore CPU s/GiB": restored.cpu_s / (CHECKPOINT_BYTES / GIB),
    }


def stoker_figures(bench: Bench, direct: bool) -> Figures:
    with bench.folder() as folder:
        flags = ["-cf", folder, "-np", PROCESSES, "--scale", CHECKPOINT_BYTES / LLAMA3_8B_BYTES]
        flags += ["--o-direct"] * direct
        touch_free_memory(2 * CHECKPOINT_BYTES)
        saved = bench.stoker(f"whatif checkpointing llama3-8b {RUN} -ncw 1 -ncr 0", *flags)
        touch_free_memory(2 * CHECKPOINT_BYTES)
        restored = bench.stoker(f"whatif checkpointing llama3-8b {RUN} -ncw 0 -ncr 1", *flags)
    return figures(
        saved,
        saved.json["metrics"]["write_bytes_per_s"],
        restored,
        restored.json["metrics"]["read_bytes_per_s"],
    )


def fio_jobs(folder: Path) -> list[str]:
    return [word for i in range(PROCESSES) for word in (f"--name=rank{i}", f"--filename={folder}/rank{i}")]


def fio_figures(bench: Bench, direct: bool) -> Figures:
    """The same requests and concurrency, and new data for each write."""
    size = CHECKPOINT_BYTES // PROCESSES
    common = ["--thread", f"--direct={int(direct)}", "--iodepth=1", "--fallocate=none", "--fadvise_hint=0"]
    # Starting the write-back of each request is what fadvise(DONTNEED) does to dirty pages.
    write_back = [] if direct else ["--sync_file_range=write:1"]
    save = ["--rw=write", "--bs=32m", f"--size={size}", "--end_fsync=1", "--create_on_open=1", *write_back]
    load = ["--rw=read", "--bs=128m", "--numjobs=4", f"--size={size // 4}", f"--offset_increment={size // 4}"]
    with bench.folder() as folder:
        touch_free_memory(2 * CHECKPOINT_BYTES)
        saved = bench.fio(*common, *save, "--refill_buffers=1", *fio_jobs(folder))
        touch_free_memory(2 * CHECKPOINT_BYTES)
        restored = bench.fio(*common, *load, "--invalidate=1", *fio_jobs(folder))
    written, read = saved.json["jobs"][0]["write"], restored.json["jobs"][0]["read"]
    assert written["io_bytes"] == read["io_bytes"] == CHECKPOINT_BYTES
    return figures(saved, written["bw_bytes"], restored, read["bw_bytes"])


def speed_of(bench: Bench, name: str) -> Figures:
    return {"GiB/s": bench.google_benchmark(name)["bytes_per_second"] / GIB}


def memory_of_64_ranks(bench: Bench) -> Figures:
    """Files of 50 MiB are far beyond the 1 MiB pieces, so larger ones take no more."""
    with bench.folder() as folder:
        run = bench.stoker(f"whatif checkpointing llama3-70b {RUN} -ncw 1 -ncr 1 --scale 0.004 -cf", folder)
    return {"peak GiB": run.peak_memory_bytes / GIB}


def run(bench: Bench) -> None:
    for name, direct in (("buffered", False), ("direct", True)):
        bench.compare(
            f"Checkpoints against fio, {name}",
            partial(stoker_figures, bench, direct),
            partial(fio_figures, bench, direct),
            {
                "save GiB/s": Target(at_least=0.98),
                "save CPU s/GiB": Target(at_most=1),
                "restore GiB/s": Target(at_least=0.98),
                "restore CPU s/GiB": Target(at_most=1),
            },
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
