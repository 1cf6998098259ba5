"""Checkpoints in the layout of torch.distributed.checkpoint."""

import re

import pytest
from faults import RAN
from test_many_hosts import on_ranks
from test_object_storage import bucket, minio
from test_same_io import NO_LEAK_CHECK
from test_verify import flip, named

__all__ = ["bucket", "minio"]  # fixtures

MODEL = """
model:
  num_layers: 2
  transformer: {vocab_size: 1000, hidden_size: 128, ffn_hidden_size: 300, num_attention_heads: 4}
  parallelism: {zero_stage: 3}
checkpoint: {time_between_checkpoints: 0, layout: torch_dcp}
"""
RUN = "whatif checkpointing tiny.yaml run -np 2 --cache-control none"
FILES = [".metadata", "__0_0.distcp", "__1_0.distcp"]


def archives(embedding, norm, attention, dense, up, down):
    return embedding + (norm + attention + dense + norm + up + down) * 2 + embedding + norm


def thrice(*calls):
    return list(calls) * 3


# What torch 2.13 wrote for this model on two ranks, under strace.
TORCH_WRITES = archives(
    [704, 128000, 873], [1705], [704, 49152, 873], [704, 16384, 873], [704, 76800, 873], [704, 38400, 873]
) + archives(
    thrice(704, 256000, 873),
    thrice(1833),
    thrice(704, 98304, 873),
    thrice(704, 32768, 873),
    thrice(704, 153600, 873),
    thrice(704, 76800, 873),
)
TORCH_METADATA_BYTES = 29_606


@pytest.fixture(autouse=True)
def model(stoker):
    (stoker.folder / "tiny.yaml").write_text(MODEL)


def calls_of(stoker, peers, words):
    """The name of the file, the call and its result, in the order of their ends."""
    log = stoker.folder / "strace"
    strace = [peers.program("strace"), "-f", "-qq", "-z", "-y", "-s0", "-o", log]
    strace += ["-e", "trace=openat,pwrite64,pread64,preadv,fsync,fdatasync,fadvise64,close,/rename"]
    stoker(f"{words} --driver threads", prefix=strace, env=NO_LEAK_CHECK)
    # The preflight's own look at a file is not a part of the restore.
    lines = "\n".join(line for line in log.read_text().splitlines() if "O_NONBLOCK" not in line)
    found = re.findall(r"(\w+)\(.*?/global_epoch1_step1/([\w.]+).* = (\d+)", lines)
    return [(name, call, int(result)) for call, name, result in found]


def test_a_save_makes_torchs_calls_and_a_restore_reads_tensor_by_tensor(stoker, peers, disk_dir):
    calls = calls_of(stoker, peers, f"{RUN} -cf {disk_dir} -ncw 1 -ncr 0")
    for file in FILES[1:]:
        own = [(call, result) for name, call, result in calls if name == file]
        assert own[1:] == [("pwrite64", size) for size in TORCH_WRITES] + [("fsync", 0), ("close", 0)]
    last = [(name, call[:6]) for name, call, _ in calls[-5:]]
    assert last == [(".metadata.tmp", call) for call in ("openat", "pwrite", "fsync", "close", "rename")]
    assert calls[-4][2] == pytest.approx(TORCH_METADATA_BYTES, rel=0.02)

    calls = calls_of(stoker, peers, f"{RUN} -cf {disk_dir} -ncw 0 -ncr 1")
    assert sorted(name for name, call, _ in calls if call == "openat") == [".metadata", *FILES]
    assert not any(call == "fadvise64" for _, call, _ in calls)
    reads = [result for name, call, result in calls if name == FILES[2] and call.startswith("pread")]
    assert (reads[:4], sum(reads)) == ([4096, 4096, 129_577 - 8192, 1705], sum(TORCH_WRITES))


