"""The page of 2,000 runs that each have a label of their own, beside the same runs without."""

import json
import time
from pathlib import Path

from harness import Bench, Figures, Target

RUNS = 2000
SAVE = (
    "whatif checkpointing llama3-8b run --scale 0.00002 --num-checkpoints-write 2 --num-checkpoints-read 2 "
    "--params checkpoint.time_between_checkpoints=0 -cf"
)


def write_runs(run: Path, root: Path, labelled: bool) -> None:
    result = json.loads((run / "result.json").read_text())
    for night in range(RUNS):
        started = time.time() - night * 86400
        result["run"] |= {"started": started, "label": f"build-{night}" if labelled else ""}
        folder = root / time.strftime("%Y%m%d_%H%M%S", time.gmtime(started))
        folder.mkdir(parents=True)
        (folder / "result.json").write_text(json.dumps(result, indent=2))
        (folder / "evidence.json").hardlink_to(run / "evidence.json")


def run(bench: Bench) -> None:
    title = "report --html of 2,000 runs, with labels against without"
    if not bench.wants(title):
        return
    with bench.folder() as folder:
        saved = Path(bench.stoker(SAVE, folder / "data", "-rd", folder / "one").json["run_dir"])
        for name in "labelled", "plain":
            write_runs(saved, folder / name / saved.parent.relative_to(folder / "one"), name == "labelled")

        def page(name: str) -> Figures:
            made = bench.measure([bench.binary, "report", folder / name, "--html", folder / "page.html"])
            return {"seconds": made.wall_s}

        bench.compare(
            title, lambda: page("labelled"), lambda: page("plain"), {"seconds": Target(at_most=1.5)}
        )
