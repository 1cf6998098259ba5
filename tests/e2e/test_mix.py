"""`stoker mix` with real processes, commands and signals, and under the witness."""

import json
import os
import signal
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import pytest

MIB = 2**20
SEARCH = {
    "name": "search",
    "workload": "vectordb",
    "distribution": "synthetic",
    "num_vectors": 2000,
    "dimension": 32,
    "run": {"search_ef": 10, "num_query_processes": 4, "arrival_rate": 50},
}
TRAINING = {
    "workload": "training",
    "model": "retinanet",
    "o_direct": True,
    "params": {"dataset.num_files_train": 480, "dataset.record_length_bytes": 16384},
}
CHECKPOINT = {
    "name": "save",
    "workload": "checkpointing",
    "model": "llama3-8b",
    "scale": 0.00005,
    "pause": "1s",
}
SCRATCH = {
    "workload": "scratch",
    "working_set": "4MiB",
    "num_processes": 2,
    "params": {"scratch.file_size": "256KiB"},
}
KV_CACHE = {"workload": "kvcache", "scale": 0.0001, "num_users": 10}
MODEL_LOAD = {"workload": "modelload", "model": "llama3-8b-fp16", "scale": 0.0002, "start": "1s"}


def write_mix(folder, workloads, **keys):
    """JSON is YAML too."""
    keys = {"duration": "2s", "window": "1s", "alone": False, "workloads": workloads} | keys
    (folder / "m.yaml").write_text(json.dumps(keys, indent=1))


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def words_in(path):
    return path.read_text().split() if path.exists() else []


@contextmanager
def started(stoker, words):
    with stoker.start(words) as process:
        try:
            yield process
        finally:
            process.kill()


def test_every_workload_runs_beside_the_others(stoker, tmp_path, disk_dir):
    workloads = [TRAINING, SEARCH, CHECKPOINT | {"alone": "1s"}, SCRATCH, KV_CACHE, MODEL_LOAD]
    write_mix(tmp_path, workloads, duration="3s")
    run = stoker("mix m.yaml --clean --storage-dir", disk_dir)
    figures = run.metrics["workloads"]
    assert list(figures) == ["training", "search", "save", "scratch", "kvcache", "modelload"]
    assert all(one["together"]["bytes_per_s"] > 0 for one in figures.values())
    assert figures["save"]["shared"]["cost"]["bytes_per_s"] is not None
    assert list(disk_dir.iterdir()) == []


def test_the_step_under_way_at_the_end_counts(stoker, tmp_path):
    training = TRAINING | {"params": TRAINING["params"] | {"train.computation_time": 1.6}}
    write_mix(tmp_path, [training], store="null", duration="3s")
    # Without the second step, it would be 53%.
    assert stoker("mix m.yaml").metrics["workloads"]["training"]["together"]["au_percent"] > 80


def test_a_missed_slo_exits_1_and_says_when(stoker, tmp_path):
    search = SEARCH | {"slos": ["max < 1min", "bandwidth >= 100 GB/s during degraded"]}
    write_mix(tmp_path, [search], store="null", duration="3s", events=[{"at": "1s", "phase": "degraded"}])
    run = stoker("mix m.yaml", code=1)
    assert "`bandwidth >= 100 GB/s during degraded` from 1 to 3 s" in run.findings["slo_missed"]
    assert [one["met"] for one in run.metrics["workloads"]["search"]["slos"]] == [True, False]

    stoker("report results --html page.html", code=None)
    page = (tmp_path / "page.html").read_text()
    assert all(part in page for part in ("Timeline", "SLO missed", "degraded", "bandwidth &gt;= 100"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("    slos: [speed < 2ms]", "unknown metric"),
        ("    slos: [p99 < 2]", "no unit"),
        ("    slos: [bandwidth > 2 gb/s]", "ambiguous unit"),
        ("events: [{at: 6s, run: touch ran}]", "the run ends at"),
    ],
)
def test_bad_input_is_refused_with_its_line_before_anything_starts(stoker, tmp_path, line, cause):
    (tmp_path / "m.yaml").write_text(
        f"duration: 5s\nstorage_dir: data\nworkloads:\n  - workload: vectordb\n{line}\n"
    )
    run = stoker("mix m.yaml", code=2)
    assert "m.yaml:5" in run.err
    assert cause in run.err
    assert [path.name for path in tmp_path.iterdir()] == ["m.yaml"]


def logged(name, at, **more):
    return {"at": at, "run": f"echo {name} >> log", "undo": f"echo un{name} >> log"} | more


