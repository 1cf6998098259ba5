"""Stoker's requests and system calls against those of the reference, which docs/parity.md gives."""

import collections
import os
import re
import threading
import time

import pytest
from faults import RAN
from minio_server import running_minio, running_proxy

MIB = 1 << 20
NO_LEAK_CHECK = {"ASAN_OPTIONS": "detect_leaks=0"}  # It cannot run under strace.
# s3dlio fetches as many ranges of an object at once as the client has cores, and at least four.
ON_TWO_CORES = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]


@pytest.fixture(scope="module")
def minio(peers, tmp_path_factory):
    with running_minio(peers.program("minio"), tmp_path_factory.mktemp("minio")) as server:
        yield server


class Seen:
    """What a command asked of the objects with one ending.

    The first transfers of each method wait until `most` are in flight, and a moment longer for any beyond
    that, so the peak does not depend on the machine's speed.
    """

    def __init__(self, minio, ending, most, command):
        released = collections.defaultdict(threading.Event)

        def hold(transfer):
            if not transfer.key.endswith(ending) or released[transfer.method].is_set():
                return
            if transfer.in_flight == most:
                time.sleep(0.3)
                released[transfer.method].set()
            released[transfer.method].wait(10)
            released[transfer.method].set()

        with running_proxy(minio) as proxy:
            proxy.hold = hold
            self.run = command(minio.environment(AWS_ENDPOINT_URL=proxy.url))
        asked = [method for method, target in proxy.requests if target.partition("?")[0].endswith(ending)]
        self.requests = collections.Counter(asked)
        self.transfers = [transfer for transfer in proxy.transfers if transfer.key.endswith(ending)]

    def sizes(self, method):
        return collections.Counter(each.size for each in self.transfers if each.method == method)

    def peak(self, method):
        return max(each.in_flight for each in self.transfers if each.method == method)


def bucket_with(stoker, minio, model, files, record_bytes):
    """A function that trains on a new dataset, and the size of its objects."""
    bucket = minio.new_bucket()
    data = f"-dd s3://{bucket} -p dataset.num_files_train={files} dataset.record_length_bytes={record_bytes}"
    data += " dataset.record_length_bytes_stdev=0"
    stoker(f"whatif training {model} datagen object {data}", env=minio.environment())

    def train(most, keys):
        words = f"whatif training {model} run object -at b200 -na 1 {data} reader.read_threads=1 {keys}"
        ending = ".npz" if model == "unet3d" else ".jpeg"
        return Seen(minio, ending, most, lambda env: stoker(words, env=env, code=RAN, prefix=ON_TWO_CORES))

    return train, bucket, max(minio.sizes(bucket).values())


def test_a_large_object_is_one_head_in_all_and_ranges_of_4_mib_four_at_a_time(stoker, minio):
    train, bucket, size = bucket_with(stoker, minio, "unet3d", 4, 34 * MIB)
    keys = "reader.batch_size=2 storage.storage_options.prefetch_window=2 train.computation_time=0.01"
    seen = train(2 * 4, f"{keys} train.epochs=2 --verify")
    assert seen.sizes("GET") == {4 * MIB: 2 * 4 * 8, size - 32 * MIB: 2 * 4}
    assert seen.peak("GET") == 2 * 4
    assert seen.run.metrics["read_bytes"] == 2 * 4 * size

    whole = train(2, f"{keys} train.epochs=1 storage.storage_options.storage_library=minio")
    assert (whole.sizes("GET"), whole.peak("GET")) == ({size: 4}, 2)
    # Both check the dataset before they start.
    assert seen.requests["HEAD"] - whole.requests["HEAD"] == 4

    # Without its manifest the data is another's, whose sizes are unknown and whose format is checked.
    for key in minio.sizes(bucket):
        if not key.endswith(".npz"):
            minio.client.delete_object(Bucket=bucket, Key=key)
    words = f"whatif training unet3d run object -at b200 -na 1 -dd s3://{bucket} -p {keys} train.epochs=1"
    words += " dataset.num_files_train=4"
    found = stoker(words, env=minio.environment(), code=RAN)
    assert found.metrics["read_bytes"] == 4 * size
    assert "ranges at once" in str(found.doc["facts"])


