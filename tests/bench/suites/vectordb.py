"""Native vector search against Microsoft's diskannpy, and the synthetic graph against fio."""

import json
import os
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from harness import MIB, Bench, Figures, Target

VECTORS = 100_000
DIMENSION = 128
LISTS = (10, 14, 20, 30)
QUERIES = 6000  # at each list size
RECALL = 0.95
BUILD_MIB = 200  # less than the vectors take
CORES = len(os.sched_getaffinity(0))
# The peer needs a thread for each query in flight, so it is also given more threads than cores.
IN_FLIGHT = (CORES, 8 * CORES)
SHAPE = ["--num-vectors", VECTORS, "--dimension", DIMENSION, "--max-degree", 64, "--search-list-size", 100]
PEER = Path(__file__).parents[1] / "peers" / "diskann.py"


def qps_at_recall(curve: list[Figures]) -> float:
    """Between the two list sizes whose recalls enclose RECALL."""
    above = next(i for i, point in enumerate(curve) if point["recall"] >= RECALL)
    low, high = curve[max(above - 1, 0)], curve[above]
    share = (RECALL - low["recall"]) / (high["recall"] - low["recall"]) if above else 0
    return 1 / ((1 - share) / low["qps"] + share / high["qps"])


def our_search(bench: Bench, folder: Path, clients: int, lists: tuple[int, ...]) -> Any:
    sweep = ["--search-ef", ",".join(map(str, lists)), "--queries", QUERIES, "--num-query-processes", clients]
    where = ["--storage-root", folder, "--results-dir", folder / "results"]
    if folder.is_relative_to("/dev/shm"):
        where += ["--cache-control", "none"]
    return bench.stoker("whatif vectordb DISKANN run", *where, *sweep).json


def compare_searches(bench: Bench, title: str, python: Path, folder: Path) -> None:
    def ours(clients: int) -> Figures:
        return {"QPS": qps_at_recall(our_search(bench, folder, clients, LISTS)["metrics"]["curve"])}

    def peer(threads: int) -> Figures:
        curve = bench.measure([python, PEER, "search", folder, threads, json.dumps(LISTS), QUERIES]).json[
            "curve"
        ]
        return {"QPS": qps_at_recall(curve)}

    for clients in IN_FLIGHT:
        bench.compare(
            f"{title}, {clients} queries in flight",
            partial(ours, clients),
            partial(peer, clients),
            {"QPS": Target(at_least=1.5)},
        )


def against_the_disk(bench: Bench) -> None:
    """fio makes a search's rounds of reads with none of its arithmetic: no search can make more."""
    title = "vectordb: a search's reads against fio's"
    if not bench.wants(title):
        return

    def ours(folder: Path, clients: int) -> Figures:
        point = our_search(bench, folder, clients, (LISTS[-1],))["metrics"]["curve"][0]
        return {"reads a second": point["qps"] * point["reads_per_query"]}

    def fio(folder: Path, clients: int) -> Figures:
        run = bench.fio(
            *("--name=nodes", "--rw=randread", "--bs=4k", "--direct=1", "--readonly", f"--numjobs={clients}"),
            *("--iodepth=8", "--iodepth_batch_submit=8", "--iodepth_batch_complete_min=8"),
            *("--fixedbufs", "--registerfiles", "--norandommap", "--gtod_reduce=1", "--thread"),
            *("--time_based", "--runtime=2", f"--filename={folder}/stoker_diskann/nodes-0.bin"),
        )
        return {"reads a second": run.json["jobs"][0]["read"]["iops"]}

    with bench.folder() as folder:
        bench.stoker("whatif vectordb DISKANN datagen --storage-root", folder, *SHAPE)
        for clients in IN_FLIGHT:
            sides = partial(ours, folder, clients), partial(fio, folder, clients)
            targets = {"reads a second": Target(at_least=0.97)}
            bench.compare(f"{title}, {clients} queries in flight", *sides, targets)


