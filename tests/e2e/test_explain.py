"""`explain` names each cause on a real mount, and reads what the first release saved."""

import os
import sys
import time
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import Witness
from test_object_storage import bucket, minio

__all__ = ["bucket", "minio"]  # fixtures

# So slow that a loaded machine adds little, and that many mounts can be served at once.
USUAL = {"MIB_PER_S": 30, "IOPS": 500, "READ_MS": 15, "OPEN_MS": 15, "FSYNC_MS": 20}
INJECTED = {
    "good": {},
    "none": {},
    "bandwidth": {"MIB_PER_S": 21},
    "iops": {"IOPS": 350},
    "latency": {"READ_MS": 19.5},
    "opens": {"OPEN_MS": 19.5},
    "flushes": {"FSYNC_MS": 26},
}
READS = "whatif io run --size 8MiB --duration 3"

# Runs its arguments, and keeps them off the processor for 30% of the time.
STARVE = """
import signal, subprocess, sys, time
child = subprocess.Popen(sys.argv[1:])
while child.poll() is None:
    time.sleep(0.42)
    child.send_signal(signal.SIGSTOP)
    time.sleep(0.18)
    child.send_signal(signal.SIGCONT)
sys.exit(child.returncode)
"""

# Joins the cgroup $0, and runs its arguments beside READERS readers of the file RIVAL.
BESIDE_READERS = """
echo $$ >"$0/cgroup.procs"
trap 'touch done; wait; rm done' EXIT
for _ in $(seq "$READERS"); do
  until [ -e done ]; do dd if="$RIVAL" of=/dev/null bs=256K iflag=direct status=none; done &
done
"$@"
"""


@pytest.fixture
def slow_disk(peers, disk_dir):
    """A cgroup whose members share 100 MiB/s of reads from the checkout's disk."""
    peers.require_root()
    top = Path("/sys/fs/cgroup")
    first_version = (top / "blkio").is_dir()
    group = (top / "blkio" if first_version else top) / f"stoker-test-{os.getpid()}"
    number = disk_dir.stat().st_dev
    device = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()
    try:
        group.mkdir()
        disk = ((device.parent if (device / "partition").exists() else device) / "dev").read_text().strip()
        if first_version:
            (group / "blkio.throttle.read_bps_device").write_text(f"{disk} {100 * 2**20}")
        else:
            (group / "io.max").write_text(f"{disk} rbps={100 * 2**20}")
    except OSError:
        if group.exists():
            group.rmdir()
        pytest.skip("needs a cgroup that limits a disk")
    yield group
    while (group / "cgroup.procs").read_text():
        time.sleep(0.01)
    group.rmdir()


def cause_of(stoker, good, bad):
    metrics = stoker("explain", good, bad).metrics
    print(bad, metrics["sentence"], *metrics["notes"])
    return metrics["cause"]


@pytest.mark.usefixtures("witness")
def test_the_fingerprint_tells_five_causes_apart(stoker, tmp_path):
    def take(name):
        (tmp_path / f"at-{name}").mkdir()
        own = Witness(stoker, tmp_path / f"at-{name}")
        run = own("suite fingerprint -dd", own.mount, "-rd", name, **USUAL | INJECTED[name])
        assert run.counts["bytes_written"] < 256 * 2**20
        assert not list(own.backing.iterdir())

    # Side by side, so that all feel the same load on this machine.
    with ThreadPoolExecutor(len(INJECTED)) as pool:
        list(pool.map(take, INJECTED))
    causes = list(INJECTED)[1:]
    assert [cause_of(stoker, "good", name) for name in causes] == causes

    assert "swapped" in stoker("explain opens good", text=True).out
    (lead,) = stoker("compare good iops").doc["causes"]
    assert (lead["ahead"], lead["cause"]) == ("good", "iops")
    stoker("explain good bandwidth --html why.html")
    page = (tmp_path / "why.html").read_text()
    assert "Less bandwidth" in page
    assert "Rate over time" in page


def test_a_stall_and_a_starved_client_need_no_fingerprint(stoker, witness):
    reads = (f"{READS} --depth 1 -dd", witness.mount, "-rd")
    witness(*reads, "good", READ_MS=20)
    witness(*reads, "stalled", READ_MS=20, STALL_AT_S=1.5, STALL_FOR_S=0.9)
    stoker(*reads, "starved", env={"READ_MS": 20}, prefix=[*witness.prefix, sys.executable, "-c", STARVE])
    assert cause_of(stoker, "good", "stalled") == "stall"
    assert cause_of(stoker, "good", "starved") == "client"


def test_a_neighbour_on_the_device_is_named(stoker, slow_disk, disk_dir):
    with (disk_dir / "rival").open("wb") as rival:
        rival.write(os.urandom(16 * 2**20))
        rival.flush()
        os.fsync(rival.fileno())
    for name, readers in (("alone", 0), ("shared", 3)):
        stoker(
            f"{READS} --block-size 256KiB --depth 7 -rd {name} -dd",
            disk_dir,
            env={"RIVAL": rival.name, "READERS": readers},
            prefix=["sh", "-ec", BESIDE_READERS, slow_disk],
        )
    assert cause_of(stoker, "alone", "shared") == "neighbour"


def test_a_bucket_has_a_fingerprint_and_is_left_empty(stoker, minio, bucket, tmp_path):
    for _ in range(2):
        stoker(f"suite fingerprint --rehearse --storage-dir s3://{bucket}/data", env=minio.environment())
    assert minio.sizes(bucket) == {}
    assert len(stoker("explain results results").metrics["fingerprint"]) == 5
    stoker("regress results --junit night.xml", code=(1, 4))
    assert len({case.get("classname") for case in ET.parse(tmp_path / "night.xml").iter("testcase")}) == 5


def test_operands_are_runs_trees_or_nights(stoker, disk_dir):
    runs = [stoker("whatif io run --size 1MiB --duration 0.1 -dd", disk_dir).doc["run_dir"] for _ in range(2)]
    compared = [{"good": runs[:1], "bad": runs[1:]}]
    date = runs[1].rsplit("/", 1)[1]
    night = f"results@{date[:4]}-{date[4:6]}-{date[6:8]}"
    for operands in (runs, ("results", runs[1]), (runs[0], night)):
        assert stoker("explain", *operands).metrics["compared"] == compared
    assert stoker("explain", runs[0], runs[0]).metrics["cause"] == "none"
    assert "Give a date in UTC" in stoker("explain results results@yesterday", code=2).err
    assert "holds no runs" in stoker("explain results", disk_dir, code=2).err
