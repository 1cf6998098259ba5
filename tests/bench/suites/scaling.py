"""What ten times the work costs the client, and what a day-long run holds in memory and saves."""

from collections.abc import Callable
from functools import partial

from harness import MIB, Bench, Figures, Measured, Target

TRAINING = "whatif training retinanet run null -p train.epochs=1 train.computation_time=0"


def cost(run: Measured, work: float) -> Figures:
    return {"CPU µs for each operation": run.cpu_s / work * 1e6, "MiB": run.peak_memory_bytes / MIB}


def training(bench: Bench, accelerators: int, files: int) -> Figures:
    return cost(bench.stoker(f"{TRAINING} dataset.num_files_train={files} -na {accelerators}"), files)


def users(bench: Bench, count: int) -> Figures:
    flags = f"--option 1 --trials 1 --duration 2 --scale 0.0001 --num-users {count}"
    run = bench.stoker(f"whatif kvcache run null {flags}")
    return cost(run, run.json["metrics"]["options"]["1"]["requests"])


def vectors(bench: Bench, count: int) -> Figures:
    flags = f"--distribution synthetic --queries 500 --num-vectors {count}"
    return cost(bench.stoker(f"whatif vectordb AISAQ run null {flags}"), 500)


def long_run(bench: Bench, workload: str, hours: int) -> Figures:
    settings = {"STOKER_BENCH_WORKLOAD": workload, "STOKER_BENCH_HOURS": str(hours)}
    run = bench.google_benchmark_process("long_run", settings)
    return {"MiB": run.peak_memory_bytes / MIB, "MiB saved": run.json["benchmarks"][0]["saved_bytes"] / MIB}


def run(bench: Bench) -> None:
    # With the most memory that ten times as many may need: accelerators and users each have a state.
    growths: dict[str, tuple[Callable[[int], Figures], float]] = {
        "files and steps": (lambda times: training(bench, 8, 480_000 * times), 1.1),
        "accelerators": (lambda times: training(bench, 200 * times, 480_000 * times), 10),
        "KV users": (lambda times: users(bench, 200 * times), 10),
        "vectors": (lambda times: vectors(bench, 10**8 * times), 1.1),
    }
    for name, (measure, memory) in growths.items():
        targets = {"CPU µs for each operation": Target(at_most=1.25), "MiB": Target(at_most=memory)}
        bench.compare(f"Ten times the {name}", partial(measure, 10), partial(measure, 1), targets)
    for workload in ("training", "kvcache", "vectordb", "scratch"):
        bench.compare(
            f"24 hours of {workload} against 6, on the virtual clock",
            partial(long_run, bench, workload, 24),
            partial(long_run, bench, workload, 6),
            {"MiB": Target(at_most=1.25), "MiB saved": Target(at_most=1.25)},
        )
