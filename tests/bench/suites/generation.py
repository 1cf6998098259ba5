"""Making data against dgen-py, and writing datasets against fio."""

from functools import partial
from pathlib import Path

from harness import GIB, MIB, Bench, Figures, Target, touch_free_memory

WRITERS = 8
DATASETS = {"retinanet": (6_400, 322_957), "unet3d": (16, 146_600_628)}  # files, and the bytes of one


def stoker_makes(bench: Bench, name: str) -> Figures:
    return {"GiB/s": bench.google_benchmark(f"generate_bytes/{name}")["bytes_per_second"] / GIB}


def dgen_makes(bench: Bench, size: int) -> Figures:
    script = Path(__file__).parents[1] / "peers" / "dgen.py"
    return {"GiB/s": float(bench.measure([bench.peer_python("dgen", "dgen-py"), script, size]).output) / GIB}


def stoker_writes(bench: Bench, model: str) -> Figures:
    keys = [f"dataset.num_files_train={DATASETS[model][0]}", "dataset.record_length_bytes_stdev=0"]
    touch_free_memory(3 * GIB)
    with bench.folder() as folder:
        run = bench.stoker(f"whatif training {model} datagen -dd", folder, "-np", WRITERS, "-p", *keys)
    return {"GiB/s": DATASETS[model][0] * DATASETS[model][1] / run.wall_s / GIB}


def fio_writes(bench: Bench, model: str) -> Figures:
    """Both are timed from their start until the files are durable."""
    files, size = DATASETS[model]
    each = files // WRITERS
    layout = [f"--numjobs={WRITERS}", f"--nrfiles={each}", f"--filesize={size}", f"--bs={min(size, MIB)}"]
    order = ["--file_service_type=sequential", "--openfiles=1", "--create_on_open=1", "--fallocate=none"]
    touch_free_memory(3 * GIB)
    with bench.folder() as folder:
        job = ["--name=data", f"--directory={folder}", "--thread", "--rw=write", "--refill_buffers=1"]
        run = bench.fio(*job, *layout, *order, "--invalidate=0", f"--fsync_on_close={int(size > 16 * MIB)}")
        synced = bench.measure(["sync", "--file-system", folder])
    return {"GiB/s": run.json["jobs"][0]["write"]["io_bytes"] / (run.wall_s + synced.wall_s) / GIB}


def run(bench: Bench) -> None:
    for model in DATASETS:
        bench.compare(
            f"Generating {model} against fio",
            partial(stoker_writes, bench, model),
            partial(fio_writes, bench, model),
            {"GiB/s": Target(at_least=0.95)},
        )
    for name, size in (("piece", MIB), ("request", 32 * MIB)):
        bench.compare(
            f"Making data against dgen-py, {size // MIB} MiB at a time",
            partial(stoker_makes, bench, name),
            partial(dgen_makes, bench, size),
            {"GiB/s": Target(at_least=1.2)},
        )
