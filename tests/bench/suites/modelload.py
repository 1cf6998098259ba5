"""Model loads against the safetensors library, on the same files under the witness."""

import json
import os
import sys
from functools import partial
from pathlib import Path

import numpy
from harness import Bench, Figures, MissingPeer, Target
from safetensors.numpy import save_file

PEER = Path(__file__).parents[1] / "peers" / "load_safetensors.py"
DELAY = {"READ_MS": "2"}
WIDTH, INNER = 2048, 7168
LAYER = {
    "input_layernorm": (WIDTH,),
    "mlp.down_proj": (WIDTH, INNER),
    "mlp.gate_proj": (INNER, WIDTH),
    "mlp.up_proj": (INNER, WIDTH),
    "self_attn.k_proj": (WIDTH // 4, WIDTH),
    "self_attn.o_proj": (WIDTH, WIDTH),
    "self_attn.q_proj": (WIDTH, WIDTH),
    "self_attn.v_proj": (WIDTH // 4, WIDTH),
}


class Alike(Target):
    """Too fast would be as untrue as too slow."""

    def judge(self, value: float) -> str:
        return f"target within 15%: {'met' if abs(value - 1) <= 0.15 else 'MISSED'}"


def save_model(folder: Path) -> None:
    folder.mkdir(parents=True)
    for layer in range(2):
        tensors = {f"layers.{layer}.{name}.weight": numpy.ones(shape, "f2") for name, shape in LAYER.items()}
        save_file(tensors, folder / f"model-{layer}.safetensors")


def watched(bench: Bench, folder: Path, command: list[object]) -> Figures:
    witness = [bench.binary.with_name("stoker_witness"), folder / "backing", folder / "mount"]
    printed = bench.measure([*witness, folder / "counts.json", *command], DELAY).json
    counts = json.loads((folder / "counts.json").read_text())
    seconds = printed.get("metrics", printed)["ready_s"]
    return {"seconds": seconds, "requests": counts["reads"], "bytes": counts["bytes_read"]}


def run(bench: Bench) -> None:
    if os.geteuid() != 0 or not bench.binary.with_name("stoker_witness").exists():
        raise MissingPeer("the witness needs root, and a build with -DSTOKER_TESTS=ON")
    alike = Alike()
    with bench.folder(memory=True) as folder:
        save_model(folder / "backing" / "model")
        model = folder / "mount" / "model"
        for strategy, ranks in (("mmap", 1), ("mmap", 4), ("eager", 1)):
            words = f"whatif modelload run --own-weights --strategy {strategy} --tensor-parallel {ranks}"
            ours: list[object] = [bench.binary, *words.split(), "--repeats", 1, "--json", "--quiet"]
            bench.compare(
                f"A load by {strategy} with tensor parallelism of {ranks}, 2 ms a read, against safetensors",
                partial(watched, bench, folder, [*ours, "-dd", model, "-rd", folder / "results"]),
                partial(watched, bench, folder, [sys.executable, PEER, model, strategy, ranks]),
                {
                    # The library's eager load goes on to copy what it has read.
                    "seconds": alike if strategy == "mmap" else Target(),
                    # Ranks race each other's read-ahead, so their requests vary.
                    "requests": alike if ranks == 1 else Target(),
                    "bytes": alike,
                },
            )
