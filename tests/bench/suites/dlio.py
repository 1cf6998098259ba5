"""What the client costs, against DLIO: CPU, the most accelerators, memory, and generating datasets."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import datasets
import dlio_peer
from harness import GIB, MIB, Bench, Figures, Measured, Target, touch_free_memory

BATCH = 24
FILE_BYTES = 568 * 568
AU_FLOOR = 85


@dataclass
class Epoch:
    process: Measured
    au: float


@dataclass
class RetinaNet:
    """One epoch of either program on one dataset."""

    bench: Bench
    folder: Path

    @staticmethod
    def keys(accelerators: int, steps: int, readers: int) -> dlio_peer.Keys:
        files = accelerators * steps * BATCH
        return {"dataset.num_files_train": files, "reader.read_threads": readers, "train.epochs": 1}

    def stoker(self, accelerators: int, steps: int, readers: int = 8) -> Epoch:
        flags = ["-dd", self.folder, "-na", accelerators, "--cache-control", "none"]
        keys = dlio_peer.params(self.keys(accelerators, steps, readers))
        run = self.bench.stoker("whatif training retinanet run", *flags, *keys)
        return Epoch(run, run.json["metrics"]["au_percent"])

    def dlio(self, accelerators: int, steps: int, readers: int = 8) -> Epoch:
        keys = self.keys(accelerators, steps, readers)
        with dlio_peer.invocation("retinanet", self.folder, accelerators, keys) as dlio:
            return Epoch(self.bench.measure(dlio.command, dlio.env), dlio.metric["train_au_mean_percentage"])


Program = Callable[..., Epoch]


def cpu_for_each_gib(program: Program) -> Figures:
    """The slope between a short and a long epoch, which leaves out starting Python and PyTorch."""
    short, long = 20, 420
    spent = program(1, long).process.cpu_s - program(1, short).process.cpu_s
    return {"CPU s a GiB": spent / ((long - short) * BATCH * FILE_BYTES / GIB)}


def most_accelerators(program: Program, most: int) -> Figures:
    """Grows fourfold and then bisects, to within a thirtieth. Both get the four readers of published runs."""
    passing, failing = 0, most + 1
    while failing - passing > max(1, passing // 30):
        count = min(max(1, 4 * passing), most) if failing > most else (passing + failing) // 2
        au = program(count, steps=100, readers=4).au
        print(f"    {program.__name__}: AU {au:.1f}% on {count}", flush=True)
        passing, failing = (count, failing) if au >= AU_FLOOR else (passing, count)
    return {"B200s": passing}


def descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                yield child
                yield from descendants(child)


def proportional_bytes(pid: int) -> int:
    with suppress(OSError, IndexError):
        return 1024 * int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return 0


def memory_of_16(program: Program) -> Figures:
    """The peak of all its processes together, with each shared page counted once.

    Both get one reader: DLIO refuses to start without 512 MiB of free memory for each.
    """
    done = threading.Event()
    samples = [0]

    def watch() -> None:
        while not done.wait(1):
            samples.append(sum(map(proportional_bytes, descendants(os.getpid()))))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        program(16, steps=40, readers=1)
    finally:
        done.set()
        watcher.join()
    return {"MiB": max(samples) / MIB}


def generating(bench: Bench, generate: Callable[[Path, int], Measured], files: int) -> Figures:
    """A dataset less a tiny one, again to leave out the start. Each command ends with its data synced."""
    runs, sizes = [], []
    for count in (2, files):
        with bench.folder() as folder:
            os.sync()
            touch_free_memory(3 * GIB)
            runs.append(generate(folder, count))
            sizes.append(sum(path.stat().st_size for path in folder.glob("*/train/*")))
    gib = (sizes[1] - sizes[0]) / GIB
    return {
        "GiB/s": gib / (runs[1].wall_s - runs[0].wall_s),
        "CPU s a GiB": (runs[1].cpu_s - runs[0].cpu_s) / gib,
    }


def stoker_datagen(bench: Bench, model: str, folder: Path, files: int) -> Measured:
    return bench.stoker(
        f"whatif training {model} datagen -dd", folder, "-p", f"dataset.num_files_train={files}"
    )


def dlio_datagen(bench: Bench, model: str, folder: Path, files: int) -> Measured:
    """One rank, which starts a writer for each core. DLIO never syncs, so `sync` follows it."""
    keys = {"workflow.generate_data": True, "workflow.train": False, "dataset.num_files_train": files}
    with dlio_peer.invocation(model, folder, 1, keys) as dlio:
        return bench.measure(["sh", "-c", '"$@" && sync -f "$0"', folder, *dlio.command], dlio.env)


def compare_reading(
    bench: Bench, title: str, measure: Callable[[Program], Figures], files: int, targets: Mapping[str, Target]
) -> None:
    """One file in eight is distinct, up to 2 GiB of them; the rest are links."""
    if not bench.wants(title):
        return
    with bench.folder(memory=True) as folder:
        datasets.generate_linked(bench, folder, distinct=min(files // 8, 6000), files=files)
        both = RetinaNet(bench, folder)
        bench.compare(title, partial(measure, both.stoker), partial(measure, both.dlio), targets)


def run(bench: Bench) -> None:
    dlio_peer.program()
    cheaper = {"CPU s a GiB": Target(at_most=1 / 12)}
    compare_reading(bench, "RetinaNet from tmpfs", cpu_for_each_gib, 2000 * BATCH, cheaper)
    most = 80 * len(os.sched_getaffinity(0))
    search = partial(most_accelerators, most=most)
    more = {"B200s": Target(at_least=20)}
    compare_reading(bench, "Most accelerators at 85% AU", search, most * 100 * BATCH, more)
    smaller = {"MiB": Target(at_most=1 / 50)}
    compare_reading(bench, "Memory for 16 accelerators", memory_of_16, 16 * 40 * BATCH, smaller)
    for model, files in (("retinanet", 12000), ("unet3d", 28)):
        bench.compare(
            f"Generating {model} on disk",
            partial(generating, bench, partial(stoker_datagen, bench, model), files),
            partial(generating, bench, partial(dlio_datagen, bench, model), files),
            {"GiB/s": Target(at_least=1), "CPU s a GiB": Target(at_most=1)},
        )