def against_diskannpy(bench: Bench) -> None:
    build_title = "vectordb: building 100,000 × 128 against diskannpy"
    search_title = f"vectordb: search at recall {RECALL} against diskannpy"
    if not bench.wants(build_title) and not bench.wants(search_title):
        return
    python = bench.peer_python("diskannpy", "diskannpy==0.7.0")
    with bench.folder() as folder, bench.folder(memory=True) as in_memory:

        def our_build() -> Figures:
            run = bench.stoker("whatif vectordb DISKANN datagen --force --storage-root", folder, *SHAPE)
            return {"seconds": run.wall_s}

        our_build()
        answers = Path(our_search(bench, folder, 1, (100,))["run_dir"]) / "answers.json"
        confirmed = bench.measure([python, PEER, "export", folder, answers]).json
        bench.report(f"{search_title}: a list of 100", lambda: confirmed, {"recall": Target(at_least=0.95)})
        # The peer's build takes minutes, so all rounds share one.
        peer_build = bench.measure([python, PEER, "build", folder, CORES]).json
        bench.compare(build_title, our_build, lambda: peer_build, {"seconds": Target(at_most=1.5)})

        compare_searches(bench, f"{search_title} on disk", python, folder)
        # Both make about the same reads, so a disk can hold both to one rate. Memory shows their own.
        shutil.copytree(folder, in_memory, dirs_exist_ok=True)
        compare_searches(bench, f"{search_title} on tmpfs", python, in_memory)


def on_the_synthetic_graph(bench: Bench) -> None:
    title = "vectordb: 8 KiB random reads of the synthetic graph against fio"
    if not bench.wants(title):
        return
    with bench.folder() as folder:
        root = ["--storage-root", folder]
        bench.stoker("whatif vectordb DISKANN datagen --distribution synthetic --num-vectors 250000", *root)

        def ours() -> Figures:
            run = bench.stoker("whatif vectordb DISKANN run --runtime 3 --num-query-processes 16", *root)
            return {"reads per CPU second": run.json["metrics"]["query_read_bytes"] / 8192 / run.cpu_s}

        def fio() -> Figures:
            run = bench.fio(
                *("--name=nodes", "--rw=randread", "--bs=8k", "--offset=4k", "--direct=1", "--readonly"),
                *(f"--numjobs={CORES}", f"--iodepth={max(128 // CORES, 8)}"),
                *("--iodepth_batch_submit=8", "--iodepth_batch_complete_max=64"),
                *("--fixedbufs", "--registerfiles", "--norandommap", "--gtod_reduce=1", "--thread"),
                *("--time_based", "--runtime=3", f"--filename={folder}/stoker_diskann/nodes-0.bin"),
            )
            return {"reads per CPU second": run.json["jobs"][0]["read"]["total_ios"] / run.cpu_s}

        bench.compare(title, ours, fio, {"reads per CPU second": Target(at_least=1.1)})


def memory_figures(bench: Bench, index: str) -> Figures:
    """At 1,536 dimensions, where the codes of 36,000 more vectors take 17.6 MiB."""
    beyond = []
    for vectors in (4000, 40_000):
        with bench.folder() as folder:
            words, root = f"whatif vectordb {index}", ["--storage-root", folder]
            shape = f"--num-vectors {vectors} --search-list-size 24 --build-memory {BUILD_MIB}MiB"
            build = bench.stoker(f"{words} datagen {shape}", *root)
            run = bench.stoker(f"{words} run --queries 100 --num-query-processes 16", *root)
        beyond.append((run.peak_memory_bytes - run.json["metrics"]["engine"]["resident_bytes"]) / MIB)
    return {
        "search MiB beyond the codes": beyond[1],
        "its growth from a tenth of the vectors": beyond[1] - beyond[0],
        "build MiB": build.peak_memory_bytes / MIB,
    }


def memory(bench: Bench) -> None:
    targets = {
        "search MiB beyond the codes": Target(at_most=200),
        "its growth from a tenth of the vectors": Target(at_most=4),
        "build MiB": Target(at_most=BUILD_MIB),
    }
    for index in ("DISKANN", "AISAQ"):
        title = f"vectordb: {index}'s memory at 40,000 × 1,536"
        bench.report(title, partial(memory_figures, bench, index), targets)


def run(bench: Bench) -> None:
    against_diskannpy(bench)
    against_the_disk(bench)
    on_the_synthetic_graph(bench)
    memory(bench)
