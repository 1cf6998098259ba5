"""What benchmark suites share. A suite is a module in suites/ with `def run(bench: Bench) -> None`."""

import json
import mmap
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

GIB = 1 << 30
MIB = 1 << 20
PEERS = Path(os.environ.get("STOKER_PEERS", Path.home() / ".cache" / "stoker" / "peers"))

Figures = Mapping[str, float]


class MissingPeer(Exception):
    """A peer that cannot be installed is reported as such, never estimated."""


@dataclass
class Measured:
    """One finished process, with its children."""

    output: str
    wall_s: float
    cpu_s: float
    peak_memory_bytes: int

    @property
    def json(self) -> Any:
        return json.loads(self.output[self.output.index("{") :])


@dataclass
class Target:
    at_least: float | None = None
    at_most: float | None = None

    def judge(self, value: float) -> str:
        if self.at_least is not None and self.at_most is not None:
            is_met = self.at_least <= value <= self.at_most
            return f"target {self.at_least:.4g} to {self.at_most:.4g}: {'met' if is_met else 'MISSED'}"
        if self.at_least is not None:
            return f"target ≥ {self.at_least:.4g}: {'met' if value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            return f"target ≤ {self.at_most:.4g}: {'met' if value <= self.at_most else 'MISSED'}"
        return ""


def evict(file: Path) -> None:
    with file.open("rb") as opened:
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def touch_free_memory(size: int) -> None:
    """Call just before a run. A hypervisor takes free pages back, and their next use costs 30 times more."""
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for at in range(0, size, mmap.PAGESIZE):
            memory[at] = 1


def start_cold(files: Sequence[Path]) -> None:
    for file in files:
        evict(file)
    touch_free_memory(5 * GIB)


class Bench:
    def __init__(self, binary: Path, disk: Path, rounds: int, only: str) -> None:
        self.binary = binary
        self.rounds = rounds
        self.missed = 0
        self.only_matched = not only
        self._disk = disk
        self._only = only.lower()

    def wants(self, title: str) -> bool:
        """Whether --only leaves this measurement in; ask before an expensive set-up."""
        is_wanted = self._only in title.lower()
        self.only_matched |= is_wanted
        return is_wanted

    @contextmanager
    def folder(self, memory: bool = False) -> Iterator[Path]:
        """A new folder on the disk under test, or on tmpfs, that is removed afterwards."""
        with tempfile.TemporaryDirectory(dir="/dev/shm" if memory else self._disk, prefix="bench-") as name:
            yield Path(name)

    def measure(
        self, command: Sequence[object], env: Mapping[str, str] | None = None, codes: Sequence[int] = (0,)
    ) -> Measured:
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            started = time.monotonic()
            words = [str(word) for word in command]
            # A direct child's peak memory would include this process's own.
            timed = ["time", "--quiet", "--format=\n%M", *words]
            child = subprocess.Popen(timed, stdout=out, stderr=err, env={**os.environ, **(env or {})})
            _, status, usage = os.wait4(child.pid, 0)
            wall_s = time.monotonic() - started
            child.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            if child.returncode not in codes:
                raise RuntimeError(f"{' '.join(words)} exited {child.returncode}:\n{err.read()[-3000:]}")
            peak_kib = int(err.read().split()[-1])
            return Measured(out.read(), wall_s, usage.ru_utime + usage.ru_stime, peak_kib * 1024)

    def stoker(self, words: str, *more: object, env: Mapping[str, str] | None = None) -> Measured:
        """Runs a workload with --json; a miss is still a measurement, whoever is to blame for it."""
        with self.folder(memory=True) as results:
            settings = {"MLPSTORAGE_RESULTS_DIR": str(results), **(env or {})}
            run = self.measure([self.binary, *words.split(), *more, "--json", "--quiet"], settings, (0, 1, 4))
        undecided = {"miss_explained", "epoch_too_short"} & {each["id"] for each in run.json["findings"]}
        if run.json["verdict"] == "invalid" and not undecided:
            raise RuntimeError(f"{words} is invalid: {run.json['findings']}")
        return run

    def fio(self, *options: str) -> Measured:
        """fio on io_uring with one group of jobs: `.json["jobs"][0]["read"]["bw_bytes"]`."""
        return self.measure(
            ["fio", "--output-format=json", "--group_reporting", "--ioengine=io_uring", *options]
        )

    def google_benchmark_process(self, name: str, env: Mapping[str, str] | None = None) -> Measured:
        """Runs one benchmark of tests/bench/*.cpp."""
        program = self.binary.with_name("stoker_bench")
        return self.measure([program, f"--benchmark_filter=^{name}(/|$)", "--benchmark_format=json"], env)

    def google_benchmark(self, name: str, env: Mapping[str, str] | None = None) -> Any:
        """Google Benchmark's record of one benchmark."""
        return self.google_benchmark_process(name, env).json["benchmarks"][0]

    def peer_python(self, name: str, *requirements: str) -> Path:
        """The interpreter of a venv that holds a peer from PyPI."""
        venv = PEERS / "bench" / name
        if not (venv / "installed").exists():
            pip = [str(venv / "bin" / "pip"), "install", "--quiet", *requirements]
            for command in (["python3", "-m", "venv", str(venv)], pip):
                if subprocess.run(command, check=False).returncode != 0:
                    raise MissingPeer(f"{name} cannot be installed")
            (venv / "installed").touch()
        return venv / "bin" / "python"

    def compare(
        self,
        title: str,
        ours: Callable[[], Figures],
        peer: Callable[[], Figures],
        targets: Mapping[str, Target],
    ) -> None:
        """Alternates the two, and prints Stoker ÷ peer for each figure that has a target."""
        if not self.wants(title):
            return
        pairs = []
        for turn in range(self.rounds):
            pairs.append((ours(), peer()) if turn % 2 == 0 else (peer(), ours())[::-1])
        for figure, target in targets.items():
            mine, theirs = (statistics.median(pair[side][figure] for pair in pairs) for side in (0, 1))
            ratios = [pair[0][figure] / pair[1][figure] for pair in pairs]
            self._print(f"{title}, {figure}", ratios, f" × ({mine:.4g} against {theirs:.4g})", target)

    def report(self, title: str, ours: Callable[[], Figures], targets: Mapping[str, Target]) -> None:
        """For figures that have no peer."""
        if not self.wants(title):
            return
        runs = [ours() for _ in range(self.rounds)]
        for figure, target in targets.items():
            self._print(f"{title}, {figure}", [run[figure] for run in runs], "", target)

    def _print(self, title: str, values: Sequence[float], detail: str, target: Target) -> None:
        middle = statistics.median(values)
        verdict = target.judge(middle)
        self.missed += "MISSED" in verdict
        spread = f"spread {min(values):.4g} to {max(values):.4g}"
        print(f"{title}\n    {middle:.4g}{detail}; {spread}; {verdict}".rstrip("; "), flush=True)
