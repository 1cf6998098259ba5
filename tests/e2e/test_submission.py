"""Suites, validation, reports and the housekeeping of runs, on the real binary."""

import csv
import io
import json
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import ROOT

TINY_CHECKPOINT = (
    "whatif checkpointing llama3-8b run --scale 0.00001 --num-checkpoints-write 1 --num-checkpoints-read 1 "
    "--cache-control evict --params checkpoint.time_between_checkpoints=0"
)


def tiny_run(stoker, disk_dir, *more):
    run = stoker(TINY_CHECKPOINT, "--checkpoint-folder", disk_dir, *more)
    return stoker.folder / run.doc["run_dir"]


def failed_rules(run):
    return [rule["id"] for rule in run.doc["rules"] if rule["status"] == "fail"]


def wait_for(condition, process):
    deadline = time.monotonic() + 240
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)


def test_the_small_suite_is_killed_midway_and_resumes(stoker, disk_dir, memory_dir):
    words = ("suite small --cache-control evict", "--storage-dir", disk_dir, "--results-dir", memory_dir)
    runs = "whatif/*/results/*/training/*/run/2*"
    process = stoker.start(*words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: len(list(memory_dir.glob(runs))) >= 3, process)
        process.send_signal(signal.SIGSTOP)
        assert "another suite is running" in stoker(*words, code=2).err
    finally:
        process.kill()
        process.wait()

    # At this scale a busy machine can starve an accelerator, which fails the suite without stopping it.
    resumed = stoker(*words, code=(0, 1, 4))
    steps = resumed.doc["steps"]
    assert {step["verdict"] for step in steps} <= {"pass", "fail", "invalid"}
    assert [step["step"] for step in steps if step["kept"]] == ["datasize", "datagen"]
    assert len(list(memory_dir.glob(runs))) == 6
    assert len(resumed.doc["set_aside"]) >= 3
    assert failed_rules(resumed) == []
    rows = {row["workload"]: row for row in resumed.doc["rows"]}
    assert set(rows) == {"training", "checkpointing", "kvcache", "vectordb"}
    assert len(rows["training"]["reported_runs"]) == len(rows["vectordb"]["reported_runs"]) == 5
    assert rows["training"]["columns"]["Training - Accelerator Type"] == "b200"
    assert rows["vectordb"]["columns"]["VDB - Storage IOPs"] > 0
    assert list(disk_dir.iterdir()) == []

    archive = Path(resumed.doc["archive"])
    subprocess.run(["sha256sum", "--quiet", "-c", archive.name + ".sha256"], cwd=archive.parent, check=True)
    subprocess.run(["tar", "xzf", archive], cwd=stoker.folder, check=True)
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=stoker.folder / "local", check=True)
    unpacked = stoker("validate local", code=4)
    assert unpacked.doc["runs_checked"] == sum(step["run_dir"] is not None for step in steps)


def test_an_interrupted_suite_says_so_and_starts_nothing_more(stoker, disk_dir):
    (stoker.folder / "long.yaml").write_text(
        f"storage_dir: {disk_dir}\ncache_control: none\nworkloads:\n"
        "  - {workload: checkpointing, model: llama3-8b, scale: 0.00001}\n"
        "  - {workload: kvcache, scale: 0.0001}\n"
    )
    process = stoker.start("suite long.yaml")
    try:
        wait_for(lambda: list(stoker.folder.glob("results/*/*/results/*/checkpointing/*/2*")), process)
        process.terminate()
        out, _ = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == 128 + signal.SIGTERM
    assert json.loads(out)["findings"][0]["id"] == "interrupted"
    assert [step["entry"] for step in json.loads(out)["steps"]] == ["checkpointing/llama3-8b"]


def test_the_guide_reaches_its_export_word_for_word(stoker, disk_dir, memory_dir):
    guide = (ROOT / "docs" / "submitting.md").read_text()
    blocks = re.findall(r"```sh\n(.*?)```", guide.replace("/mnt/storage", str(disk_dir)), re.DOTALL)
    program = shlex.quote(str(stoker.binary))

    def follow(block):
        command = re.sub(r"(?m)^ *stoker", program, block)
        subprocess.run(command, shell=True, cwd=memory_dir, env=stoker.environment(), check=True)

    # test_manual.py runs the first step and the last, and test_hand_over.py the search for counts.
    _, start, _, rehearse, _, export, _ = blocks
    follow(start)

    # Only the user knows where Milvus keeps its data.
    assert "5.4.1" in stoker("suite closed.yaml --dry-run", cwd=memory_dir, code=2).findings
    suite = memory_dir / "closed.yaml"
    suite.write_text(suite.read_text().replace("vdb_engine:", f"storage_root: {disk_dir}\n    vdb_engine:"))

    forecast = stoker("suite closed.yaml --dry-run", cwd=memory_dir, code=(1, 2))
    assert set(forecast.findings) <= {"space", "2.1.7", "rate_too_low"}
    assert failed_rules(forecast) == ["2.1.7"]
    assert "clean: true" not in forecast.findings.get("space", "")
    assert forecast.metrics["write_bytes"] > 200 * 2**40
    assert list(disk_dir.iterdir()) == []

    suite.write_text(suite.read_text().split("workloads:")[0] + "workloads: [{workload: kvcache}]\n")
    follow(rehearse)
    follow(export)
    assert "mlpstorage closed kvcache" in (memory_dir / "official.sh").read_text()


