"""UNet3D on disk with no compute time, against fio on the same files at the same concurrency."""

from functools import partial
from pathlib import Path

from harness import GIB, MIB, Bench, Figures, Measured, Target, evict, touch_free_memory

FILES = 28  # four steps
READERS = 4
# Files of one size let fio read each in one direct request too.
DATASET = (f"dataset.num_files_train={FILES}", "dataset.record_length_bytes_stdev=0")


def passes(direct: bool) -> int:
    """Only direct reads can be repeated without emptying the cache in between."""
    return 4 if direct else 1


def start_cold(files: list[Path]) -> None:
    for file in files:
        evict(file)
    touch_free_memory(5 * GIB)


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


def run(bench: Bench) -> None:
    titles = {False: "UNet3D against fio, buffered", True: "UNet3D against fio, direct"}
    if not any(map(bench.wants, titles.values())):
        return
    with bench.folder() as folder:
        bench.stoker("whatif training unet3d datagen -dd", folder, "-p", *DATASET)
        files = sorted((folder / "unet3d" / "train").iterdir())
        for direct, title in titles.items():
            bench.compare(
                title,
                partial(stoker_reads, bench, folder, files, direct),
                partial(fio_reads, bench, files, direct),
                {"GiB/s": Target(at_least=0.98), "CPU s/GiB": Target(at_most=1)},
            )
