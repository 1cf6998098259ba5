"""The predicted official AU against DLIO's own, under the witness. See docs/parity.md."""

import os
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dlio_peer
from datasets import multiply_by_links
from harness import Bench, MissingPeer
from suites.parity import print_row, witness_of


@dataclass
class Load:
    model: str
    keys: dlio_peer.Keys
    limits: Sequence[Mapping[str, str]]
    most_points: float
    most_points_uncalibrated: float | None = None
    distinct_files: int | None = None  # where all would not fit in memory


def unet3d(divisor: int) -> dlio_peer.Keys:
    sizes = ("dataset.record_length_bytes", "dataset.record_length_bytes_stdev")
    return {key: int(str(dlio_peer.MODELS["unet3d"][key])) // divisor for key in sizes}


LOADS = {
    "RetinaNet": Load(
        "retinanet",
        {"dataset.num_files_train": 3600},
        [{"OPEN_MS": "15.5"}, {"OPEN_MS": "16.2"}, {"MIB_PER_S": "128"}, {"MIB_PER_S": "135"}],
        most_points=2,
        most_points_uncalibrated=4,
    ),
    "UNet3D, an eighth": Load(
        "unet3d",
        {**unet3d(8), "dataset.num_files_train": 448},
        [{"OPEN_MS": "95"}, {"MIB_PER_S": "620"}],
        most_points=4,
    ),
    "UNet3D, a half": Load(
        "unet3d",
        {
            **unet3d(2),
            "dataset.num_files_train": 140,
            "reader.read_threads": 2,
            "train.computation_time": 0.5,
        },
        [{"OPEN_MS": "90"}, {"MIB_PER_S": "830"}],
        most_points=4,
    ),
    "UNet3D, whole": Load(
        "unet3d",
        {
            "dataset.record_length_bytes_stdev": 0,
            "dataset.num_files_train": 168,
            "reader.read_threads": 2,
            "train.computation_time": 1,
        },
        [{"OPEN_MS": "200"}, {"MIB_PER_S": "760"}],
        most_points=4,
        distinct_files=14,
    ),
}


class Rig:
    """A dataset, and a client profile from one run of DLIO on it without limits."""

    def __init__(self, bench: Bench, folder: Path, load: Load) -> None:
        self.bench, self.folder, self.model = bench, folder, load.model
        self.keys = {**load.keys, "train.epochs": 1}
        self.prefix = [witness_of(bench), folder / "backing", folder / "mount", folder / "counts.json"]
        datagen = f"whatif training {load.model} datagen -dd"
        files = int(str(load.keys["dataset.num_files_train"]))
        generated = {**self.keys, "dataset.num_files_train": load.distinct_files or files}
        bench.stoker(datagen, folder / "backing", *dlio_peer.params(generated))
        if load.distinct_files:
            multiply_by_links(folder / "backing" / load.model / "train", files)
        self.dlio({}, calibrates=True)

    def dlio(self, limits: Mapping[str, str], calibrates: bool = False) -> float:
        with dlio_peer.invocation(self.model, self.folder / "mount", 1, self.keys) as dlio:
            self.bench.measure([*self.prefix, *dlio.command], {**dlio.env, **limits})
            if calibrates:
                profile = self.folder / "client.json"
                self.bench.measure([self.bench.binary, "calibrate", dlio.output, "--output", profile])
            return float(dlio.metric["train_au_mean_percentage"])

    def stoker(self, limits: Mapping[str, str], calibrated: bool) -> Any:
        words = f"whatif training {self.model} run --cache-control none --json --quiet".split()
        flags = ["-dd", self.folder / "mount", "-rd", self.folder / "results"]
        if calibrated:
            flags += ["--client-profile", self.folder / "client.json"]
        command = [*self.prefix, self.bench.binary, *words, *flags, *dlio_peer.params(self.keys)]
        return self.bench.measure(command, limits, (0, 1, 4)).json["metrics"]


def compare_under(rig: Rig, load: Load, title: str, limits: Mapping[str, str]) -> None:
    own: list[float] = []
    real: list[float] = []
    bounds = {True: load.most_points, False: load.most_points_uncalibrated}
    predicted: dict[bool, list[float]] = {calibrated: [] for calibrated in bounds}
    for turn in range(rig.bench.rounds):
        # The order of unlike files moves a short epoch's AU by points, and one seed would repeat its luck.
        rig.keys["train.seed"] = 123 + turn
        real.append(rig.dlio(limits))
        for calibrated in (each for each, bound in bounds.items() if bound is not None):
            metrics = rig.stoker(limits, calibrated)
            predicted[calibrated].append(metrics["official"]["au_percent"])
            if calibrated:
                own.append(metrics["au_percent"])

    def listed(figures: Sequence[float]) -> str:
        return ", ".join(f"{au:.1f}" for au in figures)

    def judged(calibrated: bool) -> str:
        bound = bounds[calibrated]
        if bound is None:
            return ""
        apart = statistics.mean(predicted[calibrated]) - statistics.mean(real)
        missed = abs(apart) > bound
        rig.bench.missed += missed
        return f"{listed(predicted[calibrated])} ({apart:+.1f})" + (" MISSED" if missed else "")

    print_row(title, listed(own), listed(real), judged(True), judged(False))


def run(bench: Bench) -> None:
    dlio_peer.program()
    if not witness_of(bench).exists() or os.geteuid() != 0:
        raise MissingPeer(f"this needs root, and the witness at {witness_of(bench)}")
    print_row("Case", "Stoker", "DLIO", "Calibrated", "Uncalibrated")
    print_row(*["---"] * 5)
    for name, load in LOADS.items():
        cases = {
            name + "".join(f", {key}={value}" for key, value in each.items()): each for each in load.limits
        }
        cases = {title: limits for title, limits in cases.items() if bench.wants(title)}
        if not cases:
            continue
        with bench.folder(memory=True) as folder:
            rig = Rig(bench, folder, load)
            for title, limits in cases.items():
                compare_under(rig, load, title, limits)
