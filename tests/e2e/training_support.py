"""Small training datasets and runs."""

import json
import time


def generate(stoker, model, folder, files, *keys, **how):
    words = f"whatif training {model} datagen"
    return stoker(words, "-dd", folder, "--params", f"dataset.num_files_train={files}", *keys, **how)


def small(record_bytes, stdev=0):
    return f"dataset.record_length_bytes={record_bytes}", f"dataset.record_length_bytes_stdev={stdev}"


def epoch(model, folder, *more, compute_s=0):
    """The arguments of one epoch. Without compute there is no AU to miss, however busy the machine is."""
    keys = ["train.epochs=1", f"train.computation_time={compute_s}"]
    return [f"whatif training {model} run", "-dd", folder, "--params", *keys, *more]


def data_files(folder):
    return sorted(path for path in folder.rglob("img_*") if path.is_file())


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_for(condition, process):
    deadline = time.monotonic() + 60
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, "it never got that far"
        time.sleep(0.005)


def assert_broke(stoker, doc, *words):
    """It says why, has no headline number, and saved its evidence but no summary."""
    assert doc["verdict"] == "error"
    for word in words:
        assert word in doc["findings"][0]["message"]
    assert not {"au_percent", "samples_per_s", "read_bytes_per_s", "write_bytes_per_s"} & set(doc["metrics"])
    saved = stoker.folder / doc["run_dir"]
    assert json.loads((saved / "result.json").read_text()) == doc
    assert json.loads((saved / "evidence.json").read_text())["ranks"][0]["phases"]
    assert not (saved / "summary.json").exists()
