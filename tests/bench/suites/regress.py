"""Ten years of the nightly suite's results, copied from one real rehearsal."""

import json
import os
import random
import time
from pathlib import Path

from harness import Bench, Figures, Target, evict

NIGHTS = 3653
RATES = ("saturated_bytes_per_s", "read_bytes_per_s", "write_bytes_per_s", "qps")


def write_years(night: Path, root: Path) -> None:
    noise = random.Random(1)
    for path in night.rglob("result.json"):
        result = json.loads(path.read_text()) | {"findings": []}
        if result["run"]["action"] not in ("run", "search"):
            continue
        for age in range(NIGHTS):
            result["run"]["started"] = started = time.time() - 3600 - age * 86400
            result["metrics"] |= {key: noise.gauss(1e9, 5e6) for key in RATES if key in result["metrics"]}
            stamp = time.strftime("%Y%m%d_%H%M%S", time.gmtime(started))
            folder = root / path.parents[1].relative_to(night) / stamp
            folder.mkdir(parents=True)
            (folder / "result.json").write_text(json.dumps(result, indent=2))


def run(bench: Bench) -> None:
    title = "regress over ten years of the nightly suite, not cached"
    if not bench.wants(title):
        return
    with bench.folder() as folder:
        bench.stoker("suite nightly --rehearse -dd", folder / "data", "-rd", folder / "night")
        write_years(folder / "night", folder / "results")

        os.sync()

        def judge() -> Figures:
            for path in (folder / "results").rglob("result.json"):
                evict(path)
            judged = bench.measure([bench.binary, "regress", folder / "results", "--json"])
            assert len(judged.json["histories"]) == 6
            return {"seconds": judged.wall_s}

        bench.report(title, judge, {"seconds": Target(at_most=2)})
