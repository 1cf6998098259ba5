"""Capture, replay and the derived workload against a real PyTorch job, and a replay's own speed."""

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import dlio_peer
from harness import MIB, Bench, Figures, MissingPeer, Target
from suites.parity import witness_of

JOB = Path(__file__).parents[1] / "torch_job.py"
# From where storage keeps up to where it halves the job's speed.
LIMITS: Mapping[str, list[dict[str, str]]] = {
    "jpeg": [{"OPEN_MS": "2"}, {"OPEN_MS": "7"}, {"MIB_PER_S": "5.5"}],
    "tar": [{"READ_MS": "0.2"}, {"READ_MS": "0.8"}, {"MIB_PER_S": "5.5"}],
}


class Rig:
    """One kind of the job, its trace from tmpfs, and what Stoker makes of that."""

    def __init__(self, bench: Bench, folder: Path, kind: str) -> None:
        self.bench, self.folder, self.kind = bench, folder, kind
        self.backing, self.mount = folder / "backing", folder / "mount"
        self.trace, self.workload = folder / f"{kind}.trace", folder / f"{kind}-job.yaml"
        self.witness = [witness_of(bench), self.backing, self.mount, folder / "counts.json"]
        self.captured()
        bench.measure([bench.binary, "profile", self.trace, "--output", self.workload])
        bench.stoker("whatif training", self.workload, "datagen", "-dd", self.backing)
        bench.stoker("whatif replay datagen --trace", self.trace, "-dd", self.backing)

    def job(self, root: Path, *before: object, limits: Mapping[str, str] | None = None) -> Figures:
        command = [*before, dlio_peer.program().with_name("python"), JOB, self.kind, root]
        return {"seconds": self.bench.measure(command, limits).json["loop_s"]}

    def captured(self) -> Figures:
        return self.job(
            self.backing, self.bench.binary, "capture", "-dd", self.backing, "-o", self.trace, "--"
        )

    def witnessed(self, limits: Mapping[str, str], *words: object) -> Figures:
        flags = [
            "run",
            "-dd",
            self.mount,
            "-rd",
            self.folder / "results",
            "--cache-control",
            "none",
            "--json",
        ]
        run = self.bench.measure(
            [*self.witness, self.bench.binary, "whatif", *words, *flags], limits, (0, 1, 4)
        )
        metrics = run.json["metrics"]
        return {"seconds": sum(part["duration_s"] for part in metrics.get("epochs", [metrics]))}

    def counts(self, replays: bool) -> Figures:
        if replays:
            self.witnessed({}, "replay", "--trace", self.trace)
        else:
            self.job(self.mount, *self.witness)
        counts: Figures = json.loads((self.folder / "counts.json").read_text())
        return counts


def beside_pytorch(bench: Bench, kind: str) -> None:
    calls = f"PyTorch, {kind}: the replay's calls against the job's"
    cost = f"PyTorch, {kind}: captured against alone"
    cases = {f"PyTorch, {kind}: the derived workload against the job, {each}": each for each in LIMITS[kind]}
    if not any(map(bench.wants, [calls, cost, *cases])):
        return
    python = dlio_peer.program().with_name("python")
    if os.geteuid() != 0 or not list(python.parents[1].glob("lib/*/site-packages/webdataset")):
        raise MissingPeer("this needs root, and webdataset in DLIO's environment")
    with bench.folder(memory=True) as folder:
        (folder / "backing").mkdir()
        bench.measure([python, JOB, "make", folder / "backing"])
        rig = Rig(bench, folder, kind)
        equal = dict.fromkeys(("read_opens", "bytes_read"), Target(1, 1))
        bench.compare(calls, partial(rig.counts, True), partial(rig.counts, False), equal)
        for title, limits in cases.items():
            derived = partial(rig.witnessed, limits, "training", rig.workload)
            real = partial(rig.job, rig.mount, *rig.witness, limits=limits)
            bench.compare(title, derived, real, {"seconds": Target(0.95, 1.05)})
        bench.compare(cost, rig.captured, partial(rig.job, rig.backing), {"seconds": Target(at_most=1.05)})


def write_trace(path: Path, calls: int) -> None:
    """Four threads that open, read and close 10,000 files again and again, without a pause."""
    files = 10_000
    with path.open("w") as trace:
        trace.write('{"format":"stoker-trace","format_version":1}\n')
        trace.writelines(f"file\t0\t{number}\t\n" for number in range(files))
        for handle in range(1, calls // 4 + 1):
            rest = f"\t{(handle - 1) % 4}\t{handle // 100}\t0\t{handle % files + 1}\t{handle}\t"
            trace.write(
                f"open{rest}0\t8192\t0\nread{rest}0\t4096\t4096\nread{rest}4096\t4096\t4096\nclose{rest}0\t0\t0\n"
            )
        trace.write(f"end\t{calls // 400}\t0\n")


def replay_speed(bench: Bench, trace: Path) -> Figures:
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    words = ["whatif", "replay", "run", "null", "--trace", trace, "-rd", trace.with_name("results"), "--json"]
    run = bench.measure([*one_core, bench.binary, *words], codes=(0, 1, 4))
    return {"calls a second": run.json["metrics"]["calls"] / run.wall_s, "MiB": run.peak_memory_bytes / MIB}


def run(bench: Bench) -> None:
    for calls in (1_000_000, 10_000_000):
        title = f"replay of {calls:,} calls on the null store, one core"
        if bench.wants(title):
            with bench.folder() as folder:
                write_trace(folder / "job.trace", calls)
                targets = {"calls a second": Target(at_least=500_000), "MiB": Target(at_most=100)}
                bench.report(title, partial(replay_speed, bench, folder / "job.trace"), targets)
    for kind in LIMITS:
        beside_pytorch(bench, kind)
