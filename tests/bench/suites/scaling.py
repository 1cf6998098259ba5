"""What ten times the work costs the client, and what a day-long run holds in memory and saves."""

import time
from collections.abc import Callable
from functools import partial

from harness import MIB, Bench, Figures, Measured, Target
from suites.live import watched
from suites.own_job import write_trace

TRAINING = "whatif training retinanet run null -p train.epochs=1 train.computation_time=0"
REPLAY = "whatif replay run null -rd {folder}/results --trace"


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


def requests(bench: Bench, flags: str) -> Figures:
    run = bench.stoker(f"whatif io run null --threads 1 {flags}")
    return cost(run, run.json["metrics"]["latency_s"]["request"]["count"])


def verified(bench: Bench, writing: str) -> Figures:
    with bench.folder() as folder:
        written = bench.stoker(f"whatif io {writing} -dd", folder / "data", "-rd", folder / "results")
        run = bench.measure([bench.binary, "verify", written.json["run_dir"], "--json", "--quiet"])
    return cost(run, run.json["metrics"]["promised"])


def verified_files(bench: Bench, files: int) -> Figures:
    return verified(bench, f"datagen --file-size 4KiB --size {4 * files}KiB")


def verified_blocks(bench: Bench, times: int) -> Figures:
    return verified(
        bench, f"run --read-percent 0 --sync --depth 64 --size {20 * times}MiB --duration {times / 2}"
    )


def served(bench: Bench, seconds: int, ranks: int) -> Figures:
    """An operation is one second of one rank."""
    hosts = ["--hosts", ",".join(["localhost"] * ranks), "--allow-run-as-root"] * (ranks > 1)
    with bench.folder(memory=True) as folder, watched(folder) as flags:
        run = bench.stoker(f"whatif io run null --rate {10 * ranks} --duration {seconds}", *hosts, *flags)
    return cost(run, seconds * ranks)


def captured(bench: Bench, calls: int) -> Figures:
    """The job's own reads are counted too."""
    with bench.folder(memory=True) as folder:
        data = folder / "data"
        data.mkdir()
        (data / "file").write_bytes(bytes(calls))
        job = ["dd", f"if={data}/file", "of=/dev/null", "bs=1"]
        run = bench.measure([bench.binary, "capture", "-dd", data, "-o", folder / "job.trace", "--", *job])
    return cost(run, calls)


def traced(bench: Bench, command: str, calls: int) -> Figures:
    with bench.folder(memory=True) as folder:
        write_trace(folder / "job.trace", calls)
        words = command.format(folder=folder).split()
        return cost(bench.measure([bench.binary, *words, folder / "job.trace"], codes=(0, 1, 4)), calls)


def meter_log(bench: Bench, lines: int) -> Figures:
    """A line a second, up to the end of a run."""
    with bench.folder(memory=True) as folder:
        run_dir = bench.stoker("whatif io run null --rate 10 --duration 1 -rd", folder).json["run_dir"]
        log = folder / "meter.csv"
        end = int(time.time()) + 2
        with log.open("w") as out:
            out.write("time,power (W)\n")
            out.writelines(f"{second},{400 + second % 97}\n" for second in range(end - lines, end))
        run = bench.measure([bench.binary, "report", run_dir, "--power", log], codes=(0, 1, 4))
    assert " W" in run.output, "the log gave the run no watts"
    return {"MiB": run.peak_memory_bytes / MIB, "CPU s": run.cpu_s}


def long_run(bench: Bench, workload: str, hours: int) -> Figures:
    settings = {"STOKER_BENCH_WORKLOAD": workload, "STOKER_BENCH_HOURS": str(hours)}
    run = bench.google_benchmark_process("long_run", settings)
    return {"MiB": run.peak_memory_bytes / MIB, "MiB saved": run.json["benchmarks"][0]["saved_bytes"] / MIB}


def run(bench: Bench) -> None:
    # With the most memory that ten times as many may need: some have a state each.
    growths: dict[str, tuple[Callable[[int], Figures], float]] = {
        "files and steps": (lambda times: training(bench, 8, 480_000 * times), 1.1),
        "accelerators": (lambda times: training(bench, 200 * times, 480_000 * times), 10),
        "KV users": (lambda times: users(bench, 200 * times), 10),
        "vectors": (lambda times: vectors(bench, 10**8 * times), 1.1),
        "seconds of io": (lambda times: requests(bench, f"--duration {times / 2}"), 1.1),
        "depth of io": (lambda times: requests(bench, f"--duration 1 --depth {1024 * times}"), 10),
        "files of io": (
            lambda times: requests(bench, f"--duration 1 --file-size 1MiB --size {100 * times}GiB"),
            1.1,
        ),
        "files to verify": (lambda times: verified_files(bench, 10_000 * times), 10),
        "blocks to verify": (lambda times: verified_blocks(bench, times), 10),
        "calls captured": (lambda times: captured(bench, 300_000 * times), 1.1),
        "calls profiled": (lambda times: traced(bench, "profile", 400_000 * times), 1.1),
        "calls replayed": (lambda times: traced(bench, REPLAY, 400_000 * times), 1.1),
        "seconds served live": (lambda times: served(bench, 6 * times, 1), 1.1),
        "ranks served live": (lambda times: served(bench, 5, 2 * times), 10),
    }
    for name, (measure, memory) in growths.items():
        targets = {"CPU µs for each operation": Target(at_most=1.25), "MiB": Target(at_most=memory)}
        bench.compare(f"Ten times the {name}", partial(measure, 10), partial(measure, 1), targets)
    bench.report(
        "A meter log of three million lines",
        partial(meter_log, bench, 3_000_000),
        {"MiB": Target(at_most=64), "CPU s": Target()},
    )
    for workload in ("training", "kvcache", "vectordb", "scratch"):
        bench.compare(
            f"24 hours of {workload} against 6, on the virtual clock",
            partial(long_run, bench, workload, 24),
            partial(long_run, bench, workload, 6),
            {"MiB": Target(at_most=1.25), "MiB saved": Target(at_most=1.25)},
        )