def test_they_are_promised_restored_replaced_and_cleaned(stoker, disk_dir):
    saved = stoker(f"{RUN} -ncw 3 -ncr 1 --keep-last 2 --verify -cf", disk_dir)
    steps = sorted(disk_dir.glob("tiny/global*"))
    assert [sorted(path.name for path in step.iterdir()) for step in steps] == [FILES] * 2
    size = sum(path.stat().st_size for path in steps[0].iterdir())
    assert (saved.metrics["checkpoint_bytes"], saved.metrics["write_bytes"]) == (size, 3 * size)
    assert "layout torch_dcp" in stoker(f"{RUN} --layout dlio -ncw 0 -ncr 1 -cf", disk_dir, code=2).err

    stoker("verify", saved.doc["run_dir"])
    flip(steps[0] / FILES[2], 500_000)
    assert named(stoker("verify", saved.doc["run_dir"], code=1)) == {str(steps[0] / FILES[2]): "wrong"}
    assert FILES[2] in stoker(f"{RUN} -ncw 0 -ncr 1 --verify -cf", disk_dir, code=3).err

    # As a crash before the rename leaves it.
    (steps[1] / ".metadata").rename(steps[1] / ".metadata.tmp")
    assert ".metadata should have" in stoker(f"{RUN} -ncw 0 -ncr 2 -cf", disk_dir, code=2).err
    stoker(f"{RUN} -ncw 3 -ncr 0 -cf", disk_dir)
    (steps[1] / ".metadata").rename(steps[1] / ".metadata.tmp")
    stoker("clean", disk_dir)
    assert not any(path.is_file() for path in disk_dir.rglob("*"))


@pytest.mark.parametrize("name", [".metadata", ".metadata.tmp"])
def test_anothers_metadata_is_never_replaced(stoker, disk_dir, name):
    theirs = disk_dir / "tiny/global_epoch1_step1" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    assert ".metadata" in stoker(f"{RUN} -ncw 1 -ncr 0 -cf", disk_dir, code=(2, 3)).err
    stoker("clean", disk_dir, code=None)
    assert theirs.read_text() == "theirs"


def test_they_go_to_a_bucket_and_back(stoker, minio, bucket):
    stoker(f"{RUN} object -ncw 1 -ncr 1 --verify -cf s3://{bucket}", env=minio.environment())
    assert sorted(key.rpartition("/")[2] for key in minio.sizes(bucket) if "global" in key) == FILES


def test_one_rank_commits_what_several_saved(stoker, peers, disk_dir):
    peers.program("mpirun")
    run = stoker(f"{RUN} -ncw 2 -ncr 1 --keep-last 1 --rank-shift --verify {on_ranks(2)} -cf", disk_dir)
    assert sorted(path.name for path in disk_dir.glob("tiny/global*/*")) == FILES
    assert stoker("verify", run.doc["run_dir"]).metrics["promised"] == 2


@pytest.mark.parametrize("asynchronous", ["false", "true"])
def test_training_saves_them_with_the_metadata_last(stoker, peers, disk_dir, asynchronous):
    peers.program("mpirun")
    data = f"-dd {disk_dir} -p dataset.num_files_train=12 dataset.record_length_bytes=4096"
    stoker(f"whatif training retinanet datagen {data}")
    run = stoker(
        f"whatif training retinanet run -na 2 --cache-control none {data} reader.batch_size=1 train.epochs=2",
        *("train.computation_time=0.001", "workflow.checkpoint=true", "model.model_size_bytes=100000"),
        *("checkpoint.layout=torch_dcp", "checkpoint.steps_between_checkpoints=3"),
        f"checkpoint.async={asynchronous}",
        *on_ranks(2).split(),
        code=RAN,
    )
    steps = list(disk_dir.glob("retinanet-checkpoints/global*"))
    assert len(steps) == 4
    for step in steps:
        times = [(step / name).stat().st_mtime_ns for name in FILES]
        assert times[0] == max(times)
    size = sum(path.stat().st_size for step in steps for path in step.iterdir())
    assert run.metrics["checkpoints"]["saves"]["bytes"] == size
