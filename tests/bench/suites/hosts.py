"""What the step barrier costs when it crosses ranks. Both ranks are on this host, under the real mpirun."""

from harness import Bench, Figures, Target

STEPS = 60


def au_percent(bench: Bench, hosts: str) -> float:
    words = f"whatif training retinanet run null -at b200 -na 2 --hosts {hosts} --allow-run-as-root"
    run = bench.stoker(words, "--params", "train.epochs=1", f"train.total_training_steps={STEPS}")
    return float(run.json["metrics"]["au_percent"])


def run(bench: Bench) -> None:
    def contest() -> Figures:
        one, two = au_percent(bench, "localhost"), au_percent(bench, "localhost,localhost")
        return {"AU on two ranks": two, "points of AU lost against one": one - two}

    targets = {"AU on two ranks": Target(), "points of AU lost against one": Target(at_most=1)}
    bench.report("Two ranks on the null store, RetinaNet", contest, targets)
