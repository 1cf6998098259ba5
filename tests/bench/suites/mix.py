"""Whether the workloads of a mix disturb each other when there is no storage to share."""

from functools import partial

from harness import Bench, Figures, Target

MIX = """
duration: 4s
store: null
workloads:
  - {workload: vectordb, num_vectors: 100000, run: {num_query_processes: 8, arrival_rate: 1000}}
  - {workload: training, model: retinanet, num_accelerators: 4}
"""
NEIGHBOURS = {
    "a save a second": "{workload: checkpointing, model: llama3-8b, scale: 0.01, pause: 1s, alone: false}",
    "a writer that takes every core": "{workload: scratch, alone: false}",
}


def p99_moved(bench: Bench, neighbour: str) -> Figures:
    with bench.folder(memory=True) as folder:
        (folder / "mix.yaml").write_text(f"{MIX}  - {neighbour}\n")
        workloads = bench.stoker("mix", folder / "mix.yaml").json["metrics"]["workloads"]
    return {
        f"ms of {name}'s P99": abs(1e3 * workloads[name]["shared"]["cost"]["p99_s"])
        for name in ("vectordb", "training")
    }


def run(bench: Bench) -> None:
    targets = {f"ms of {name}'s P99": Target(at_most=1) for name in ("vectordb", "training")}
    for title, neighbour in NEIGHBOURS.items():
        bench.report(f"Null store, beside {title}", partial(p99_moved, bench, neighbour), targets)