def test_commands_run_on_time_and_are_undone_once(stoker, tmp_path):
    events = [logged("a", "0s"), logged("b", "1s", phase="failover", undo_at="2s"), logged("c", "3s")]
    write_mix(tmp_path, [SEARCH], store="null", duration="4s", events=events)
    records = stoker("mix m.yaml").metrics["events"]
    assert sorted(words_in(tmp_path / "log")) == ["a", "b", "c", "una", "unb", "unc"]
    assert words_in(tmp_path / "log")[-2:] == ["unc", "una"]
    assert all(record["run"]["started_s"] >= record["at_s"] for record in records)
    assert 2 <= records[1]["undo"]["started_s"] < records[2]["undo"]["started_s"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"run": "echo no such controller; exit 7"}, "ended with code 7."),
        ({"run": "sleep 60", "timeout": "1s"}, "timeout"),
        ({"undo": "echo una >> log; false", "undo_at": "1s"}, "check it by hand"),
    ],
)
def test_a_failed_command_makes_the_run_an_error(stoker, tmp_path, change, cause):
    write_mix(
        tmp_path,
        [SEARCH],
        store="null",
        duration="1h",
        events=[logged("a", "0s") | change, logged("b", "1min")],
    )
    run = stoker("mix m.yaml", code=3)
    assert cause in run.findings["error"]
    assert "workloads" not in run.metrics
    assert [word for word in words_in(tmp_path / "log") if word != "a"] == ["una"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_undo_runs_after_a_signal_and_after_the_command_under_way(stoker, tmp_path, number):
    slow = logged("b", "0.5s", run="echo b >> log; sleep 1; echo b-ended >> log")
    write_mix(
        tmp_path,
        [SEARCH],
        store="null",
        duration="1h",
        events=[logged("a", "0s"), slow, logged("c", "30min")],
    )
    with started(stoker, "mix m.yaml") as process:
        wait_for(lambda: {"a", "b"} <= set(words_in(tmp_path / "log")))
        process.send_signal(number)
        out, _ = process.communicate(timeout=90)
    wait_for(lambda: "una" in words_in(tmp_path / "log"))
    assert words_in(tmp_path / "log")[2:] == ["b-ended", "unb", "una"]
    if number == signal.SIGINT:
        assert process.returncode == 130
        assert {"interrupted", "undone"} <= {finding["id"] for finding in json.loads(out)["findings"]}


def test_workloads_on_hosts_of_their_own(two_hosts, tmp_path, disk_dir):
    workloads = [
        TRAINING | {"hosts": "10.213.0.[2-3]", "num_accelerators": 2},
        SEARCH | {"hosts": "10.213.0.3", "start": "1s"},
        CHECKPOINT | {"hosts": "10.213.0.[2-3]"},
    ]
    write_mix(tmp_path, workloads, duration="3s", allow_run_as_root=True)
    run = two_hosts("mix m.yaml --storage-dir", disk_dir)
    assert all(one["together"]["bytes_per_s"] > 0 for one in run.metrics["workloads"].values())
    members = json.loads((tmp_path / run.doc["run_dir"] / "evidence.json").read_text())["ranks"][0][
        "workload"
    ]["members"]
    ranks = [member["together"]["ranks"] for member in members]
    assert [[rank["host"]["name"][-1] for rank in own] for own in ranks] == [["2", "3"], ["3"], ["2", "3"]]
    # These hosts share a clock.
    assert ranks[1][0]["origin"] - ranks[0][1]["origin"] == pytest.approx(1, abs=0.5)


def test_mixes_in_suites_compare_and_regress(stoker, tmp_path, disk_dir):
    write_mix(tmp_path, [SEARCH], duration="1s")
    (tmp_path / "s.yaml").write_text("clean: true\nworkloads:\n  - {mix: m.yaml, runs: 2}\n")
    for tree in ("a", "b"):
        steps = stoker(f"suite s.yaml -rd all/{tree} --storage-dir", disk_dir).doc["steps"]
        assert [(step["entry"], step["verdict"]) for step in steps] == [("mix/m", "pass")] * 2
    assert list(disk_dir.iterdir()) == []
    rows = stoker("compare all/a all/b", code=None).doc["rows"]
    assert {"bytes_per_s", "workloads.search.together.latency_s.p99"} <= {row["metric"] for row in rows}
    # A busy machine would keep these runs out of the history.
    for path in (tmp_path / "all").rglob("result.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"findings": []}))
    assert "workloads.search.together.work_per_s" in stoker("regress all", code=(0, 1, 4)).out


def test_scripts_that_cannot_start_are_pointed_out_beforehand(stoker, tmp_path):
    (tmp_path / "plain.sh").write_text("true")
    events = [
        {"at": "1s", "phase": "p", "run": "/bin/sh -c true", "undo": "./gone.sh now", "until": "./plain.sh"}
    ]
    write_mix(tmp_path, [SEARCH], store="null", duration="5s", events=events)
    said = stoker("mix m.yaml --dry-run").err
    assert "./gone.sh does not exist" in said
    assert "./plain.sh is not executable" in said
    assert "/bin/sh" not in said


def test_a_suite_prunes_its_mixes_and_holds_them_to_its_budget(stoker, tmp_path):
    saves = CHECKPOINT | {"num_checkpoints_write": 3, "num_checkpoints_read": 0, "keep_last": 1, "pause": "0"}
    write_mix(tmp_path, [saves], store="null", duration="30s")
    # Each run writes three checkpoints of 5.4 MiB.
    (tmp_path / "s.yaml").write_text(
        "budget: {write: 15MiB}\nkeep_evidence: 1ms\nworkloads:\n  - {mix: m.yaml, runs: 2}\n"
    )
    run = stoker("suite s.yaml", code=2)
    assert [step["verdict"] for step in run.doc["steps"]] == ["pass", "refused"]
    assert "write budget" in run.findings["entry_stopped"]
    kept = {path.name for path in (tmp_path / run.doc["steps"][0]["run_dir"]).iterdir()}
    assert kept == {"result.json", "provenance.json"}


def test_a_mixs_datasets_are_charged_to_the_budget(stoker, tmp_path):
    # Each entry makes 7.5 MiB, and removes it.
    write_mix(tmp_path, [TRAINING], duration="1s")
    entries = "".join(f"  - {{mix: m.yaml, name: {name}, clean: true}}\n" for name in ("first", "second"))
    (tmp_path / "s.yaml").write_text(f"storage_dir: data\nbudget: {{write: 12MiB}}\nworkloads:\n{entries}")
    run = stoker("suite s.yaml", code=2)
    assert [step["verdict"] for step in run.doc["steps"]] == ["pass", "refused"]
    assert "write budget" in run.findings["entry_stopped"]


def write_meter_log(path, watts):
    now = int(time.time())
    path.write_text("time,watts\n" + "".join(f"{at},{watts}\n" for at in range(now - 5, now + 600)))


def test_power_is_that_of_the_time_together(stoker, tmp_path):
    (tmp_path / "lab").mkdir()
    write_meter_log(tmp_path / "lab" / "meter.csv", 400)
    write_mix(tmp_path / "lab", [SEARCH], store="null", alone="1s", power="meter.csv")
    power = stoker("mix lab/m.yaml").metrics["power"]
    assert (power["mean_watts"], power["joules"], power["coverage"]) == pytest.approx((400, 800, 1), rel=0.01)

    write_meter_log(tmp_path / "meter.csv", 300)
    assert stoker("mix lab/m.yaml --alone false --power meter.csv").metrics["power"][
        "joules"
    ] == pytest.approx(600, rel=0.01)


@pytest.mark.parametrize(
    ("source", "cause"),
    [("gone.csv", "gone.csv"), ("cmd:false", "does not work"), ("cmd:watts password=hunter2", "credential")],
)
def test_a_bad_power_source_is_refused_before_any_data_is_made(stoker, tmp_path, source, cause):
    write_mix(tmp_path, [SEARCH], storage_dir="data")
    assert cause in stoker("mix m.yaml --power", source, code=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["m.yaml"]


def test_a_stall_has_its_time_and_length_and_shows_in_the_tail(witness, tmp_path):
    """Nothing is transferred before scratch starts, so the witness's clock is the mix's."""
    workloads = [SCRATCH | {"slos": ["p99 < 2s"]}, SCRATCH | {"name": "late", "start": "1s"}]
    write_mix(tmp_path, workloads, duration="8s", events=[{"at": "1s", "phase": "failover"}])
    run = witness(
        "mix m.yaml --storage-dir", witness.mount, code=1, MIB_PER_S=20, STALL_AT_S=3, STALL_FOR_S=3
    )
    for name, figures in run.metrics["workloads"].items():
        stall = max(figures["stalls"], key=lambda one: one["length_s"])
        assert stall == pytest.approx({"start_s": 3, "length_s": 3}, abs=0.2)
        assert figures["together"]["latency_s"]["p99"] > 2.5
        assert f"{name}: I/O has stalled" in run.err
    assert run.metrics["workloads"]["late"]["phases"]["failover"]["recovery_s"] == pytest.approx(5, abs=0.2)


def test_a_search_keeps_its_arrivals_through_a_stall(stoker, witness, tmp_path):
    write_mix(tmp_path, [SEARCH], duration="1s")
    stoker("mix m.yaml --storage-dir", witness.backing)
    write_mix(tmp_path, [SEARCH | {"datagen": False}], duration="9s")
    search = witness("mix m.yaml --storage-dir", witness.mount, STALL_AT_S=3, STALL_FOR_S=3).metrics[
        "workloads"
    ]["search"]
    assert search["together"]["longest_stall_s"] == pytest.approx(3, abs=0.2)
    assert search["together"]["latency_s"]["count"] == pytest.approx(9 * 50, rel=0.05)
    assert search["together"]["latency_s"]["p95"] > 2


def test_a_run_that_is_no_mix_announces_a_stall_while_it_lasts(witness, tmp_path):
    words = "whatif scratch run --working-set 4MiB -np 2 --params scratch.file_size=256KiB --duration 6 -dd"
    run = witness(words, witness.mount, MIB_PER_S=20, STALL_AT_S=2, STALL_FOR_S=3)
    assert run.metrics["longest_stall_at_s"] == pytest.approx(2, abs=0.2)
    assert run.metrics["longest_stall_s"] == pytest.approx(3, abs=0.2)
    assert run.metrics["stall_charge"]["latency_s"]["p99"] > 2.5
    log = (tmp_path / run.doc["run_dir"] / "stoker.log").read_text().splitlines()
    began, ended = (datetime.fromisoformat(line.split()[0]) for line in log if "info: I/O" in line)
    assert (ended - began).total_seconds() == pytest.approx(2, abs=0.4)


def test_on_a_capped_link_the_rates_sum_to_the_cap(stoker, witness, tmp_path):
    write_mix(tmp_path, [TRAINING], duration="1s")
    stoker("mix m.yaml --storage-dir", witness.backing)
    write_mix(
        tmp_path, [TRAINING | {"datagen": False}, SCRATCH, CHECKPOINT | {"o_direct": True}], duration="8s"
    )
    run = witness("mix m.yaml --storage-dir", witness.mount, MIB_PER_S=8)
    moved = [
        one["together"]["read_bytes"] + one["together"]["write_bytes"]
        for one in run.metrics["workloads"].values()
    ]
    assert min(moved) > 0
    assert sum(moved) / 8 == pytest.approx(8 * MIB, rel=0.05)


def test_errors_that_outlast_the_timeout_break_a_workload(witness, tmp_path):
    """After an event that is a result, and before any it ends the mix."""
    write_mix(tmp_path, [SCRATCH], duration="5s", io_timeout=2, events=[{"at": "0s", "phase": "failover"}])
    run = witness("mix m.yaml --storage-dir", witness.mount, code=1, EIO_AFTER_READS=20)
    assert "Input/output error" in run.findings["workload_broke"]
    write_mix(tmp_path, [SCRATCH], duration="1h", io_timeout=2)
    run = witness("mix m.yaml --storage-dir", witness.mount / "again", code=3, EIO_AFTER_READS=20)
    assert "Input/output error" in run.findings["error"]


def test_io_that_outlasts_the_mix_is_named(witness, tmp_path):
    write_mix(tmp_path, [SCRATCH], duration="3s")
    run = witness("mix m.yaml --storage-dir", witness.mount, code=(0, 1, 4), STALL_AT_S=1.5, STALL_FOR_S=10)
    assert "still hung" in run.findings["io_unfinished"]


def busy_cores():
    def idle_s():
        return int(Path("/proc/stat").read_text().split()[4]) / os.sysconf("SC_CLK_TCK")

    before = idle_s()
    time.sleep(0.5)
    return os.cpu_count() - (idle_s() - before) / 0.5


def test_on_the_null_store_a_neighbour_moves_no_p99_by_a_millisecond(stoker, tmp_path):
    search = SEARCH | {"run": SEARCH["run"] | {"arrival_rate": 500}}
    write_mix(
        tmp_path, [search, TRAINING, CHECKPOINT | {"alone": False}], store="null", duration="3s", alone=True
    )
    for _ in range(3):
        if busy_cores() > 0.3:
            pytest.skip("needs an idle machine")
        figures = stoker("mix m.yaml").metrics["workloads"]
        moved = max(abs(figures[name]["shared"]["cost"]["p99_s"]) for name in ("search", "training"))
        if moved <= 0.001:
            break
    assert moved <= 0.001
