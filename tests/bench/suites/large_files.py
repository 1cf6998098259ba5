"""UNet3D on disk with no compute time, against fio on the same files at the same concurrency."""

from functools import partial
from pathlib import Path

from datasets import generate
from harness import GIB, MIB, Bench, Figures, Measured, Target

FILES = 28  # four steps
READERS = 4


def figures(run: Measured, read_bytes: int, bytes_per_s: float) -> Figures:
    return {"GiB/s": bytes_per_s / GIB, "CPU s/GiB": run.cpu_s / (read_bytes / GIB)}


def stoker_reads(bench: Bench, folder: Path, direct: bool) -> Figures:
    keys = ["train.epochs=1", "train.computation_time=0", f"reader.read_threads={READERS}"]
    run = bench.stoker("whatif training unet3d run -dd", folder, "-p", *keys, f"reader.odirect={direct}")
    return figures(run, run.json["metrics"]["read_bytes"], run.json["metrics"]["read_bytes_per_s"])


def fio_reads(bench: Bench, train: Path, direct: bool) -> Figures:
    """A direct read takes a whole file at once; fio comes nearest with the largest request that fits."""
    files = sorted(map(str, train.iterdir()))
    largest = max(Path(file).stat().st_size for file in files) // MIB
    request = ["--bs=1m"] if not direct else [f"--bsrange=1m-{largest}m"]
    common = ["--thread", "--readonly", "--rw=read", "--iodepth=1", "--fadvise_hint=0", "--invalidate=1"]
    order = ["--file_service_type=sequential", "--openfiles=1", f"--direct={int(direct)}"]
    jobs = [
        word
        for reader in range(READERS)
        for word in (f"--name=reader{reader}", "--filename=" + ":".join(files[reader::READERS]))
    ]
    run = bench.fio(*common, *order, *request, *jobs)
    read = run.json["jobs"][0]["read"]
    return figures(run, read["io_bytes"], read["bw_bytes"])


def run(bench: Bench) -> None:
    titles = {False: "UNet3D against fio, buffered", True: "UNet3D against fio, direct"}
    if not any(map(bench.wants, titles.values())):
        return
    with bench.folder() as folder:
        train = generate(bench, "unet3d", folder, FILES)
        for direct, title in titles.items():
            bench.compare(
                title,
                partial(stoker_reads, bench, folder, direct),
                partial(fio_reads, bench, train, direct),
                {"GiB/s": Target(at_least=0.98), "CPU s/GiB": Target(at_most=1)},
            )
