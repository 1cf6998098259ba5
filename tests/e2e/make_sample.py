"""Writes samples/VERSION.tar.xz: one of each thing that this release stores. Run it, as root, for a release.

Stoker runs under a made-up host name and folder, and the inventory is replaced, so the sample says
nothing about the machine that made it.
"""

import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import conftest
from faults import (
    BUILD,
    DATASET,
    FILL,
    LOAD,
    RAN,
    RESTORE,
    SAVE,
    SCRATCH,
    SEARCH,
    SERVE,
    STEPS,
    calls_of,
    fault,
)

LAB = Path("/mnt")
FILES = (
    "--params dataset.num_files_train=2 dataset.record_length_bytes=2500 dataset.record_length_bytes_stdev=0"
)
TINY = "--scale 0.00000002"


def training(model, keys=""):
    words = f"whatif training {model} {{}} {FILES} {keys} --data-dir"
    return words.format("datagen"), words.format(f"run --verify {STEPS}")


def index(kind):
    return BUILD.replace("DISKANN", kind), SEARCH.replace("DISKANN", kind)


def resized(words, flag, value):
    return words.replace(flag, f"{value} {flag}")


# A folder below data/, the command that fills it, and the one that a later release must read it with.
DATA = {
    "jpeg": training("retinanet"),
    "npz": training("unet3d"),
    "npy": training("unet3d", "dataset.format=npy"),
    **{
        name: training("unet3d", f"dataset.format={name} dataset.num_samples_per_file=2")
        for name in ("hdf5", "tfrecord", "parquet")
    },
    "checkpoints": [resized(words, "--checkpoint-folder", TINY) for words in (SAVE, RESTORE)],
    "weights": [resized(LOAD, "--data-dir", "--model-size 5kB")] * 2,
    **{kind.lower(): index(kind) for kind in ("DISKANN", "AISAQ", "HNSW")},
}
# These leave files only when they are killed.
LEFT_BY_A_KILL = {
    "kvcache": resized(SERVE, "--cache-dir", "--scale 0.000001"),
    "scratch": SCRATCH,
}
SUITE = f"""name: sample
systemname: client1
storage_dir: {LAB}/elsewhere
workloads:
  - {{workload: kvcache, option: 1, trials: 1, num_users: 4, duration: 0.4, scale: 0.00001}}
  - {{workload: checkpointing, model: llama3-8b, scale: 0.000001,
     params: {{checkpoint.time_between_checkpoints: 0}}}}
"""
MIX = """storage_dir: elsewhere
duration: 2s
window: 1s
alone: 1s
workloads:
  - {workload: scratch, working_set: 128KiB, num_processes: 1, slos: [p99 < 1s, recovery < 5s]}
  - {workload: kvcache, scale: 0.00001, num_users: 4}
events:
  - {at: 1s, phase: degraded, run: "true", undo: "true"}
"""
INVENTORY = {
    "format_version": 1,
    "cpu": {"model": "Example", "sockets": 1, "cores": 2, "threads": 2, "governor": None},
    "kernel": "6.1.0",
    "sysctl": {"vm.dirty_ratio": "20"},
    "mounts": {"/mnt": {"type": "ext4", "source": None, "options": "rw", "disks": []}},
    "volatile": {"boot_id": "0"},
}


def store_everything(stoker):
    stoker("init Acme")
    for name, commands in DATA.items():
        for words in commands:
            stoker(words, f"data/{name}", code=RAN)
    for name, words in LEFT_BY_A_KILL.items():
        folder = LAB / "data" / name
        calls = calls_of(stoker, folder, words, folder, "--driver", "threads")
        written = next(at for at, call in enumerate(calls, 1) if call.endswith((".npy", ".scratch")))
        killing = fault("kill", folder, written + 2)
        stoker(words, folder, "--driver", "threads", "-rd", "killed", env=killing, code=-signal.SIGKILL)
    stoker(DATA["checkpoints"][0], "elsewhere/metered", "--power", "cmd:echo 300")
    stoker(FILL, "elsewhere/filled", code=RAN)
    searched = DATA["diskann"][1].split(" run ")[0] + " search --num-query-vectors 20 --max-clients 2"
    stoker(searched, "--probe-time", 0.05, "--storage-root", "data/diskann", code=RAN)
    stoker(f"whatif training retinanet datagen {DATASET} --data-dir elsewhere")
    stoker(f"whatif training retinanet search {STEPS} --probe-time 0.05 --data-dir elsewhere", code=RAN)
    (LAB / "mix.yaml").write_text(MIX)
    stoker("mix mix.yaml", code=RAN)
    (LAB / "suite.yaml").write_text(SUITE)
    stoker("suite suite.yaml --only kvcache", code=RAN)
    stoker("regress results --pin", code=RAN)
    stoker("reports reportgen", code=RAN)
    (LAB / "readers.json").write_text(json.dumps({name: read for name, (_, read) in DATA.items()}, indent=1))


def replace_inventories():
    def replaced(node):
        return node | {"inventory": INVENTORY} if node.get("inventory") else node

    for path in LAB.glob("results/**/*.json"):
        text = path.read_text()
        if '"inventory"' in text:
            path.write_text(json.dumps(json.loads(text, object_hook=replaced)))
    for path in LAB.glob("results/**/provenance.json"):
        provenance = json.loads(path.read_text())
        for name in provenance["sha256"]:
            provenance["sha256"][name] = hashlib.sha256((path.parent / name).read_bytes()).hexdigest()
        path.write_text(json.dumps(provenance))


def main():
    if sys.argv[1:] != ["--inside"]:
        os.execvp("unshare", ["unshare", "--mount", "--uts", sys.executable, __file__, "--inside"])
    socket.sethostname("client1")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "--bind", folder, LAB], check=True)
        conftest.BINARY = shutil.copy(conftest.BINARY, LAB / "stoker")  # A mix records the program's path.
        stoker = conftest.Stoker(LAB)
        store_everything(stoker)
        replace_inventories()
        archive = Path(__file__).with_name("samples") / f"{stoker('version').doc['version']}.tar.xz"
        with tarfile.open(archive, "w:xz") as tar:
            for name in "data", "results", "suite.yaml", "readers.json":
                tar.add(LAB / name, name)


if __name__ == "__main__":
    main()