@pytest.mark.parametrize(
    ("keys", "most"),
    [
        ("", 64),
        ("storage.storage_options.prefetch_window=100", 100),
        ("storage.storage_options.prefetch_window=100 storage.storage_options.storage_library=minio", 64),
    ],
)
def test_small_objects_are_plain_gets_and_the_window_is_in_flight(stoker, minio, keys, most):
    train, _, size = bucket_with(stoker, minio, "retinanet", 144, 10_000)
    seen = train(most, f"train.epochs=1 {keys}")
    assert (seen.sizes("GET"), seen.peak("GET")) == ({size: 144}, most)
    assert not any(transfer.range for transfer in seen.transfers)
    assert seen.requests["HEAD"] < 100


@pytest.mark.parametrize("size", [20 * MIB + 1, 70 * MIB])
def test_a_checkpoint_goes_in_parts_of_32_mib_and_comes_back_in_equal_ranges(stoker, minio, tmp_path, size):
    (tmp_path / "one.yaml").write_text(
        f"model: {{name: one, model_size_bytes: {size}}}\ncheckpoint: {{time_between_checkpoints: 0}}\n"
    )
    # Eight processes have two transfers each in flight. Only the first saves this model.
    words = f"whatif checkpointing one.yaml run object -np 8 -cf s3://{minio.new_bucket()}"
    parts = collections.Counter(min(32 * MIB, size - at) for at in range(0, size, 32 * MIB))
    most = min(2, parts.total())
    saved = Seen(minio, ".pt", most, lambda env: stoker(f"{words} -ncw 1 -ncr 0", env=env))
    assert (saved.sizes("PUT"), saved.peak("PUT")) == (parts, most)
    # The one HEAD is Stoker's own, since it overwrites nothing.
    assert saved.requests == {"HEAD": 1, "POST": 2, "PUT": parts.total()}

    restored = Seen(minio, ".pt", 2, lambda env: stoker(f"{words} -ncw 0 -ncr 1", env=env))
    half = (size + 1) // 2
    assert sorted(each.range for each in restored.transfers) == [
        f"bytes=0-{half - 1}",
        f"bytes={half}-{size - 1}",
    ]
    assert restored.peak("GET") == 2


def traced(stoker, peers, calls, words):
    """The lines of strace. Only the driver on threads makes each call a system call."""
    log = stoker.folder / "strace"
    strace = [peers.program("strace"), "-ff", "-qq", "-y", "-s0", "-o", log, "-e", f"trace={calls}"]
    stoker(f"{words} --driver threads --cache-control none", prefix=strace, env=NO_LEAK_CHECK, code=RAN)
    lines = []
    for own in stoker.folder.glob("strace.*"):
        lines += own.read_text().splitlines()
        own.unlink()
    return lines


def test_each_sample_is_examined_as_the_reference_examines_it(stoker, peers, disk_dir):
    data = f"-dd {disk_dir} -p dataset.num_files_train=48"
    stoker(f"whatif training retinanet datagen {data}")

    def stats(keys):
        lines = traced(stoker, peers, "%%stat", f"whatif training retinanet run -na 1 {data} {keys}")
        samples = [line for line in lines if ".jpeg" in line and not line.startswith("statx")]
        return collections.Counter("fstat" if ".jpeg>" in line else "stat" for line in samples)

    # A second epoch shows what an epoch adds to the checks before a run.
    assert stats("train.epochs=2") - stats("train.epochs=1") == {"fstat": 2 * 48}
    direct = "reader.odirect=true train.epochs="
    assert (stats(f"{direct}2") - stats(f"{direct}1"))["stat"] == 48


def test_a_restore_reads_nothing_ahead_and_drops_each_request(stoker, peers, disk_dir, tmp_path):
    (tmp_path / "one.yaml").write_text(
        f"model: {{name: one, model_size_bytes: {32 * MIB}}}\n"
        "checkpoint: {time_between_checkpoints: 0, read_request_size: 4MiB}\n"
    )
    words = f"whatif checkpointing one.yaml run -cf {disk_dir} -np 1"
    saving = traced(stoker, peers, "mkdir", f"{words} -ncw 1 -ncr 0")
    assert sum("global_epoch1_step1" in line and "EEXIST" in line for line in saving) == 2

    lines = traced(stoker, peers, "mkdir,fadvise64,preadv,pread64", f"{words} -ncw 0 -ncr 1")
    own = "\n".join(line for line in lines if "global_epoch1_step1" in line)
    assert own.count("EEXIST") == 1
    assert own.count("0, 0, POSIX_FADV_RANDOM") == 4
    requests = [(at, 4 * MIB) for at in range(0, 32 * MIB, 4 * MIB)]
    for call in (r", (\d+), (\d+), POSIX_FADV_DONTNEED", r"preadv.*, (\d+)\) += (\d+)"):
        assert sorted((int(at), int(length)) for at, length in re.findall(call, own)) == requests
