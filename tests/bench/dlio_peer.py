"""DLIO, the reference's load generator, at the commit that MLPerf Storage v3.0 uses."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import MissingPeer

Keys = Mapping[str, object]

# The v3.0 models on a B200, in the keys that both programs take.
MODELS: Mapping[str, Keys] = {
    "retinanet": {
        "dataset.format": "jpeg",
        "dataset.record_length_bytes": 322957,
        "reader.batch_size": 24,
        "reader.read_threads": 8,
        "train.computation_time": 0.04755,
    },
    "unet3d": {
        "dataset.format": "npz",
        "dataset.record_length_bytes": 146600628,
        "dataset.record_length_bytes_stdev": 68341808,
        "dataset.record_length_bytes_resize": 2097152,
        "reader.batch_size": 7,
        "reader.read_threads": 4,
        "train.computation_time": 0.162,
    },
}
# What turns DLIO's example workload into one of the reference's.
AS_THE_REFERENCE: Keys = {
    "workflow.evaluation": False,
    "dataset.num_files_eval": 0,
    "dataset.num_subfolders_train": 0,
    "dataset.num_subfolders_eval": 0,
    "reader.multiprocessing_context": "fork",
    "reader.file_shuffle": "seed",
    "reader.sample_shuffle": "seed",
}


def program() -> Path:
    """The DLIO that --dlio names: its program, or the environment that holds it."""
    if not os.environ.get("STOKER_DLIO"):
        raise MissingPeer("give --dlio the path of an installed DLIO (docs/parity.md has its version)")
    named = Path(os.environ["STOKER_DLIO"]).absolute()
    for path in (named, named / "dlio_benchmark", named / "bin" / "dlio_benchmark"):
        if path.is_file() and os.access(path, os.X_OK):
            return path
    raise MissingPeer(f"{named} is not dlio_benchmark, nor an environment that has it")


def params(keys: Keys) -> list[str]:
    """The same keys for Stoker."""
    return ["--params", *(f"{key}={value}" for key, value in keys.items())]


@dataclass
class Invocation:
    command: list[str]
    env: dict[str, str]
    output: Path

    @property
    def metric(self) -> Any:
        return json.loads((self.output / "summary.json").read_text())["metric"]


@contextmanager
def invocation(model: str, data_dir: Path, ranks: int, keys: Keys) -> Iterator[Invocation]:
    """The command for a model in `data_dir`, as --data-dir would name it, and a folder for its output."""
    with tempfile.TemporaryDirectory(prefix="dlio-") as name:
        output = Path(name)
        # DLIO drops the whole host's page cache through sudo. Neither tmpfs nor the witness needs that.
        (output / "sudo").symlink_to("/bin/true")
        place = {"model.name": model, "dataset.data_folder": data_dir / model, "output.folder": output}
        settings = {**AS_THE_REFERENCE, **MODELS[model], **place, **keys}
        # Ranks that spin at the barrier would take the cores from their own readers.
        mpirun = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
        command = [*mpirun.split(), "-np", str(ranks), str(program()), f"hydra.run.dir={output}"]
        command += [f"++workload.{key}={value}" for key, value in settings.items()]
        # Without its bytecode, PyTorch would be compiled afresh at every start.
        env = {"PATH": f"{output}{os.pathsep}{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": ""}
        yield Invocation(command, env, output)
