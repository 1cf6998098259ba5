"""Loads a folder of safetensors files as a server's ranks do, and prints how long the last one took.

load_safetensors.py FOLDER eager|mmap RANKS
"""

import json
import multiprocessing
import sys
import time
from pathlib import Path

from safetensors import safe_open
from safetensors.numpy import load


def load_rank(folder: Path, strategy: str, rank: int, ranks: int) -> None:
    for path in sorted(folder.glob("*.safetensors")):
        if strategy == "eager":
            load(path.read_bytes())
            continue
        with safe_open(path, "numpy") as file:
            for name in file.keys():  # noqa: SIM118
                tensor = file.get_slice(name)
                shape = tensor.get_shape()
                if len(shape) == 1 or ranks == 1:
                    file.get_tensor(name)
                elif "down_proj" in name or "o_proj" in name:
                    tensor[:, shape[1] * rank // ranks : shape[1] * (rank + 1) // ranks]
                else:
                    tensor[shape[0] * rank // ranks : shape[0] * (rank + 1) // ranks]


def main() -> None:
    folder, strategy, ranks = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    fork = multiprocessing.get_context("fork")
    others = [fork.Process(target=load_rank, args=(folder, strategy, n, ranks)) for n in range(1, ranks)]
    started = time.monotonic()
    for process in others:
        process.start()
    load_rank(folder, strategy, 0, ranks)
    for process in others:
        process.join()
        assert process.exitcode == 0
    print(json.dumps({"ready_s": time.monotonic() - started}))


if __name__ == "__main__":
    main()