def test_a_dry_run_names_results_on_the_datas_file_system(stoker):
    (stoker.folder / "s.yaml").write_text(
        "division: closed\norganization: Acme\nsystemname: lab\nstorage_dir: data\n"
        "workloads: [{workload: checkpointing, model: llama3-8b}]\n"
    )
    assert "4.4.2" in failed_rules(stoker("suite s.yaml --dry-run", code=2))
    assert "rule 4.4.2" in stoker("suite s.yaml", code=2).err
    assert [path.name for path in stoker.folder.iterdir()] == ["s.yaml"]


def test_a_dry_run_foresees_a_missing_folder_a_missing_meter_and_a_bad_launch(stoker):
    def dry_run(keys, code):
        (stoker.folder / "s.yaml").write_text(f"{keys}\nworkloads: [{{workload: kvcache, scale: 0.0001}}]\n")
        return stoker("suite s.yaml --dry-run", code=code).findings

    assert "typo does not exist" in dry_run("storage_dir: typo", 0)["new_storage_dir"]
    assert "pdu.csv" in dry_run("storage_dir: .\npower: pdu.csv", 2)["refused"]
    launch = "storage_dir: .\nhosts: [localhost, localhost]\nmpi_params: -x 'open"
    assert "never closed" in dry_run(launch, 2)["refused"]


def test_a_closed_run_cannot_shrink_its_dataset_by_declaring_less_memory(stoker, disk_dir):
    stoker("init Acme")
    words = "closed training retinanet run -at b200 -na 1 -cm 1 -sn lab --skip-fs-separation-gate --dry-run"
    assert "rule 3.1.2: the dataset was sized for 1.00 GiB" in stoker(words, "-dd", disk_dir, code=2).err


def test_a_vector_run_must_name_its_servers_folder_before_it_starts(stoker):
    stoker("init Acme")
    words = "closed vectordb run --vdb-engine milvus --systemname lab --dry-run"
    assert "rule 5.4.1" in stoker(words, code=2).err
    assert "rule 5.4.2" in stoker(words, "--storage-root", stoker.folder, code=2).err


def test_validate_notices_a_missing_an_edited_and_a_foreign_file(stoker, disk_dir):
    run = tiny_run(stoker, disk_dir)
    sound = stoker("validate results", code=4)
    assert failed_rules(sound) == []
    assert {rule["id"]: rule["status"] for rule in sound.doc["rules"]}["3.6.1"] == "not met: unofficial"

    (run / "config.yaml").unlink()
    (run / "notes.txt").write_text("mine")
    result = json.loads((run / "result.json").read_text())
    result["metrics"]["write_bytes_per_s"] *= 2
    (run / "result.json").write_text(json.dumps(result))
    spoiled = stoker("validate results", code=1)
    assert failed_rules(spoiled) == ["files", "scores"]
    assert "missing config.yaml; edited result.json; foreign notes.txt" in spoiled.findings["files"]
    assert "metrics.write_bytes_per_s" in spoiled.findings["scores"]


def test_a_report_sets_a_published_run_beside_ours_and_shows_a_broken_one(stoker, disk_dir, peers):
    case = json.loads(peers.shared("published/cases.json").read_text())["checkpoint"][1]
    theirs = stoker.folder / "published" / case["source"]
    theirs.parent.mkdir(parents=True)
    theirs.write_text(json.dumps({"num_accelerators": case["inputs"]["ranks"], "metric": case["published"]}))
    systems = stoker.folder / "published/closed/TTA/systems"
    systems.mkdir()
    shutil.copy(
        peers.shared("published/systems/tta-seahorse-storage.yaml"), systems / "seahorse-storage.yaml"
    )
    ours = tiny_run(stoker, disk_dir)
    (ours.parent / "20200101_000000").mkdir()

    report = stoker("report results published --csv table.csv")
    broken, published, own = sorted(report.doc["runs"], key=lambda run: str(run["tool"]))
    assert (broken["verdict"], broken["metrics"]) == ("error", {})
    assert own["efficiency"]["write_bytes_per_s"]["per_provisioned_watt"] is None
    per_watt = published["efficiency"]["write_bytes_per_s"]["per_provisioned_watt"]
    assert per_watt == pytest.approx(50.31068 * 2**30 / 8400)
    rows = {
        row["Name"]: row for row in csv.DictReader(io.StringIO((stoker.folder / "table.csv").read_text()))
    }
    assert float(rows["seahorse-storage"]["Checkpointing - Write B/W (GiB/s)"]) == pytest.approx(50.31068)
    assert float(rows["seahorse-storage"]["Provisioned Power (W)"]) == 8400
    assert "| Write B/W (GiB/s)" in stoker("report published --format markdown", text=True).out


def test_runs_are_listed_shown_again_and_removed(stoker, disk_dir):
    assert stoker("init Acme").doc["created"]
    first = stoker(TINY_CHECKPOINT, "--checkpoint-folder", disk_dir / "a", text=True).out
    second = tiny_run(stoker, disk_dir / "b", "--systemname", "other")
    listed = stoker("runs list").doc["runs"]
    assert [run["system"] == "other" for run in listed] == [False, True]
    assert first in stoker("runs show", listed[0]["run_dir"], text=True).out
    assert first in stoker("report", listed[0]["run_dir"], text=True).out

    stoker("runs rm latest 19990101_000000", code=2)
    stoker("runs rm results", code=2)
    assert (second / "result.json").exists()
    stoker("runs rm latest")
    assert not second.exists()
    assert len(stoker("runs list").doc["runs"]) == 1
