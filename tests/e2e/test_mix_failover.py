"""Errors, `until` and repeated events in `stoker mix`, with real processes and under the witness."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from test_many_hosts import descendants
from test_mix import CHECKPOINT, KV_CACHE, SCRATCH, SEARCH, TRAINING, started, wait_for, words_in, write_mix

OLTP = {"name": "oltp", "workload": "io", "size": "4MiB", "read_percent": 50, "sync": True, "rate": 100}
LIGHT = {"workload": "io", "size": "4MiB", "rate": 50}


def players(mix):
    """The processes of a running mix's workloads."""
    with suppress(OSError):  # A process may end while it is looked at.
        environments = {pid: Path(f"/proc/{pid}/environ").read_bytes() for pid in descendants(mix.pid)}
        return [pid for pid, text in environments.items() if b'"rehearsal":false' in text]
    return []


def suspend_until(pid, path):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(path.exists)
    finally:
        os.kill(pid, signal.SIGCONT)


def test_every_workload_goes_on_after_errors(stoker, witness, tmp_path):
    prepared = [TRAINING, SEARCH, OLTP]
    write_mix(tmp_path, prepared, duration="1s")
    stoker("mix m.yaml --storage-dir", witness.backing, code=None)
    workloads = [one | {"datagen": False} for one in prepared]
    workloads += [SCRATCH | {"verify": True}, CHECKPOINT | {"pause": "0.5s"}, KV_CACHE]
    # The witness counts from the first transfer, which a workload may make as it prepares.
    write_mix(tmp_path, workloads, duration="12s", events=[{"at": "0s", "phase": "failover"}])
    run = witness("mix m.yaml --storage-dir", witness.mount, code=1, MIB_PER_S=40, EIO_AT_S=6, EIO_FOR_S=3)
    assert "Input/output error" in run.findings["io_errors"]
    assert not {"workload_broke", "data_lost"} & set(run.findings)
    for name, figures in run.metrics["workloads"].items():
        assert figures["together"]["errors"] > 0, name
        assert 1 < figures["together"]["errors_s"] < 4, name
        assert figures["phases"]["failover"]["recovered"] is True, name


def test_errors_are_the_witnesss_own_in_count_and_length(stoker, witness, tmp_path):
    reads = {"workload": "io", "size": "4MiB", "depth": 4}
    write_mix(tmp_path, [reads], duration="1s")
    stoker("mix m.yaml --storage-dir", witness.backing, code=None)
    write_mix(
        tmp_path, [reads | {"datagen": False}], duration="6s", events=[{"at": "0s", "phase": "failover"}]
    )
    run = witness("mix m.yaml --storage-dir", witness.mount, code=1, READ_MS=10, EIO_AT_S=3, EIO_FOR_S=2)
    figures = run.metrics["workloads"]["io"]
    assert figures["together"]["errors"] == run.counts["errors"] < 4 * 2 * 15
    assert figures["phases"]["failover"]["outage_s"] == pytest.approx(2, abs=0.3)
    assert figures["together"]["read_bytes"] <= run.counts["bytes_read"]


def test_an_slo_that_a_break_missed_names_no_figure_that_met_it(stoker, tmp_path, disk_dir):
    empty = f"find {disk_dir} -name '*.bin' | xargs truncate -s 0"
    reads = LIGHT | {"slos": ["stall < 2s"]}
    write_mix(tmp_path, [reads], duration="4s", events=[{"at": "1s", "phase": "failover", "run": empty}])
    run = stoker("mix m.yaml --storage-dir", disk_dir, code=1)
    assert "workload_broke" in run.findings
    assert "at worst" not in run.findings["slo_missed"]
    (verdict,) = next(iter(run.metrics["workloads"].values()))["slos"]
    assert (verdict["met"], verdict["value"], verdict["worst_window"]) == (False, None, None)
    assert verdict["phases"]["failover"] == {"value": None, "met": False}
    assert verdict["phases"]["healthy"] == {"value": 0, "met": True}


@pytest.mark.parametrize("stopped_at", ["the gate", "its cue"])
def test_a_workload_that_starts_late_keeps_the_mixs_clock(stoker, tmp_path, disk_dir, stopped_at):
    """Else its outages would seem to begin before their event, and be cut short."""
    workloads = [LIGHT | {"name": "late", "start": "1s"}, LIGHT | {"name": "prompt", "start": "1s"}]
    write_mix(tmp_path, workloads, duration="2s")
    stoker("mix m.yaml --storage-dir", disk_dir, code=None)
    events = [{"at": "0s", "run": "touch cued"}, {"at": "3s", "run": "touch resume"}]
    events += [
        {"at": "5s", "phase": "failover", "run": f"find {disk_dir} -name '*.bin' | xargs truncate -s 0"}
    ]
    write_mix(tmp_path, [one | {"datagen": False} for one in workloads], duration="7s", events=events)

    with started(stoker, f"mix m.yaml --storage-dir {disk_dir}") as mix:
        # The second is launched when the first waits at its gate.
        wait_for(lambda: len(players(mix)) == 2)
        late = players(mix)[0]
        wait_for(lambda: stopped_at == "the gate" or (tmp_path / "cued").exists())
        suspend_until(late, tmp_path / "resume")
        figures = json.loads(mix.communicate(timeout=60)[0])["metrics"]["workloads"]
    assert figures["late"]["broke_at_s"] > 4.8
    assert figures["late"]["broke_at_s"] == pytest.approx(figures["prompt"]["broke_at_s"], abs=0.5)


