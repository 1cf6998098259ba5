"""The recipes of the manual's guide to failover, held against what the guest's kernel says happened."""

import itertools
import json
import re

import pytest
from conftest import ROOT

pytestmark = pytest.mark.parametrize("guest", ["6.1"], indirect=True)

GUIDE = (ROOT / "docs" / "failover.md").read_text()
NVMET = "/sys/kernel/config/nvmet"
PAIR = f"PORT_A={NVMET}/ports/1 PORT_B={NVMET}/ports/2 NQN=nqn.2026-01.test:pair"
OLTP = {"name": "oltp", "workload": "io", "size": "4MiB", "read_percent": 50, "sync": True}
OLTP |= {"rate": 50, "max_depth": 16}
SAVES = {"name": "saves", "workload": "checkpointing", "model": "llama3-8b", "scale": 1e-6, "pause": "2s"}
CLOSE = 0.3


def recipe(heading):
    """With each minute cut to four seconds."""

    def cut(time):
        return f"{time[1]}: {int(time[2]) * (60 if time[3] == 'min' else 1) / 15:.2f}s"

    text = re.search(rf"^### {heading}\n.*?```yaml\n(.*?)```", GUIDE, re.S | re.M)[1]
    return re.sub(r"\b(at|after|end_after|limit): (\d+)(min|s)\b", cut, text)


def follow(guest, heading, stack, watched, variables="", workloads=(OLTP,)):
    """Gives the run, and each (time, words) that the files `watched` had. Nothing may be lost or fail."""
    folder = guest.stack(stack)
    head = f"duration: 90s\nalone: false\nclean: true\nworkloads: {json.dumps(list(workloads))}\n"
    (guest.shared / "failover.yaml").write_text(head + recipe(heading))
    mix = guest.command("mix /run/lab/failover.yaml --storage-dir", folder)
    run = guest.sh(f"watching {watched} -- env {variables} {mix}", code=(0, 4))
    assert not {"data_lost", "io_errors", "workload_broke", "phase_unfinished"} & set(run.findings)
    assert run.metrics["promised"] > 0
    lines = [line.split() for line in guest.sh("cat /run/changes").out.splitlines()]
    return run, [(float(line[0]), line[1:]) for line in lines]


def longest(changes, holds):
    """The longest time for which the files' words were such."""
    spans = [(list(group), held) for held, group in itertools.groupby(changes, lambda one: holds(one[1]))]
    return max((b[0][0][0] - a[0][0][0] for a, b in itertools.pairwise(spans) if a[1]), default=0)


def assert_outage(run, phase, seconds):
    """A busy machine can pause the guest. That time is the kernel's, but no part of an outage."""
    measured = run.metrics["workloads"]["oltp"]["phases"][phase]["outage_s"]
    print(f"{phase}: {measured:.3f} s, and {seconds:.3f} s by the kernel")
    assert measured <= seconds + CLOSE
    assert measured >= seconds - CLOSE or (measured > 0 and "client_paused" in run.findings)


def test_an_ana_takeover(guest):
    guest.stack("pair")
    states = "$(pair_paths 'nvme*c*n1/ana_state')"
    run, changes = follow(guest, "An ANA takeover", "pair", states, PAIR, (OLTP, SAVES))
    unreachable = longest(changes, lambda words: set(words) == {"inaccessible"})
    assert unreachable > 3 - CLOSE
    assert_outage(run, "failover", unreachable)
    assert "event_had_no_effect" not in run.findings


def test_a_dropped_path(guest):
    guest.stack("pair")
    run, changes = follow(guest, "A dropped path", "pair", "$(pair_paths state)", PAIR)
    guest.sh("while grep -qsv live /sys/class/nvme/*/state; do sleep 0.1; done")
    unreachable = longest(changes, lambda words: "live" not in words)
    assert unreachable > 2 - CLOSE
    assert_outage(run, "degraded", 0)
    assert_outage(run, "failover", unreachable)


def test_a_raid_members_failure_and_rebuild(guest):
    heading = "A RAID member fails and is rebuilt"
    variables = "ARRAY=md1 MEMBER=$(drive mirror-1) MDADM_NO_UDEV=1"
    run, changes = follow(guest, heading, "mirror", "/sys/block/md1/md/sync_action", variables)
    phases = [phase["name"] for phase in run.metrics["phases"]]
    assert phases == ["healthy", "failover", "degraded", "rebuilding", "recovered"]
    assert_outage(run, "failover", 0)
    # The phase also holds the commands that start the rebuild, and the last look at it.
    rebuild = longest(changes, lambda words: words == ["recover"])
    command = run.metrics["events"][2]["run"]
    length = run.metrics["phase_lengths_s"]["rebuilding"]
    print(f"rebuilding: {length:.3f} s, and {rebuild:.3f} s by the kernel")
    assert 1 < rebuild - CLOSE < length < rebuild + command["ended_s"] - command["started_s"] + 1.5
    assert run.metrics["workloads"]["oltp"]["phases"]["rebuilding"]["cost"]["p99_s"] is not None


def test_a_restart_of_the_nfs_server(guest):
    run, changes = follow(guest, "The NFS server restarts", "nfs", "/proc/net/rpc/nfsd:io")
    # The bytes that the server has read and written stand still, as they did before the load began.
    began = run.doc["run"]["started"] + run.metrics["events"][0]["at_s"]
    still = max(b[0] - a[0] for a, b in itertools.pairwise(changes) if a[0] > began)
    assert still > 2
    assert_outage(run, "failover", still)
