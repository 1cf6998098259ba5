"""The guides whose suites and mixes take hours, followed at a small size; the systemd and cron examples."""

import fcntl
import os
import re
import shlex
import shutil
import signal
import subprocess
import xml.etree.ElementTree as ET

import pytest
from conftest import ROOT
from test_manual import FENCE, Reader, commands_of

EXAMPLES = ROOT / "examples" / "nightly"
CANNOT_JUDGE = 4
SLOW_SUITE = """
budget: {time: 2s}
workloads:
  - {workload: precondition, size: 1MiB, writers: 1, passes: 0, round_time: 60}
"""


class Rig:
    """Runs the examples' own lines, on folders of the test's and with a `stoker` that rehearses."""

    def __init__(self, stoker, storage):
        self.storage, self.results = storage, stoker.folder / "state"
        wrapper = stoker.folder / "bin" / "stoker"
        wrapper.parent.mkdir()
        binary = shlex.quote(str(stoker.binary))
        wrapper.write_text(f'#!/bin/sh\n[ "$1" = suite ] && set -- "$@" --rehearse\nexec {binary} "$@"\n')
        wrapper.chmod(0o755)
        self.wrapper = wrapper
        self.environment = stoker.environment({"PATH": f"{wrapper.parent}:{os.environ['PATH']}"})

    def example(self, name):
        text = (EXAMPLES / name).read_text().replace("\\\n", " ")
        text = text.replace("/mnt/storage/bench", str(self.storage)).replace(
            "/var/lib/stoker", str(self.results)
        )
        return text.replace("/usr/local/bin", str(self.wrapper.parent)).splitlines()

    def start_service(self):
        lines = [line for line in self.example("stoker-nightly.service") if line.startswith("ExecStart=")]
        commands = [shlex.split(line.removeprefix("ExecStart=").lstrip("-")) for line in lines]
        return [
            subprocess.run(c, env=self.environment, capture_output=True, text=True, check=False)
            for c in commands
        ]

    def run_cron_job(self):
        """Returns what cron would mail."""
        *settings, job = [line for line in self.example("stoker-nightly.cron") if line and line[0] != "#"]
        command = job.split(maxsplit=6)[-1]
        assert "%" not in command, "cron would end the line there"
        variables = dict(line.split("=", 1) for line in settings)
        return subprocess.run(
            ["/bin/sh", "-c", command], env=variables, capture_output=True, text=True, check=True
        ).stdout

    def data_files(self):
        kinds = (".npz", ".jpeg", ".jpg", ".bin")
        return {path: path.stat().st_mtime_ns for path in self.storage.rglob("*") if path.suffix in kinds}


@pytest.fixture
def rig(stoker, disk_dir):
    return Rig(stoker, disk_dir)


def test_two_nights_share_their_data_and_their_histories(stoker, rig):
    suite, regress = rig.start_service()
    assert suite.returncode in (0, 1, 4), suite.stderr
    assert regress.returncode == CANNOT_JUDGE
    first_night = rig.data_files()
    assert len(first_night) > 600

    assert rig.run_cron_job().startswith(("CANNOT JUDGE", "REGRESSION"))
    assert rig.data_files() == first_night
    histories = stoker("regress", rig.results, code=(1, CANNOT_JUDGE)).doc["histories"]
    # A part of the fingerprint is listed only if noise made it fall.
    assert len([one for one in histories if "fingerprint" not in one["title"]]) == 6
    assert not [one for one in histories if one["reason"] in ("broken", "invalid", "missing")]
    assert ET.parse(rig.results / "nightly.xml").findall(".//testcase")

    stoker("clean", rig.storage)
    assert not rig.data_files()


def test_cron_reports_a_missing_mount_and_writes_nothing_there(rig):
    rig.storage = rig.storage / "not-mounted"
    assert rig.run_cron_job().startswith("CANNOT JUDGE")
    assert not rig.storage.exists()
    assert "\nstoker_regress_status 4\n" in (rig.results / "nightly.prom").read_text()


def test_systemd_accepts_the_units(rig, peers, tmp_path):
    units = [tmp_path / name for name in ("stoker-nightly.service", "stoker-nightly.timer")]
    for unit in units:
        unit.write_text(
            "\n".join(rig.example(unit.name))
            .replace("stoker suite", f"{rig.wrapper} suite")
            .replace("stoker regress", f"{rig.wrapper} regress")
        )
    done = subprocess.run(
        [peers.program("systemd-analyze"), "verify", *units], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert "stoker-nightly" not in done.stderr


def test_the_time_budget_ends_a_step_and_the_lock_keeps_a_second_suite_out(stoker, disk_dir, tmp_path):
    (tmp_path / "slow.yaml").write_text(SLOW_SUITE)
    run = stoker("suite slow.yaml -dd", disk_dir, code=128 + signal.SIGTERM)
    assert "2.00 s" in run.findings["over_budget"]
    (lock,) = (tmp_path / "results").rglob("*.lock")
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another suite is running" in stoker("suite slow.yaml -dd", disk_dir, code=2).err


def follow(guide, folder):
    """Gives each of a guide's commands with its run. A suite that would take hours is rehearsed."""
    reader = Reader(folder)
    for words in commands_of(ROOT / "docs" / guide):
        local = [reader.localized(word) for word in words]
        if words[0] == "suite":
            local.append("--rehearse")
        yield words, reader.run(*local)


def test_the_nightly_guides_rehearsal_cannot_be_judged_and_is_cleaned(disk_dir):
    steps = follow("slower-night.md", disk_dir)
    _, (_, regress), _ = (next(steps) for _ in range(3))
    assert regress.doc["status"] == "cannot_judge"
    assert len(regress.doc["histories"]) >= 6
    assert not [path for path in (disk_dir / "mnt").rglob("*") if path.is_file()]


def test_the_failover_guide_reads_its_writes_back(disk_dir):
    mix = next(text for _, text in FENCE.findall((ROOT / "docs" / "failover.md").read_text()))
    mix = re.sub(r"rate: \d+", "rate: 50", mix.replace("10GiB", "1MiB")).replace("/mnt/storage", "storage")
    (disk_dir / "failover.yaml").write_text(
        mix + "events: [{at: 1s, phase: failover, run: touch failed-over, end_after: 1s}]\n"
    )
    _, (_, run), _ = follow("failover.md", disk_dir)
    assert (disk_dir / "failed-over").exists()
    assert run.metrics["promised"] > 0
    assert "data_lost" not in run.findings
    assert "oltp" in (disk_dir / "report.html").read_text()


def test_the_guide_to_two_systems_gives_limits_and_efficiency_for_every_workload(stoker, disk_dir):
    shutil.copytree(ROOT / "configs" / "systems", disk_dir, dirs_exist_ok=True)
    (compared,) = [run.doc for words, run in follow("two-systems.md", disk_dir) if words[0] == "compare"]
    assert "Saturated rate" in stoker("report", disk_dir / "gen4", text=True).out.split("Efficiency")[1]
    rows = {(row["workload"], row["metric"]): row["ratio"] for row in compared["rows"]}
    assert {workload for workload, _ in rows} == {
        "precondition",
        "training",
        "checkpointing",
        "kvcache",
        "vectordb",
    }
    rate = rows["training", "saturated_bytes_per_s"]
    for divisor, times in {"rack_unit": 5 / 2, "provisioned_watt": 7000 / 4000, "price": 1.2}.items():
        assert rows["training", f"efficiency.saturated_bytes_per_s.per_{divisor}"] == pytest.approx(
            rate * times
        )
