"""KV traces: a replay against `lmcache bench l2`, the time of a capacity curve, and memory."""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lmcache_peer
from harness import GIB, MIB, Bench, Figures, Target, touch_free_memory

BLOCK_BYTES = 32 * MIB  # 256 tokens of Llama 3.1 8B
KEYS, ROUNDS = 8, 8
AGENTS = Path(__file__).parents[3] / "configs" / "workloads" / "kvcache" / "traces" / "agent.yaml"
SIZE = "whatif kvcache datasize --trace"


def save_trace(path: Path, prompts: list[range], tokens: int) -> Path:
    with path.open("w") as file:
        for number, ids in enumerate(prompts):
            request = {"timestamp": 100 * number, "input_length": tokens * len(ids), "hash_ids": list(ids)}
            file.write(json.dumps(request) + "\n")
    return path


def replay(bench: Bench, direct: bool, rounds: int) -> tuple[float, float]:
    """Each block is written once and read once. Returns the seconds of that, and the command's CPU."""
    with bench.folder(memory=True) as inputs, bench.folder(memory=not direct) as folder:
        prompts = [range(KEYS * n, KEYS * (n + 1)) for n in range(rounds)]
        trace = save_trace(inputs / "trace.jsonl", 2 * prompts, 256)
        words = (
            "whatif kvcache run --preset lmcache --trace-block-tokens 256 --speed 1e4 --cache-control none"
        )
        run = bench.stoker(words, "--trace", trace, "--cache-dir", folder, *["--o-direct"] * direct)
    did = run.json["metrics"]["trace"]
    assert (did["read_blocks"], did["written_blocks"], did["block_bytes"]) == (
        *[KEYS * rounds] * 2,
        BLOCK_BYTES,
    )
    return KEYS * rounds * BLOCK_BYTES / did["write_bytes_per_s"], run.cpu_s


def lmcache(bench: Bench, direct: bool, rounds: int) -> tuple[float, float]:
    with bench.folder(memory=True) as outputs, bench.folder(memory=not direct) as folder:
        output = outputs / "bench.json"
        command = lmcache_peer.command(folder, BLOCK_BYTES, KEYS, rounds, direct, output)
        cpu_s = bench.measure(command, lmcache_peer.ENVIRONMENT).cpu_s
        return lmcache_peer.seconds(output), cpu_s


def stores_and_loads(side: Callable[[int], tuple[float, float]]) -> Figures:
    round_gib = 2 * KEYS * BLOCK_BYTES / GIB
    touch_free_memory(GIB)
    _, start_cpu_s = side(1)
    touch_free_memory(ROUNDS * KEYS * BLOCK_BYTES + 2 * GIB)
    seconds, cpu_s = side(ROUNDS)
    return {
        "GiB/s": ROUNDS * round_gib / seconds,
        "CPU s": cpu_s,
        "CPU s for each further GiB": (cpu_s - start_cpu_s) / ((ROUNDS - 1) * round_gib),
    }


def curve(bench: Bench) -> Figures:
    run = bench.stoker(SIZE, os.environ.get("STOKER_KV_TRACE") or "agent")
    return {"seconds": run.wall_s, "million references": run.json["metrics"]["trace"]["blocks"] / 1e6}


def curve_cost(bench: Bench, times: int) -> Figures:
    """The curve ends with a cache that holds every block, so ten times the agents hold ten times as many."""
    with bench.folder(memory=True) as folder:
        agents = folder / "agents.yaml"
        agents.write_text(AGENTS.read_text().replace("conversations: 37", f"conversations: {37 * times}"))
        run = bench.stoker(SIZE, agents)
    trace = run.json["metrics"]["trace"]
    return {
        "bytes for each block held": run.peak_memory_bytes / trace["written_blocks"],
        "CPU µs for each reference": run.cpu_s / trace["blocks"] * 1e6,
    }


def replay_cost(bench: Bench, times: int) -> Figures:
    """About the requests and blocks of an hour of chat, `times` over, through a cache of one size."""
    with bench.folder(memory=True) as folder:
        prompts = [range(24 * (n // 2), 24 * (n // 2 + 1)) for n in range(12_000 * times)]
        trace = save_trace(folder / "trace.jsonl", prompts, 512)
        words = "whatif kvcache run null --capacity-blocks 10000 --scale 1e-5 --speed 2000 --trace"
        run = bench.stoker(words, trace)
    return {
        "peak MiB": run.peak_memory_bytes / MIB,
        "CPU µs for each request": run.cpu_s / len(prompts) * 1e6,
    }


def run(bench: Bench) -> None:
    bench.report(
        "The capacity curve of coding agents",
        partial(curve, bench),
        {"seconds": Target(at_most=5), "million references": Target()},
    )
    bench.compare(
        "A curve, ten times the agents against the usual",
        partial(curve_cost, bench, 10),
        partial(curve_cost, bench, 1),
        {"bytes for each block held": Target(at_most=1.2), "CPU µs for each reference": Target(at_most=1.25)},
    )
    bench.compare(
        "A replay, ten times the requests against the usual",
        partial(replay_cost, bench, 10),
        partial(replay_cost, bench, 1),
        {"peak MiB": Target(at_most=1.2), "CPU µs for each request": Target(at_most=1.25)},
    )
    lmcache_peer.program()
    for direct, where in ((False, "buffered on tmpfs"), (True, "direct on the disk")):
        bench.compare(
            f"Blocks of 32 MiB, {where}, against lmcache bench l2",
            partial(stores_and_loads, partial(replay, bench, direct)),
            partial(stores_and_loads, partial(lmcache, bench, direct)),
            {
                "GiB/s": Target(at_least=1),
                "CPU s": Target(at_most=0.5),
                "CPU s for each further GiB": Target(),
            },
        )
