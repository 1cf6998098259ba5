"""Ten years of nightly results, copied from one real run."""

import json
import random
import time
from pathlib import Path
from typing import Any

from harness import Bench, Figures, Target

NIGHTS = 3653
WORKLOADS = 5


def write_years(root: Path, result: Any) -> None:
    noise = random.Random(1)
    result["findings"] = []
    for workload in range(WORKLOADS):
        result["run"]["model"] = f"model-{workload}"
        for night in range(NIGHTS):
            result["run"]["started"] = started = time.time() - 3600 - night * 86400
            result["metrics"]["write_bytes_per_s"] = noise.gauss(1e9, 5e6)
            stamp = time.strftime("%Y%m%d_%H%M%S", time.gmtime(started))
            folder = root / f"whatif/org/results/lab/checkpointing/model-{workload}/{stamp}"
            folder.mkdir(parents=True)
            (folder / "result.json").write_text(json.dumps(result, indent=2))


def run(bench: Bench) -> None:
    title = f"regress over ten years of {WORKLOADS} nightly workloads"
    if not bench.wants(title):
        return
    with bench.folder() as folder:
        words = "whatif checkpointing llama3-8b run -np 8 --scale 0.00002 --cache-control none"
        words += " --params checkpoint.time_between_checkpoints=0"
        write_years(folder / "results", bench.stoker(words, "-cf", folder / "data").json)

        def judge() -> Figures:
            command = [bench.binary, "regress", folder / "results", "--json"]
            return {"seconds": bench.measure(command).wall_s}

        bench.report(title, judge, {"seconds": Target(at_most=2)})