def test_a_workload_that_slept_through_an_event_does_not_pass_it(stoker, tmp_path):
    events = [{"at": "0s", "run": "touch cued"}, {"at": "4s", "phase": "failover", "run": "touch failed"}]
    late = LIGHT | {"start": "2s", "slos": ["stall < 2s"]}
    write_mix(tmp_path, [late], store="null", duration="7s", events=events)
    with started(stoker, "mix m.yaml") as mix:
        wait_for(lambda: (tmp_path / "cued").exists() and players(mix))
        (player,) = players(mix)
        suspend_until(player, tmp_path / "failed")
        findings = {finding["id"] for finding in json.loads(mix.communicate(timeout=60)[0])["findings"]}
    assert mix.returncode == 4
    assert {"event_unseen", "client_paused"} <= findings
    assert "mostly_idle" not in findings


def test_a_workload_that_a_signal_ends_is_no_outage(stoker, tmp_path):
    event = {"at": "0s", "phase": "failover", "run": "touch failed", "undo": "touch undone"}
    write_mix(tmp_path, [LIGHT, LIGHT | {"name": "other"}], store="null", duration="1h", events=[event])
    with started(stoker, "mix m.yaml") as mix:
        wait_for(lambda: (tmp_path / "failed").exists() and players(mix))
        os.kill(players(mix)[0], signal.SIGTERM)
        output = mix.communicate(timeout=60)[0]
    assert mix.returncode == 3
    assert "interrupted by a signal" in output
    assert (tmp_path / "undone").exists()


def test_no_fault_is_made_on_storage_that_is_failing_already(witness, tmp_path):
    write_mix(tmp_path, [SCRATCH], duration="1h", events=[{"at": "4s", "run": "touch ran"}])
    run = witness("mix m.yaml --storage-dir", witness.mount, code=3, EIO_AFTER_READS=4)
    assert "already" in run.findings["error"]
    assert not (tmp_path / "ran").exists()


def test_until_measures_a_phase_and_the_mix_ends_after_it(stoker, tmp_path):
    events = [
        {
            "at": "1s",
            "phase": "rebuilding",
            "run": "(sleep 2; touch done) >&- 2>&- &",
            "until": "test -e done",
        },
        {"phase": "recovered", "end_after": "1s"},
    ]
    write_mix(tmp_path, [LIGHT], store="null", duration="1h", events=events)
    metrics = stoker("mix m.yaml").metrics
    length = metrics["phase_lengths_s"]["rebuilding"]
    assert 2 <= length < 4
    assert [phase["name"] for phase in metrics["phases"]] == ["healthy", "rebuilding", "recovered"]
    assert metrics["phases"][2]["from_s"] == pytest.approx(1 + length)
    assert 2 + length <= metrics["duration_s"] < 3 + length
    assert metrics["workloads"]["io"]["phases"]["rebuilding"]["cost"]["work_per_s"] is not None


@pytest.mark.parametrize("until", ["false", "sleep 600"])
def test_a_phase_that_overruns_fails_the_mix_and_no_further_fault_is_made(stoker, tmp_path, until):
    first = {"at": "1s", "phase": "rebuilding", "run": "true", "undo": "echo undone >> log"}
    events = [first | {"until": until, "limit": "1s"}, {"phase": "second", "run": "echo second >> log"}]
    write_mix(tmp_path, [LIGHT], store="null", duration="1h", events=events)
    run = stoker("mix m.yaml", code=1)
    assert "rebuilding was not over" in run.findings["phase_unfinished"]
    assert (run.metrics["phase_lengths_s"], run.metrics["duration_s"]) == ({"rebuilding": None}, 2)
    assert words_in(tmp_path / "log") == ["undone"]


def test_an_until_that_cannot_run_is_an_error(stoker, tmp_path):
    events = [{"at": "0s", "phase": "rebuilding", "until": "./missing.sh"}]
    write_mix(tmp_path, [LIGHT], store="null", duration="1h", events=events)
    assert "code 127" in stoker("mix m.yaml", code=3).findings["error"]


def test_an_event_repeats_with_its_undo(stoker, tmp_path):
    event = {
        "at": "1s",
        "phase": "failover",
        "run": "echo a >> log",
        "undo": "echo b >> log",
        "undo_at": "1.5s",
    }
    write_mix(
        tmp_path,
        [LIGHT],
        store="null",
        duration="1h",
        events=[event | {"repeat": 3, "every": "1s", "end_after": "1s"}],
    )
    metrics = stoker("mix m.yaml").metrics
    assert words_in(tmp_path / "log") == ["a", "b"] * 3
    assert [event["round"] for event in metrics["events"]] == [1, 2, 3]
    assert metrics["workloads"]["io"]["repeats"]["failover"]["outage_s"]["count"] == 3


def test_compare_and_the_page_show_an_outage_that_only_one_system_had(stoker, witness, tmp_path):
    write_mix(tmp_path, [LIGHT], duration="1s")
    stoker("mix m.yaml --storage-dir", witness.backing, code=None)
    write_mix(
        tmp_path, [LIGHT | {"datagen": False}], duration="5s", events=[{"at": "2s", "phase": "failover"}]
    )
    for name, fault in {"calm": {}, "down": {"EIO_AT_S": 3, "EIO_FOR_S": 60}}.items():
        witness(
            f"mix m.yaml -rd {name} --systemname {name} --storage-dir", witness.mount, code=(0, 1), **fault
        )
    compared = stoker("compare calm down", code=None)
    rows = {row["metric"]: row for row in compared.doc["rows"]}
    assert rows["workloads.io.phases.failover.outage_s"]["value"] > 1
    assert "never came back" in compared.out

    stoker("report down --html page.html", code=None)
    page = (tmp_path / "page.html").read_text()
    assert all(part in page for part in ("Timeline", "not healthy", "time to recover", "never"))
