"""From a suite to the official run: its export, its rehearsal, its counts and its assumed rate."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from conftest import ROOT

HEAD = "division: closed\norganization: Acme\nsystemname: lab\nclient_host_memory_in_gb: 512\n"
ENTRIES = """workloads:
  - {workload: training, model: unet3d, num_accelerators: 8,
     params: {reader.read_threads: 16, reader.odirect: true}}
  - {workload: training, model: retinanet, accelerator_type: mi355, num_accelerators: 4,
     params: {dataset.num_subfolders_train: 100}}
  - {workload: checkpointing, model: llama3-8b}
  - {workload: checkpointing, model: llama3-70b}
  - {workload: kvcache, npernode: 3}
  - {workload: vectordb, model: HNSW, storage_root: milvus, max_degree: 32, num_query_processes: 8}
"""
OBJECT_ENTRIES = """workloads:
  - {workload: training, model: retinanet, num_accelerators: 4,
     params: {storage.storage_options.prefetch_window: 200}}
  - {workload: checkpointing, model: llama3-8b}
  - {workload: kvcache, store: file, cache_dir: gateway}
  - {workload: vectordb, model: DISKANN, storage_type: s3, queries: 5000}
"""
SUITES = {
    "files": f"{HEAD}storage_dir: data\n{ENTRIES}",
    "files on hosts": f"{HEAD}storage_dir: data\nhosts: [a, b]\nmpi_params: --mca btl tcp,self\n{ENTRIES}",
    "objects": f"{HEAD}storage_dir: s3://bucket/bench\n{OBJECT_ENTRIES}",
    "objects on hosts": f"{HEAD}storage_dir: s3://bucket/bench\nhosts: [a, b]\n{OBJECT_ENTRIES}",
}

RECORDER = f"""#!{sys.executable} -IS
import json, os, sys
name = os.path.basename(sys.argv[0])
if sys.argv[1:] == ["version"]:
    print(os.environ["RELEASE"])
else:
    env = {{key: os.environ[key] for key in ("BUCKET", "STORAGE_LIBRARY") if key in os.environ}}
    with open("calls", "a") as calls:
        print(json.dumps({{"name": name, "words": sys.argv[1:], "env": env}}), file=calls)
