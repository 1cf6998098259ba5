"""The io workload on real files, objects, a device and the witness."""

import json
import subprocess
import zlib

import pytest
from own_mounts import own_mounts
from test_many_hosts import on_ranks
from test_object_storage import bucket, minio

__all__ = ["bucket", "minio"]  # fixtures

RUN = "whatif io run --duration 0.2"


def blocks(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*.bin"))}


@pytest.fixture
def data(stoker, disk_dir):
    assert stoker("whatif io datagen --size 2MiB -dd", disk_dir).metrics["write_bytes"] == 2 << 20
    return disk_dir


@pytest.mark.parametrize("driver", ["auto", "threads"])
def test_writes_bring_new_bytes_to_files_that_stay_stokers(stoker, data, driver):
    before = blocks(data)
    run = stoker(f"{RUN} --read-percent 50 --sync --driver {driver} -dd", data).metrics
    assert run["write_bytes"] == 4096 * run["latency_s"]["write"]["count"] > 0
    assert run["latency_s"]["flush"]["count"] == run["latency_s"]["write"]["count"]
    assert run["data_bytes"] == 2 << 20
    (now,) = blocks(data).values()
    assert blocks(data) != before and len(now) == 2 << 20
    assert (
        len(zlib.compress(now)) > len(now)
        and len({now[at : at + 512] for at in range(0, len(now), 512)}) == 4096
    )
    assert stoker(f"{RUN} --verify -dd", data).metrics["proof"]["status"] == "cold"
    assert stoker("whatif io datagen --size 2MiB -dd", data).metrics["write_bytes"] == 0
    stoker("clean", data)
    assert list(data.iterdir()) == []


def test_verify_names_a_damaged_sector(stoker, data):
    (path,) = blocks(data)
    with path.open("r+b") as file:
        file.seek(8192 + 100)
        file.write(b"damage")
    run = stoker(f"{RUN} --verify --size 16KiB -dd", data, code=3)
    assert "byte 8,192" in run.findings["error"]


@pytest.mark.parametrize("kind", ["file", "link", "hole"])
def test_nothing_is_written_to_what_is_not_stokers_whole_file(stoker, data, kind):
    ((path, own),) = blocks(data).items()
    path.unlink()
    if kind == "link":
        (data / "mine").write_bytes(own)
        path.symlink_to(data / "mine")
    elif kind == "file":
        path.write_bytes(b"mine" * (len(own) // 4))
    else:
        with path.open("wb") as file:
            file.write(own[:4096])
            file.seek(len(own) - 4096)
            file.write(own[-4096:])
    before = blocks(data)
    assert path.name in stoker(f"{RUN} --read-percent 0 -dd", data, code=2).findings["refused"]
    assert blocks(data) == before


def test_a_run_needs_enough_data_or_a_size_to_make(stoker, disk_dir):
    assert "--size" in stoker(f"{RUN} -dd", disk_dir, code=2).findings["refused"]
    assert stoker(f"{RUN} --size 1MiB -dd", disk_dir).metrics["write_bytes"] == 0
    assert "holds only" in stoker(f"{RUN} --size 2MiB -dd", disk_dir, code=2).findings["refused"]


@pytest.mark.parametrize("reads", [100, 0])
def test_the_page_cache_does_not_pass_for_storage(stoker, data, reads):
    words = f"{RUN} --buffered --size 64KiB --read-percent {reads} -dd"
    assert "cache_served" in stoker(words, data, code=4).findings


@pytest.mark.parametrize("sector", [512, 4096])
def test_a_block_may_be_as_small_as_a_sector(stoker, peers, sector):
    with own_mounts(stoker, peers) as mounts:
        mounts.mount_image("image", "volume", mkfs="mkfs.ext4 -q -b 4096", sector=sector)
        words = f"{RUN} --size 1MiB --block-size 512 --read-percent 50 --cache-control none -dd volume"
        run = mounts(words, code=0 if sector == 512 else 2)
    if sector == 512:
        assert run.metrics["write_bytes"] == 512 * run.metrics["latency_s"]["write"]["count"] > 0
    else:
        assert "4,096" in run.findings["refused"]


def test_a_device_is_read_and_never_written(stoker, peers, disk_dir):
    peers.require_root()
    image = disk_dir / "image"
    image.write_bytes(content := bytes(range(256)) * 4096)
    attach = [peers.program("losetup"), "--find", "--show", "--direct-io=on", image]
    made = subprocess.run(attach, capture_output=True, text=True, check=False)
    if made.returncode != 0:
        pytest.skip("needs a loop device")
    device = made.stdout.strip()
    try:
        run = stoker(f"{RUN} -dd", device)
        assert run.metrics["data_bytes"] == len(content) and run.metrics["proof"]["status"] == "cold"
        for words in (
            f"{RUN} --read-percent 99",
            "whatif io datagen --size 1MiB",
            "whatif io search --read-percent 0",
        ):
            assert "never writes" in stoker(f"{words} -dd", device, code=2).findings["refused"]
    finally:
        subprocess.run([attach[0], "--detach", device], check=True)
    assert image.read_bytes() == content


def test_objects_are_of_the_blocks_size(stoker, minio, bucket):
    place = f"object --size 512KiB --block-size 16KiB -dd s3://{bucket}/data"
    run = stoker(f"whatif io run {place} --duration 0.3 --read-percent 50 --depth 4", env=minio.environment())
    assert run.metrics["write_bytes"] == 16384 * run.metrics["latency_s"]["write"]["count"] > 0
    assert [size for key, size in minio.sizes(bucket).items() if key.endswith(".bin")] == [16384] * 32
    assert (
        stoker(f"whatif io run {place} --duration 0.2 --verify", env=minio.environment()).metrics["iops"] > 0
    )
    stoker(f"clean s3://{bucket}/data", env=minio.environment())
    assert minio.sizes(bucket) == {}


def test_ranks_share_the_data_and_the_rate(stoker, peers, disk_dir):
    peers.program("mpirun")
    words = f"whatif io run --duration 0.5 --size 32MiB --rate 100 {on_ranks(2)} -dd"
    run = stoker(words, disk_dir, code=(0, 1, 4))
    assert run.metrics["arrivals"]["offered_per_s"] == 100
    assert run.metrics["latency_s"]["read"]["count"] + run.metrics["arrivals"]["unsent"] == 50
    assert all(host["read_bytes"] > 0 for host in run.doc["hosts"])


def test_the_witness_sees_the_opens_and_flushes_that_are_reported(stoker, witness):
    stoker("whatif io datagen --size 64KiB --file-size 16KiB -dd", witness.backing)
    words = f"{RUN} --file-size 16KiB --open-each --cache-control none --depth 2"
    opens = witness(f"{words} -dd", witness.mount, OPEN_MS=10).metrics
    assert opens["latency_s"]["open"]["p50"] > 0.0099 and opens["opens_per_s"] == opens["iops"] <= 200
    run = witness(f"{words} --read-percent 0 --sync -dd", witness.mount, FSYNC_MS=20)
    assert run.metrics["latency_s"]["flush"]["p50"] > 0.0198
    assert run.counts["fsyncs"] == run.metrics["latency_s"]["write"]["count"]


def test_a_search_finds_the_cap_of_a_link(stoker, witness):
    stoker("whatif io datagen --size 4MiB -dd", witness.backing)
    words = "whatif io search --probe-time 0.5 --max-depth 64 --cache-control none -dd"
    found = witness(words, witness.mount, MIB_PER_S=2).metrics
    assert found["max_iops"] == pytest.approx(512, rel=0.05)
    assert [point["load_percent"] for point in found["curve"]] == list(range(10, 111, 10))
    assert found["curve"][-1]["latency_s"]["p50"] > found["curve"][0]["latency_s"]["p50"]


def test_a_client_that_cannot_offer_the_rate_says_so(stoker):
    run = stoker("whatif io run null --rate 1e9 --duration 0.1 --threads 1", code=4)
    assert {"client_behind", "miss_explained"} <= set(run.findings)
    assert run.metrics["arrivals"]["unsent"] > 0


def test_a_mix_holds_it_to_iops(stoker, tmp_path, disk_dir):
    entry = {"workload": "io", "size": "1MiB", "rate": 200, "slos": ["iops >= 20", "iops >= 2000"]}
    (tmp_path / "m.yaml").write_text(json.dumps({"duration": "2s", "window": "2s", "workloads": [entry]}))
    figures = stoker("mix m.yaml --clean -dd", disk_dir, code=(1, 4)).metrics["workloads"]["io"]
    assert [slo["met"] for slo in figures["slos"]] == [True, False]


def test_compare_names_no_winner_between_unlike_sizes(stoker, data):
    for name, size in (("a", "1MiB"), ("b", "2MiB"), ("c", "2MiB")):
        stoker(f"{RUN} --depth 1 --size {size} -rd {name} -sn {name} -dd", data)
    assert "IOPS" in stoker("compare b c", text=True).out
    unlike = stoker("compare a b", text=True, code=None)
    assert "data_bytes" in unlike.out + unlike.err and "IOPS" not in unlike.out
