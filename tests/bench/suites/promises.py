"""What the record of acknowledged writes costs, against the same runs without it, and how large it gets."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from harness import GIB, Bench, Figures, Target, touch_free_memory

WITHOUT = {"STOKER_NO_RECORD": "1"}
SAVES = "whatif checkpointing llama3-8b run -ncr 0 --keep-last 1 -p checkpoint.time_between_checkpoints=0"
SYNCED = "whatif io run --size 256MiB --read-percent 0 --sync --depth 32"


def save(bench: Bench, folder: Path, env: Mapping[str, str]) -> Figures:
    touch_free_memory(2 * GIB)
    run = bench.stoker(f"{SAVES} --scale 0.002 -ncw 6 -cf", folder, env=env)
    return {"rate": run.json["metrics"]["write_bytes_per_s"], "CPU seconds": run.cpu_s}


def overwrite(bench: Bench, folder: Path, env: Mapping[str, str]) -> Figures:
    run = bench.stoker(f"{SYNCED} --duration 2 -dd", folder, env=env)
    return {"rate": run.json["metrics"]["iops"], "CPU seconds": run.cpu_s}


def record_bytes(bench: Bench, words: str, folder: Path) -> Figures:
    with bench.folder(memory=True) as results:
        bench.stoker(words, folder, "--results-dir", results)
        return {"bytes": sum(path.stat().st_size for path in results.glob("**/promises/*"))}


def run(bench: Bench) -> None:
    with bench.folder() as folder:
        bench.stoker("whatif io datagen --size 256MiB -dd", folder)
        for title, measure, least in (("checkpoints", save, 0.98), ("synced 4 KiB writes", overwrite, 0.95)):
            bench.compare(
                f"promises: {title} with the record against without",
                partial(measure, bench, folder, {}),
                partial(measure, bench, folder, WITHOUT),
                {"rate": Target(at_least=least), "CPU seconds": Target()},
            )
        for title, much, little in (
            ("checkpoints", f"{SAVES} --scale 1e-4 -ncw 9 -cf", f"{SAVES} --scale 1e-5 -ncw 3 -cf"),
            ("synced writes", f"{SYNCED} --duration 1 -dd", f"{SYNCED} --duration 0.1 -dd"),
        ):
            bench.compare(
                f"promises: the record of many {title} against that of few",
                partial(record_bytes, bench, much, folder),
                partial(record_bytes, bench, little, folder),
                {"bytes": Target(at_most=1)},
            )