"""


def stand_ins(folder, *names):
    """An environment in which these programs only note how they were called."""
    (folder / "bin").mkdir(exist_ok=True)
    for name in names:
        (folder / "bin" / name).write_text(RECORDER)
        (folder / "bin" / name).chmod(0o755)
    return {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "HOME": str(folder)}


def exported_calls(stoker, suite, release="3.0.26"):
    """What the exported script calls, as a shell parts its words."""
    (stoker.folder / "s.yaml").write_text(suite)
    before = set(stoker.folder.iterdir())
    script = stoker("suite s.yaml --export mlpstorage", text=True).out
    assert set(stoker.folder.iterdir()) == before
    env = stand_ins(stoker.folder, "mlpstorage", "ssh", "sudo", "sync", "mpirun") | {"RELEASE": release}
    subprocess.run(["sh"], input=script, text=True, cwd=stoker.folder, env=env, check=True)
    calls = [json.loads(line) for line in (stoker.folder / "calls").read_text().splitlines()]
    (stoker.folder / "calls").unlink()
    return calls


def lines_of(calls, start):
    return [line for call in calls if (line := " ".join(call["words"])).startswith(start)]


def test_the_script_has_the_protocol_the_counts_and_the_tuning(stoker):
    calls = exported_calls(stoker, SUITES["files on hosts"])
    tree = f"{stoker.folder}/results-official"
    assert calls[0]["words"] == ["init", "Acme", tree]
    assert lines_of(calls[-1:], f"reports reportgen --results-dir {tree} --systemname lab")
    unet3d = lines_of(calls, "closed training unet3d")
    assert [line.split()[3] for line in unet3d] == ["datasize", "datagen", *["run"] * 6]
    # 5 × 2 hosts × 512 GiB are 37,500.2 files of 146,600,628 bytes.
    assert unet3d[1].endswith("--params dataset.num_files_train=37501")
    assert unet3d[2].endswith("dataset.num_files_train=37501 reader.read_threads=16 reader.odirect=true")
    assert f"--data-dir {stoker.folder}/data/mlpstorage/training --hosts a b " in unet3d[2]
    assert "--mpi-params=--mca btl tcp,self" in calls[3]["words"]
    assert all(
        "num_subfolders_train=100" in line for line in lines_of(calls, "closed training retinanet")[1:]
    )
    assert "--num-processes 6 --hosts a b" in lines_of(calls, "closed kvcache run")[0]
    searches = lines_of(calls, "closed vectordb run")
    assert len(searches) == 5 and "--num-query-processes 4 " in searches[0]
    (config,) = stoker.folder.glob("mlps_hnsw-*.yaml")
    assert f"--config {config.name} " in searches[0]
    index = yaml.safe_load(config.read_text())["index"]
    assert index["index_params"] == {"M": 32, "ef_construction": 200}


def test_a_small_checkpoint_is_split_around_a_drop_of_the_caches(stoker):
    calls = exported_calls(stoker, SUITES["files on hosts"])
    steps = [
        call["name"] if call["name"] == "ssh" else re.search(r"--hosts.*read \d+", " ".join(call["words"]))[0]
        for call in calls
        if call["name"] == "ssh" or "checkpointing" in call["words"]
    ]
    # Ten saves are 523 GiB a host for 8B, and 4,556 GiB for 70B, against 3 × 512 GiB.
    counts = "--num-checkpoints-write {} --num-checkpoints-read {}".format
    assert steps == [
        f"--hosts a:4 b:4 {counts(10, 0)}",
        "ssh",
        "ssh",
        f"--hosts a:4 b:4 {counts(0, 10)}",
        f"--hosts a:32 b:32 {counts(10, 10)}",
    ]


def test_the_script_runs_the_suites_own_commands_as_the_suite_does(stoker):
    entry = {"workload": "checkpointing", "model": "llama3-70b"}
    suite = {
        "storage_dir": "data",
        "before": "[ ! -e calls ] && echo 'a  b' $STOKER_RESULTS_DIR >log",
        "after": "grep -c reportgen calls >>log",
        "workloads": [entry | {"between_phases": "echo $STOKER_FOLDERS >>log"}],
    }
    exported_calls(stoker, HEAD + yaml.safe_dump(suite))
    log = stoker.folder / "log"
    folder = f"{stoker.folder}/data/mlpstorage/checkpointing/llama3-70b"
    assert log.read_text().splitlines() == [f"a  b {stoker.folder}/results", folder, "1"]

    with pytest.raises(subprocess.CalledProcessError):
        exported_calls(stoker, HEAD + yaml.safe_dump(suite | {"before": "false", "after": "echo ran >log"}))
    assert log.read_text() == "ran\n" and not (stoker.folder / "calls").exists()


def test_objects_are_named_by_bucket_and_prefix(stoker):
    for release, has_window in ("3.0.26", False), ("3.0.46", True):
        calls = exported_calls(stoker, SUITES["objects"], release)
        run = lines_of(calls, "closed training retinanet run object")[0]
        assert run.endswith("prefetch_window=200") == has_window
    assert "--data-dir bench/mlpstorage/training " in run and calls[3]["env"]["BUCKET"] == "bucket"
    assert "-folder s3://bucket/bench/mlpstorage/checkpointing " in lines_of(calls, "closed checkpointing")[0]
    assert len(lines_of(calls, "closed vectordb run object")) == 5


def test_users_text_stays_text(stoker):
    odd = "it's $(touch ran) `touch ran`;\ntouch ran #"
    entry = {
        "workload": "checkpointing",
        "model": "llama3-70b",
        "name": odd,
        "between_phases": "echo 'a  b' >hook",
    }
    suite = {
        "name": odd,
        "storage_dir": f"a{odd}",
        "results_dir": f"r{odd}",
        "mpi_params": "-x '$A;b'",
        "clean": True,
    }
    calls = exported_calls(stoker, HEAD + yaml.safe_dump(suite | {"workloads": [entry]}))
    assert not (stoker.folder / "ran").exists()
    assert (stoker.folder / "hook").read_text() == "a  b\n"
    assert f"{stoker.folder}/a{odd}/mlpstorage/checkpointing" in calls[1]["words"]
    assert {f"{stoker.folder}/r{odd}-official", "--mpi-params=-x '$A;b'"} <= set(calls[1]["words"])
    assert "may misread" in stoker("suite s.yaml --export mlpstorage").findings["export_note"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("workload: training, model: retinanet, params: {reader.odirect: true}", "rule 3.6.2"),
        (
            "workload: training, model: unet3d, hosts: [a, b], num_accelerators: 2, data_dir: 'x/{host}'",
            "rule 3.3.5",
        ),
        ("workload: checkpointing, model: llama3-8b, rank_shift: true", "rule 4.6.3"),
        ("workload: kvcache, storage_capacity_gb: 100", "rule 6.6.1"),
        ("workload: kvcache, store: object, cache_dir: 's3://bucket/kv'", "rule 6.5.1"),
        ("workload: vectordb", "rule 5.4.1"),
        ("workload: training, model: unet3d, num_accelerators: auto", "--search-only"),
        ("workload: training, model: unet3d, sweep: {reader.read_threads: [4, 8]}", "the value that won"),
        ("workload: scratch", "no run that mlpstorage could make"),
    ],
)
def test_what_mlpstorage_would_refuse_is_not_exported(stoker, entry, cause):
    (stoker.folder / "s.yaml").write_text(f"{HEAD}storage_dir: data\nworkloads: [{{{entry}}}]\n")
    run = stoker("suite s.yaml --export mlpstorage", code=2, text=True)
    assert cause in run.err and run.out == ""


@pytest.mark.parametrize("name", SUITES)
def test_mlpstorage_itself_takes_each_command_as_closed(stoker, name):
    program = os.environ.get("STOKER_MLPSTORAGE")
    if not program:
        pytest.skip("set STOKER_MLPSTORAGE to the mlpstorage of an installed release")
    calls = exported_calls(stoker, SUITES[name])
    distinct = list({json.dumps(call): call for call in calls[:-1] if call["name"] == "mlpstorage"}.values())
    (stoker.folder / "calls.json").write_text(json.dumps(distinct))
    python = Path(program).with_name("python")
    driver = [python, Path(__file__).with_name("mlpstorage_dry_run.py"), "calls.json"]
    env = stand_ins(stoker.folder)
    subprocess.run(
        driver, cwd=stoker.folder, env=env | {"PATH": f"{env['PATH']}:{python.parent}"}, check=True
    )
    for number, call in enumerate(distinct):
        # It judges no sizing and no generation of files, and a closed KV run has no flags to judge.
        if "run" in call["words"] and "kvcache" not in call["words"]:
            assert "qualifies for CLOSED" in (stoker.folder / f"{number}.log").read_text(), call


def test_a_closed_suite_rehearses_beside_its_real_data(stoker, disk_dir, peers):
    (disk_dir / "own/unet3d").mkdir(parents=True)
    (disk_dir / "own/unet3d/precious").write_text("mine")
    (stoker.folder / "s.yaml").write_text(
        f"{HEAD}storage_dir: {disk_dir}\ncache_control: evict\nworkloads:\n"
        f"  - {{workload: training, model: unet3d, num_accelerators: auto, data_dir: {disk_dir}/own}}\n"
        "  - {workload: checkpointing, model: llama3-8b, between_phases: touch failed-over}\n"
        "  - {workload: kvcache}\n"
        f"  - {{workload: vectordb, port: {peers.free_port()}, storage_root: {disk_dir}}}\n"
    )
    run = stoker("suite s.yaml --rehearse", code=2)
    assert "vectordb stopped at datagen" in run.findings["entry_stopped"]
    assert "touch [hidden" in run.findings["not_rehearsed"]
    assert [row["workload"] for row in run.doc["rows"]] == ["checkpointing", "kvcache", "training"]
    assert sorted(path.name for path in disk_dir.rglob("*")) == ["own", "precious", "unet3d"]
    assert not (stoker.folder / "failed-over").exists() and not (stoker.folder / "results/closed").exists()


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("workload: checkpointing, model: llama3-8b, between_phases: 'if true; then'", "cannot read"),
        ("workload: checkpointing, model: llama3-8b, between_phases: no-such-program a", "no-such-program"),
        ("mix: m.yaml", "begins with ./giveback.sh"),
    ],
)
def test_a_rehearsal_checks_the_commands_that_it_does_not_run(stoker, disk_dir, entry, cause):
    (stoker.folder / "giveback.sh").write_text("not executable")
    (stoker.folder / "m.yaml").write_text(
        "duration: 1min\nevents: [{at: 1s, run: touch ran, undo: ./giveback.sh}]\n"
        "workloads: [{workload: io, size: 1MiB}]\n"
    )
    (stoker.folder / "s.yaml").write_text(f"workloads: [{{{entry}}}]\n")
    assert cause in stoker("suite s.yaml --rehearse -dd", disk_dir, code=2).err


def test_an_entry_cleans_no_other_workloads_data(stoker, disk_dir):
    stoker("whatif io datagen --size 1MiB -dd", disk_dir)
    before = sorted(disk_dir.rglob("*"))
    (stoker.folder / "s.yaml").write_text(
        f"clean: true\ncache_control: evict\nworkloads: [{{workload: kvcache, cache_dir: {disk_dir},\n"
        "  mode: returning, context_tokens: 64000, scale: 0.0001}]\n"
    )
    steps = stoker("suite s.yaml", code=(0, 4)).doc["steps"]
    assert (steps[-1]["step"], steps[-1]["verdict"]) == ("clean", "pass")
    assert sorted(disk_dir.rglob("*")) == before


def test_every_workload_and_a_mix_have_a_size_to_rehearse_at(stoker, disk_dir):
    (stoker.folder / "m.yaml").write_text(
        "duration: 10min\nevents: [{at: 1s, run: touch failed-over}]\nworkloads:\n"
        "  - {workload: training, model: retinanet, num_accelerators: 64}\n  - {workload: scratch}\n"
    )
    entries = [f"{{workload: training, model: {name}}}" for name in ("dlrm", "flux", "resnet50", "cosmoflow")]
    entries += ["{workload: vectordb, action: search, max_p99: 5ms}", "{workload: precondition, fill: 70}"]
    entries += ["{workload: modelload, model_size: 1TB}", "{workload: io, size: 1TiB}", "{mix: m.yaml}"]
    (stoker.folder / "s.yaml").write_text(f"cache_control: evict\nworkloads: [{', '.join(entries)}]\n")
    cost = stoker("suite s.yaml --rehearse --dry-run -dd", disk_dir).metrics
    assert cost["space_bytes"] < 2**28 and cost["estimated_s"] < 30
    run = stoker("suite s.yaml --rehearse -dd", disk_dir)
    assert len(run.doc["runs"]) == 10
    assert not list(disk_dir.iterdir()) and not (stoker.folder / "failed-over").exists()


def test_auto_takes_the_searchs_predicted_official_count(stoker, disk_dir):
    (stoker.folder / "s.yaml").write_text(
        f"storage_dir: {disk_dir}\ncache_control: evict\nclean: true\nworkloads:\n"
        "  - {workload: training, model: retinanet, num_accelerators: auto, max_accelerators: 2,\n"
        "     probe_time: 0.1, runs: 1, warm_up: false, params: {dataset.num_files_train: 16,\n"
        "     dataset.record_length_bytes: 4KiB, reader.batch_size: 1, reader.read_threads: 1,\n"
        "     train.computation_time: 0.05, metric.au: 0.2, train.epochs: 1}}\n"
    )
    assert "count_unknown" in stoker("suite s.yaml --dry-run").findings
    done = stoker("suite s.yaml", code=(0, 4)).doc
    results = {
        step["step"]: json.loads(Path(step["run_dir"], "result.json").read_text())
        for step in done["steps"]
        if step["run_dir"]
    }
    predicted = results["search"]["metrics"]["official"]["max_accelerators"]
    assert done["counts"] == {"training/retinanet": predicted}
    assert results["run"]["metrics"]["accelerators"] == predicted
    assert not list(disk_dir.iterdir())


def test_a_dry_run_says_when_its_rate_cannot_pass(stoker):
    (stoker.folder / "s.yaml").write_text(
        "storage_dir: .\nworkloads: [{workload: training, model: unet3d,\n"
        "  num_accelerators: 2, params: {dataset.num_files_train: 28}}]\n"
    )
    # 2 × 7 of these files, of 126 MiB, in 0.162 s are 10.6 GiB/s, and the floor is 90%.
    slow = stoker("suite s.yaml --dry-run --assume-rate 8GiB/s", code=1)
    assert re.search(r"assumed 8\.0+ GiB/s: it needs at least 9\.\d+ GiB/s", slow.findings["rate_too_low"])
    assert "rate_too_low" not in stoker("suite s.yaml --dry-run --assume-rate 12GiB/s").findings
    assert "cannot pass at the assumed rate" in stoker("suite s.yaml --dry-run", text=True).out


# Every numbered rule of MLPerf Storage v3.0's Rules.md: each section with its last rule.
SECTIONS = {"1": 2, "2.1": 27, "3.1": 2, "3.2": 1, "3.3": 7, "3.4": 2, "3.6": 3, "4.3": 5, "4.4": 2, "4.6": 4}
SECTIONS |= {"4.7": 4, "5.1": 2, "5.2": 2, "5.3": 5, "5.4": 2, "5.5": 1, "5.6": 5, "6.3.1": 1, "6.3.2": 2}
SECTIONS |= {"6.3.3": 4, "6.3.4": 5, "6.4": 2, "6.5": 2, "6.6": 3}
RULES = {f"{section}.{number}" for section, last in SECTIONS.items() for number in range(1, last + 1)} | {
    "2.29"
}


def test_every_rule_has_a_line_or_a_reason(stoker):
    stoker("whatif training unet3d datasize -rd results")
    lines = {rule["id"] for rule in stoker("validate results", code=4).doc["rules"]}
    (page,) = (ROOT / "docs").rglob("submitting.md")
    table = page.read_text().split("have no line of their own")[1].split("\n## ")[0]
    reasons = set()
    for cell in re.findall(r"^\| (\d[^|]*) \|", table, re.M):
        for section, first, last in re.findall(r"([\d.]+)\.(\d+)(?:-[\d.]*\.(\d+))?", cell):
            reasons |= {f"{section}.{number}" for number in range(int(first), int(last or first) + 1)}
    assert RULES - lines == reasons
    assert {line for line in lines if line[0].isdigit()} - RULES == {"2.1", "6.3"}
