"""DLIO's workload files, as they are."""

import re
from pathlib import Path

import pytest
import yaml

DOCS = Path(__file__).parents[2] / "docs" / "reference"
BASE = {
    "model": {"name": "mine"},
    "dataset": {
        "format": "npz",
        "num_files_train": 8,
        "record_length_bytes": 4096,
        "data_folder": "data/mine",
    },
    "reader": {"batch_size": 2},
    "train": {"computation_time": 0},
}


@pytest.fixture
def load(stoker):
    def run(config, *more, action="configview", **how):
        (stoker.folder / "workload.yaml").write_text(
            config if isinstance(config, str) else yaml.safe_dump(config)
        )
        return stoker(f"whatif training {action} --config-file workload.yaml", *more, **how)

    return run


def with_key(key, value):
    config = node = yaml.safe_load(yaml.safe_dump(BASE))
    *sections, last = key.split(".")
    for section in sections:
        node = node.setdefault(section, {})
    node[last] = value
    return config


def test_a_submitters_resolved_file_loads_and_is_closed(stoker, peers):
    path = peers.shared("published/retinanet-mi355.config.yaml")
    settings = stoker("closed training configview --config-file", path).doc["settings"]
    assert (settings["accelerator"], settings["reader"]["batch_size"]) == ("mi355", 36)
    short = ["train.epochs=1", "train.total_training_steps=3"]
    run = stoker("whatif training run null --config-file", path, "--params", *short, code=(0, 1, 4))
    assert run.metrics["read_bytes"] == 3 * 36 * 568**2


def test_older_spellings_load_and_inherit_nothing_from_the_built_in_model(load):
    config = load("""
        model: unet3d
        workflow: {train: True, debug: False, profiling: True}
        dataset: {format: npz, record_length: 5000, record_length_resize: 64, keep_files: True}
        data_reader: {batch_size: 3, read_threads: 2, preprocess_time: 0.1, preprocess_time_stdev: 0.01}
        train: {computation_time: 1.5, computation_time_stdev: 0.2}
        checkpoint: {model_size: 1000, type: rank_zero}
        profiling: {profiler: iostat, iostat_devices: [sda]}
    """).doc["configuration"]
    assert (config["dataset"]["record_length_bytes"], config["dataset"]["record_length_bytes_stdev"]) == (
        5000,
        0,
    )
    assert (config["reader"]["batch_size"], config["reader"]["file_shuffle"], config["train"]["epochs"]) == (
        3,
        "off",
        1,
    )
    assert config["train"]["computation_time_stdev"] == 0.2


@pytest.mark.parametrize(
    "law",
    [
        {"mean": 0.5},
        {"mean": 0.5, "stdev": 0.1},
        {"type": "normal", "mean": 0.5, "stdev": 0.1},
        {"type": "uniform", "min": 0.25, "max": 0.75},
        {"type": "gamma", "shape": 2, "scale": 0.25},
        {"type": "exponential", "scale": 0.5},
        {"type": "poisson", "lam": 0.5},
    ],
)
def test_a_distribution_loads_and_loads_again_from_what_is_shown(load, law):
    shown = load(with_key("train.computation_time", law)).doc["configuration"]
    assert shown["train"]["computation_time"] == 0.5
    assert load(shown).doc["configuration"] == shown
    fixed = load(shown, "--params", "train.computation_time=2").doc["configuration"]["train"]
    assert {key: value for key, value in fixed.items() if "computation" in key} == {"computation_time": 2}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("dataset.format", "synthetic"),
        ("dataset.compression", "gzip"),
        ("dataset.parquet.partition_by", "day"),
        ("dataset.data_folder", "${oc.env:DATA}"),
        ("dataset.record_element_type", "float32"),
        ("reader.data_loader", "dali"),
        ("reader.read_type", "memory"),
        ("reader.reader_classname", "my.Reader"),
        ("reader.read_treads", 4),
        ("output.metric.exclude_end_steps", 2),
        ("storage.storage_type", "s3"),
        ("train.computation_time", {"type": "gamma", "shape": 2}),
        ("train.computation_time", {"type": "cauchy"}),
        ("dataset.parquet.columns", [{"name": "a"}, {"name": "a"}]),
    ],
)
def test_a_key_that_would_change_the_io_is_refused_by_name(load, tmp_path, key, value):
    assert key in load(with_key(key, value), action="datagen", code=2).err
    assert not (tmp_path / "data").exists()


def test_credentials_are_dropped_and_another_endpoint_is_refused(load, peers):
    options = {"secret_access_key": "hunter2", "endpoint_url": f"http://127.0.0.1:{peers.free_port()}"}
    config = BASE | {"storage": {"storage_type": "s3", "storage_root": "bucket", "storage_options": options}}
    shown = load(config)
    assert "hunter2" not in shown.out + shown.err
    assert "storage.storage_options.endpoint_url" in load(config, action="run object", code=2).err


def test_one_file_generates_trains_evaluates_and_saves(load, tmp_path):
    config = with_key("dataset.num_files_eval", 3) | {
        "model": {"name": "mine", "model_size_bytes": 10_000},
        "workflow": {"train": True, "evaluation": True, "checkpoint": True},
        "train": {"epochs": 2, "computation_time": {"mean": 0.002, "stdev": 0.001}},
        "evaluation": {"eval_time": 0.001},
        "checkpoint": {"checkpoint_folder": "saves", "steps_between_checkpoints": 2},
    }
    load(config, action="datagen")
    metrics = load(config, "--verify", action="run", code=(0, 1, 4)).metrics
    each = (tmp_path / "data/mine/valid/img_0_of_3.npz").stat().st_size
    assert (metrics["read_bytes"], metrics["evaluation"]["read_bytes"]) == (16 * each, 6 * each)
    assert len(list((tmp_path / "saves").rglob("global_epoch*"))) == 4


def test_a_checkpoint_workload_is_sent_to_its_command(stoker, load):
    config = {
        "workload": {
            "model": {"name": "m", "model_size_bytes": 5000},
            "workflow": {"train": False, "checkpoint": True},
        }
    }
    assert "stoker whatif checkpointing" in load(config, code=2).err
    assert (
        stoker("whatif checkpointing datasize --config-file workload.yaml").metrics["checkpoint_bytes"]
        == 5000
    )


def test_the_guides_ten_lines_run(stoker, tmp_path):
    files = re.findall(r"```yaml\n# (my-\S+)\n(.*?)```", (DOCS / "formats-and-models.md").read_text(), re.S)
    assert len(files) == 2 and sum(text.count("\n") for _, text in files) <= 10
    for name, text in files:
        (tmp_path / name).write_text(text)
    short = ["train.epochs=1", "train.total_training_steps=2"]
    run = stoker("whatif training my-model.yaml run null -at my-gpu.yaml --params", *short, code=(0, 1, 4))
    assert run.metrics["demand_samples_per_s"] == pytest.approx(32 / 0.08)
