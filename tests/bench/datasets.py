"""Training datasets for benchmarks, and the plainest way to read one."""

import json
from pathlib import Path

from harness import GIB, Bench, Figures


def generate(bench: Bench, model: str, folder: Path, files: int) -> Path:
    """Returns the folder that holds the files."""
    bench.stoker(f"whatif training {model} datagen -dd", folder, "-p", f"dataset.num_files_train={files}")
    return folder / model / "train"


def generate_linked(bench: Bench, folder: Path, distinct: int, files: int) -> Path:
    """RetinaNet files that are hard links to fewer, so that a long epoch fits in memory."""
    train = generate(bench, "retinanet", folder, distinct)
    multiply_by_links(train, files)
    return train


def multiply_by_links(train: Path, files: int) -> None:
    """Makes a dataset whose files have one size into a larger one."""
    originals = sorted(train.iterdir())
    for number in range(files):
        name = f"img_{number:0{len(str(files))}}_of_{files}{originals[0].suffix}"
        (train / name).hardlink_to(originals[number % len(originals)])
    for original in originals:
        original.unlink()
    manifest = train.parent / "stoker-manifest.json"
    stated = json.loads(manifest.read_text())
    stated["details"]["files"] = files
    manifest.write_text(json.dumps(stated))


def bare_loop(bench: Bench, train: Path, threads: int = 1) -> Figures:
    """Only the loop is charged for, not the start of its process."""
    settings = {"STOKER_BENCH_FOLDER": str(train), "STOKER_BENCH_THREADS": str(threads)}
    record = bench.google_benchmark("bare_loop", settings)
    gib = record["bytes"] / GIB
    return {"GiB/s": gib / record["real_time"], "CPU s/GiB": record["cpu_time"] / gib}
