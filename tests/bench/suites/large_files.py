"""UNet3D on disk with no compute time, against fio and elbencho on the same files at the same concurrency."""

from functools import partial
from pathlib import Path

import elbencho_peer
from harness import GIB, MIB, Bench, Figures, Measured, Target, start_cold, touch_free_memory
from suites.checkpoint import CHECKPOINT_BYTES, LLAMA3_8B_BYTES, NO_WAIT

FILES = 28  # four steps
READERS = 4
WAYS = {False: "buffered", True: "direct"}
# Files of one size let fio read each in one direct request too.
DATASET = (f"dataset.num_files_train={FILES}", "dataset.record_length_bytes_stdev=0")


def passes(direct: bool) -> int:
    """Only direct reads can be repeated without emptying the cache in between."""
    return 4 if direct else 1


def figures(run: Measured, read_bytes: int, bytes_per_s: float) -> Figures:
    return {"GiB/s": bytes_per_s / GIB, "CPU s/GiB": run.cpu_s / (read_bytes / GIB)}


def stoker_reads(bench: Bench, folder: Path, files: list[Path], direct: bool) -> Figures:
    keys = [f"train.epochs={passes(direct)}", "train.computation_time=0", f"reader.read_threads={READERS}"]
    start_cold(files)
    run = bench.stoker(
        "whatif training unet3d run --cache-control none -dd",
        folder,
        "-p",
        *DATASET,
        *keys,
        f"reader.odirect={direct}",
    )
    return figures(run, run.json["metrics"]["read_bytes"], run.json["metrics"]["read_bytes_per_s"])


def fio_reads(bench: Bench, files: list[Path], direct: bool) -> Figures:
    request = files[0].stat().st_size // 4096 * 4096 if direct else MIB
    common = ["--thread", "--readonly", "--rw=read", "--iodepth=1", "--fadvise_hint=0", "--invalidate=0"]
    order = ["--file_service_type=sequential", "--openfiles=1", f"--loops={passes(direct)}"]
    jobs = [
        word
        for reader in range(READERS)
        for word in (f"--name=reader{reader}", "--filename=" + ":".join(map(str, files[reader::READERS])))
    ]
    start_cold(files)
    run = bench.fio(*common, *order, f"--direct={int(direct)}", f"--bs={request}", *jobs)
    read = run.json["jobs"][0]["read"]
    return figures(run, read["io_bytes"], read["bw_bytes"])


def elbencho_reads(bench: Bench, files: list[Path], direct: bool) -> Figures:
    size = files[0].stat().st_size // 4096 * 4096
    how = ["--direct", "--block", size] if direct else ["--block", MIB]
    how += ["--iterations", passes(direct)]
    start_cold(files)
    sizes = {file.name: size for file in files}
    return elbencho_peer.run(bench, files[0].parent, sizes, "--read", "--threads", READERS, *how)


def stoker_writes(bench: Bench, direct: bool) -> Figures:
    flags = ["-np", READERS, "--scale", CHECKPOINT_BYTES / LLAMA3_8B_BYTES] + ["--o-direct"] * direct
    flags += NO_WAIT.split()
    with bench.folder() as folder:
        touch_free_memory(2 * CHECKPOINT_BYTES)
        run = bench.stoker("whatif checkpointing llama3-8b run -ncw 1 -ncr 0 -cf", folder, *flags)
    return figures(run, CHECKPOINT_BYTES, run.json["metrics"]["write_bytes_per_s"])


def elbencho_writes(bench: Bench, direct: bool) -> Figures:
    """It has no fsync, so its time runs to the end of a sync of the file system."""
    sizes = {f"rank{rank}": CHECKPOINT_BYTES // READERS for rank in range(READERS)}
    how = ["--write", "--sync", "--block=32M", "--threads", READERS] + ["--direct"] * direct
    with bench.folder() as folder:
        touch_free_memory(2 * CHECKPOINT_BYTES)
        return elbencho_peer.run(bench, folder, sizes, *how)


def compare_reads(bench: Bench) -> None:
    peers = (("fio", fio_reads, 0.98), ("elbencho", elbencho_reads, 1))
    cases = {
        f"UNet3D against {name}, {way}": (peer, direct, rate)
        for name, peer, rate in peers
        for direct, way in WAYS.items()
    }
    if not any(map(bench.wants, cases)):
        return
    with bench.folder() as folder:
        bench.stoker("whatif training unet3d datagen -dd", folder, "-p", *DATASET)
        files = sorted((folder / "unet3d" / "train").iterdir())
        for title, (peer, direct, rate) in cases.items():
            bench.compare(
                title,
                partial(stoker_reads, bench, folder, files, direct),
                partial(peer, bench, files, direct),
                {"GiB/s": Target(at_least=rate), "CPU s/GiB": Target(at_most=1)},
            )


def run(bench: Bench) -> None:
    compare_reads(bench)
    for direct, way in WAYS.items():
        bench.compare(
            f"Saving against elbencho, {way}",
            partial(stoker_writes, bench, direct),
            partial(elbencho_writes, bench, direct),
            {"GiB/s": Target(at_least=1), "CPU s/GiB": Target(at_most=1)},
        )
