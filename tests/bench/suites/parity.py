"""DLIO and Stoker on the same files under the witness: the same I/O, and the same AU. See docs/parity.md."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import dlio_peer
from harness import MIB, Bench, MissingPeer

STORAGE_BOUND_AU = 70
MOST_POINTS_APART = 3


@dataclass
class Case:
    model: str
    accelerators: int
    readers: int
    steps: int
    open_ms: Sequence[int]
    sizes: dlio_peer.Keys

    @property
    def batch(self) -> int:
        return int(str(dlio_peer.MODELS[self.model]["reader.batch_size"]))

    @property
    def keys(self) -> dlio_peer.Keys:
        files = self.accelerators * self.steps * self.batch
        load = {"dataset.num_files_train": files, "reader.read_threads": self.readers, "train.epochs": 1}
        return {**self.sizes, **load}

    @property
    def most_start_up_opens(self) -> int:
        """DLIO starts its readers before and after the epoch, takes one batch, and throws the rest away."""
        return 2 * self.accelerators * (self.readers + 1) * self.batch


# Files of one size make the bytes of DLIO's start-up reads exactly known.
SMALL_NPZ = {"dataset.record_length_bytes": 2 * MIB, "dataset.record_length_bytes_stdev": 0}
CASES = {
    "jpeg": Case("retinanet", accelerators=1, readers=5, steps=100, open_ms=(5, 15, 25), sizes={}),
    "npz": Case("unet3d", accelerators=2, readers=4, steps=32, open_ms=(50, 200, 300), sizes=SMALL_NPZ),
}


@dataclass
class Seen:
    au: float
    counts: Mapping[str, int]


def witness_of(bench: Bench) -> Path:
    return bench.binary.with_name("stoker_witness")


class Rig:
    def __init__(self, bench: Bench, folder: Path, case: Case) -> None:
        self.bench, self.folder, self.case = bench, folder, case
        self.mount = folder / "mount"
        self.prefix = [witness_of(bench), folder / "backing", self.mount, folder / "counts.json"]
        words = f"whatif training {case.model} datagen"
        bench.stoker(words, "-dd", folder / "backing", *dlio_peer.params(case.keys))

    def seen(self, au: float) -> Seen:
        return Seen(au, json.loads((self.folder / "counts.json").read_text()))

    def dlio(self, open_ms: int) -> Seen:
        with dlio_peer.invocation(
            self.case.model, self.mount, self.case.accelerators, self.case.keys
        ) as dlio:
            self.bench.measure([*self.prefix, *dlio.command], {**dlio.env, "OPEN_MS": str(open_ms)})
            return self.seen(dlio.metric["train_au_mean_percentage"])

    def stoker(self, open_ms: int) -> Seen:
        words = f"whatif training {self.case.model} run --cache-control none --json --quiet".split()
        flags = ["-dd", self.mount, "-rd", self.folder / "results", "-na", self.case.accelerators]
        command = [*self.prefix, self.bench.binary, *words, *flags, *dlio_peer.params(self.case.keys)]
        run = self.bench.measure(command, {"OPEN_MS": str(open_ms)}, (0, 1, 4))
        return self.seen(run.json["metrics"]["au_percent"])


def disagreements(case: Case, dlio: Seen, ours: Seen) -> list[str]:
    theirs, mine = dlio.counts, ours.counts
    start_up = theirs["read_opens"] - mine["read_opens"]
    storage_bound = max(dlio.au, ours.au) < STORAGE_BOUND_AU
    agrees = {
        "concurrency": theirs["peak_opens_in_flight"] == mine["peak_opens_in_flight"],
        "files": theirs["distinct_files_read"] == mine["distinct_files_read"] == mine["read_opens"],
        "opens": 0 <= start_up <= case.most_start_up_opens,
        "bytes": theirs["bytes_read"] * mine["read_opens"] == mine["bytes_read"] * theirs["read_opens"],
        "AU": not storage_bound or abs(dlio.au - ours.au) <= MOST_POINTS_APART,
    }
    return [name for name, holds in agrees.items() if not holds]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def compare_at(rig: Rig, name: str, open_ms: int) -> None:
    dlio, ours = rig.dlio(open_ms), rig.stoker(open_ms)
    counted = ("peak_opens_in_flight", "distinct_files_read", "read_opens")
    pairs = [f"{dlio.counts[key]:,} / {ours.counts[key]:,}" for key in counted]
    each = " / ".join(
        f"{side.counts['bytes_read'] / side.counts['read_opens']:,.0f}" for side in (dlio, ours)
    )
    apart = disagreements(rig.case, dlio, ours)
    rig.bench.missed += bool(apart)
    verdict = "MISSED: " + ", ".join(apart) if apart else "yes"
    print_row(name, f"{open_ms} ms", *pairs, each, f"{dlio.au:.1f} / {ours.au:.1f}", verdict)


def listing(folder: Path) -> dict[Path, int]:
    return {path.relative_to(folder): path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def exchange_datasets(bench: Bench, name: str, model: str) -> None:
    """Each reads what the other made, in subfolders and with files of many sizes."""
    keys = {
        "dataset.num_files_train": 168,
        "dataset.num_subfolders_train": 10,
        "dataset.record_length_bytes": 300_000,
        "dataset.record_length_bytes_stdev": 100_000,
        "train.epochs": 1,
    }
    with bench.folder(memory=True) as ours, bench.folder(memory=True) as theirs:
        bench.stoker(f"whatif training {model} datagen -dd", ours, *dlio_peer.params(keys))
        generating = {**keys, "workflow.generate_data": True, "workflow.train": False}
        with dlio_peer.invocation(model, theirs, 1, generating) as dlio:
            bench.measure(dlio.command, dlio.env)
        made = listing(theirs)
        words = f"whatif training {model} run --cache-control none -dd"
        run = bench.stoker(words, theirs, *dlio_peer.params(keys))
        with dlio_peer.invocation(model, ours, 1, keys) as dlio:
            bench.measure(dlio.command, dlio.env)
            trained = dlio.metric["train_throughput_mean_samples_per_second"] > 0
        holds = {
            "the same names": set(made) == {path for path in listing(ours) if path.suffix != ".json"},
            "Stoker reads all of DLIO's": run.json["metrics"]["read_bytes"] == sum(made.values()),
            "and leaves it as it was": listing(theirs) == made,
            "DLIO reads Stoker's": trained,
        }
    bench.missed += not all(holds.values())
    print(f"{name}: " + "; ".join(f"{what}: {'yes' if held else 'MISSED'}" for what, held in holds.items()))


def run(bench: Bench) -> None:
    dlio_peer.program()
    for name, case in CASES.items():
        if bench.wants(f"exchanging {name} datasets"):
            exchange_datasets(bench, name, case.model)
    if not witness_of(bench).exists() or os.geteuid() != 0:
        raise MissingPeer(f"this needs root, and the witness at {witness_of(bench)}")
    print("Each pair is DLIO / Stoker.")
    print_row("Format", "Open", "Peak in flight", "Files", "Opens", "Bytes an open", "AU %", "Agree")
    print_row(*["---"] * 8)
    for name, case in CASES.items():
        delays = [open_ms for open_ms in case.open_ms if bench.wants(f"{name} at {open_ms} ms")]
        if not delays:
            continue
        with bench.folder(memory=True) as folder:
            rig = Rig(bench, folder, case)
            for open_ms in delays:
                compare_at(rig, name, open_ms)
