"""What it costs to record the stack, write --live and serve --listen to a scraper."""

import contextlib
import socket
import threading
import urllib.request
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Figures, Target

DATA = "-p dataset.num_files_train=960 dataset.record_length_bytes=16384"
TRAINING = f"whatif training retinanet run --o-direct {DATA}"
# A step of 5 s leaves the process with nothing to do but watch itself.
IDLE = f"{TRAINING} reader.batch_size=480 train.computation_time=5 train.epochs=1"
# A real disk moves AU by more from run to run than is to be measured.
BUSY = "whatif training retinanet run null -na 4 -p dataset.num_files_train=7680 train.epochs=1"


@contextlib.contextmanager
def watched(folder: Path) -> Iterator[list[object]]:
    """The flags for both outputs, with a scraper that comes each second."""
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
    request = urllib.request.Request(f"http://127.0.0.1:{port}/metrics", headers={"Accept-Encoding": "gzip"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    done = threading.Event()

    def scrape() -> None:
        while not done.wait(1):
            with contextlib.suppress(OSError), opener.open(request, timeout=5) as reply:
                reply.read()

    scraper = threading.Thread(target=scrape)
    scraper.start()
    try:
        yield ["--live", folder / "live.jsonl", "--listen", port]
    finally:
        done.set()
        scraper.join()


def cpu_s_of(bench: Bench, folder: Path, words: str) -> float:
    with watched(folder) as flags:
        return bench.stoker(words, "-dd", folder, *flags).cpu_s


def whole_cost(bench: Bench, folder: Path) -> Figures:
    """Two runs with the same I/O, of which one lasts nine seconds longer. That bounds the cost from above."""
    short = cpu_s_of(bench, folder, IDLE.replace("computation_time=5", "computation_time=0.5"))
    return {"% of a core": 100 * (cpu_s_of(bench, folder, IDLE) - short) / 9}


def au_moved(bench: Bench, folder: Path) -> Figures:
    plain = bench.stoker(BUSY).json["metrics"]["au_percent"]
    with watched(folder) as flags:
        served = bench.stoker(BUSY, *flags).json["metrics"]["au_percent"]
    return {"points of AU lost": plain - served}


def run(bench: Bench) -> None:
    with bench.folder() as folder:
        bench.stoker(f"whatif training retinanet datagen {DATA} -dd", folder)
        bench.report(
            "Recording and serving", partial(whole_cost, bench, folder), {"% of a core": Target(at_most=1)}
        )
        bench.report(
            "Serving beside RetinaNet",
            partial(au_moved, bench, folder),
            {"points of AU lost": Target(at_most=0.1)},
        )
