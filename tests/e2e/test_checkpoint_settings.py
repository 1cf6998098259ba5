"""The settings of checkpoints, scratch and preconditioning, and the reference's saved checkpoint runs."""

import json

import pytest

SHAPE = {"vocab_size": 1000, "hidden_size": 64, "ffn_hidden_size": 256, "num_attention_heads": 8}
SAVED = "whatif checkpointing datasize --config-file saved.yaml"
SMALL = "whatif checkpointing llama3-8b run --dry-run --scale 0.00001"

# As release b240189 gave them.
HASHES = {
    "checkpointing llama3-8b datasize": "2de8d88eb11c66b9",
    "checkpointing llama3-1t datasize": "c16dae0d02b10428",
    "checkpointing llama3-70b datasize --checkpoint-subset": "e332e6b3a1ead8df",
    "checkpointing llama3-405b datasize --scale 0.001 --async --keep-last 2": "36ff522d9632069f",
    "checkpointing llama3-8b datasize -ncw 3 --rank-shift -p checkpoint.fsync=false": "250cae94704488ed",
    "scratch datasize": "7d8ad1e55ab2ceeb",
    "scratch datasize --duration 90 --working-set 1GB -np 3 --read-percent 12.5": "7132e1fa67ccbac3",
    "precondition datasize --size 1GiB": "b3868cda9b35725b",
    "precondition datasize --size 5GB --passes 1.5 --steady-within 7 --round-time 30": "fb170b07c52e6a85",
}


def save(stoker, parallelism, **checkpoint):
    workload = {
        "model": {
            "name": "m",
            "type": "transformer",
            "num_layers": 8,
            "transformer": SHAPE,
            "parallelism": parallelism,
        },
        "framework": "pytorch",
        "workflow": {"generate_data": False, "train": False, "checkpoint": True},
        "checkpoint": checkpoint,
    }
    (stoker.folder / "saved.yaml").write_text(json.dumps({"workload": workload}))


@pytest.mark.parametrize("words", HASHES)
def test_settings_hashes_stay(stoker, words):
    assert stoker(f"whatif {words}").doc["settings_hash"] == HASHES[words]


@pytest.mark.parametrize(
    ("parallelism", "files"),
    [
        # The first two stages: 4 ranks with 3 layers, 4 with 2, and an optimizer each.
        ({"tensor": 4, "pipeline": 4, "zero_stage": 1, "data": 2}, 4 * 3 + 4 * 2 + 8),
        ({"zero_stage": 3, "data": 32}, 16),
        ({"zero_stage": 3, "data": 4}, 8),
    ],
)
def test_a_saved_subset_plays_eight_processes_or_its_whole_job(stoker, parallelism, files):
    save(stoker, parallelism, mode="subset")
    assert stoker(SAVED).metrics["files"] == files


def test_keys_that_change_no_io_are_named_in_one_line(stoker):
    save(stoker, {"zero_stage": 3})
    plain = stoker(SAVED).doc
    save(stoker, {"zero_stage": 3}, type="all_ranks", randomize_tensor=False, ksm={"await_time": 1})
    run = stoker(SAVED, "--params", "model.model_size_bytes=10240", "output.folder=out")
    assert (run.doc["settings_hash"], run.metrics) == (plain["settings_hash"], plain["metrics"])
    (line,) = [line for line in run.err.splitlines() if "no I/O" in line]
    for key in ("checkpoint.type", "randomize_tensor", "ksm", "model_size_bytes", "output.folder"):
        assert key in line


@pytest.mark.parametrize(
    "assignment",
    [
        "framework=tensorflow",
        "workflow.train=true",
        "workflow.checkpoint=false",
        "model.layer_parameters=[10,20]",
        "model.optimization_groups=[10]",
        "model.model_size_bytes=1GB",
        "checkpoint.checkpoint_mechanism_classname=my.Saver",
        "storage.storage_type=s3",
    ],
)
def test_io_that_stoker_cannot_make_is_refused_by_its_key(stoker, assignment):
    run = stoker(SMALL, "--params", "checkpoint.checkpoint_folder=saves", assignment, code=2)
    assert assignment.split("=")[0] in run.findings["refused"]


@pytest.mark.parametrize(
    "keys",
    [
        ["storage.storage_type=direct_fs"],
        ["storage.storage_options.uri_scheme=direct", "storage.storage_type=s3"],
    ],
)
def test_saved_direct_io_is_honoured(stoker, disk_dir, keys):
    assert stoker(SMALL, "-cf", disk_dir, "--params", *keys).doc["tunables"]["o_direct"] is True


def test_the_references_command_line_runs(stoker):
    run = stoker(
        "whatif checkpointing run null --model llama3-8b -np 8 -cm 64 -ncw 1 -ncr 1 -cf saves "
        "--exec-type mpi --dlio-bin-path /opt/dlio -aip --skip-timeseries --scale 0.00001 "
        "-p checkpoint.time_between_checkpoints=0"
    )
    assert run.metrics["write_bytes"] == run.metrics["read_bytes"] == run.metrics["checkpoint_bytes"]


def test_preconditioning_reads_its_file_and_keys(stoker):
    shown = stoker("whatif precondition configview --size 8MiB --round-time 2min", text=True).out
    (stoker.folder / "mine.yaml").write_text(shown)
    assert stoker("whatif precondition configview --config-file mine.yaml", text=True).out == shown
    doc = stoker("whatif precondition datasize --config-file mine.yaml --params precondition.passes=5").doc
    assert [doc["settings"][key] for key in ("size", "passes", "round_time_s")] == [8 << 20, 5, 120]
    stoker("whatif precondition datasize --size 8MiB --config-file missing.yaml", code=2)


def test_listed_tensors_make_dlios_files(stoker, disk_dir):
    (stoker.folder / "old.yaml").write_text("""
        model: {name: old, type: megatron, model_size: 301, num_layers: 3, layer_parameters: [501, 2000],
                optimization_groups: [1000, 80], parallelism: {pipeline: 2, tensor: 2, zero_stage: 1}}
        checkpoint: {time_between_checkpoints: 0}
    """)
    stoker("whatif checkpointing old.yaml run -ncw 1 -ncr 1 --verify --cache-control none -cf", disk_dir)
    layers = [(1, 0), (1, 1), (2, 0), (2, 1), (3, 2), (3, 3)]
    assert {path.name: path.stat().st_size for path in disk_dir.rglob("*.pt")} == (
        {f"model_states-{rank}.pt": 301 for rank in range(4)}
        | {f"layer_{layer}-model_{rank}_model_states.pt": 1250 for layer, rank in layers}
        | {f"zero_pp_rank_0_mp_rank_{rank}_optim_states.pt": 3 * 1080 for rank in range(4)}
    )
    stoker("clean", disk_dir)
    assert not list(disk_dir.rglob("*.pt"))
