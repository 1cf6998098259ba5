"""`stoker verify`, and what a mix checks after its events: on files, objects and several hosts."""

from datetime import datetime

import pytest
from faults import RAN, RESTORE, SAVE, SAVES, WRITERS, snapshot
from test_many_hosts import REMOTE_HOSTS, on_ranks
from test_mix import CHECKPOINT, KV_CACHE, SCRATCH, TRAINING, wait_for, write_mix
from test_object_storage import bucket, minio

__all__ = ["bucket", "minio"]  # fixtures

KINDS = ("missing", "short", "stale", "wrong")
SYNCED = "whatif io run --size 1MiB --read-percent 0 --sync --depth 4 --duration 0.3 -dd"
LONG_SAVE = f"whatif checkpointing llama3-8b run {SAVES} -ncw 10000 -ncr 0"
OLTP = {"name": "oltp", "workload": "io", "size": "256KiB", "read_percent": 0, "sync": True, "rate": 300}


def losses(run):
    return {kind: run.metrics[kind] for kind in KINDS if run.metrics[kind]}


def named(run):
    return {one["path"]: one["kind"] for one in run.doc["broken"]}


def run_dir(stoker):
    (promises,) = stoker.folder.glob("results/**/promises")
    return promises.parent


def flip(path, at):
    with path.open("r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 1]))


def kill_when(process, condition):
    with process:
        try:
            wait_for(condition)
        finally:
            process.kill()


@pytest.mark.parametrize("workload", [*WRITERS, "io"])
def test_every_writer_keeps_a_record(stoker, disk_dir, workload):
    run = stoker(WRITERS.get(workload, SYNCED), disk_dir, code=RAN).doc["run_dir"]
    before = snapshot(disk_dir)
    whole = stoker("verify", run)
    assert snapshot(disk_dir) == before
    files = [path for path in disk_dir.rglob("*") if path.is_file() and not path.name.startswith("stoker-")]
    assert whole.metrics["promised"] >= len(files)
    for path in files:
        flip(path, path.stat().st_size // 2)
    damaged = stoker("verify", run, code=1 if files else 0)
    assert named(damaged) == {str(path): "wrong" for path in files}
    stoker("clean", disk_dir)
    assert stoker("verify", run).metrics["superseded"] == whole.metrics["promised"]
    stoker("runs rm", run)
    assert not (stoker.folder / run).exists()


def test_the_four_losses_are_told_apart_each_with_its_time(stoker, disk_dir):
    first = stoker(SAVE, disk_dir).doc["run_dir"]
    gone, short, stale, wrong = sorted(disk_dir.rglob("*.pt"))[:4]
    earlier = stale.read_bytes()
    second = stoker(SAVE, disk_dir).doc
    assert "superseded" in stoker("verify", first).findings
    gone.unlink()
    short.write_bytes(short.read_bytes()[:-1])
    stale.write_bytes(earlier)
    flip(wrong, 100)
    run = stoker("verify", second["run_dir"], code=1)
    assert named(run) == dict(zip(map(str, (gone, short, stale, wrong)), KINDS, strict=True))
    assert losses(run) == dict.fromkeys(KINDS, 1)
    assert "data_lost" in run.findings
    for one in run.doc["broken"]:
        since = datetime.fromisoformat(one["acknowledged"]).timestamp() - second["run"]["started"]
        assert 0 < since < second["run"]["elapsed_s"] + 1
    assert (
        f"{wrong}: differs from what was written, from byte 100"
        in stoker("verify", second["run_dir"], code=1, text=True).out
    )


def test_a_later_run_in_place_is_no_loss_but_an_earlier_state_is(stoker, disk_dir):
    made = stoker("whatif io datagen --size 1MiB -dd", disk_dir).doc["run_dir"]
    first = stoker(SYNCED, disk_dir, code=RAN).doc["run_dir"]
    (data,) = disk_dir.rglob("*.bin")
    earlier = data.read_bytes()
    second = stoker(SYNCED, disk_dir, code=RAN).doc["run_dir"]
    for run in (made, first, second):
        assert stoker("verify", run).metrics["promised"] > 0
    later = data.read_bytes()
    data.write_bytes(earlier)
    changed = {at for at in range(0, len(later), 4096) if later[at : at + 4096] != earlier[at : at + 4096]}
    run = stoker("verify", second, code=1)
    assert {(one["offset"], one["kind"]) for one in run.doc["broken"]} == {(at, "stale") for at in changed}
    stoker("verify", first)


def test_another_folder_is_refused_and_the_right_one_is_found_elsewhere(stoker, disk_dir):
    data = disk_dir / "a"
    run = stoker(SAVE, data).doc["run_dir"]
    data.rename(disk_dir / "b")
    assert "is not the folder" in stoker("verify", run, code=2).findings["refused"]
    stoker(SAVE, data)
    stoker("verify", run, code=2)
    stoker("verify", run, "-dd", disk_dir / "nowhere", code=2)
    assert stoker("verify", run, "-dd", disk_dir / "b").metrics["promised"] == 8
    assert "no record" in stoker("verify", disk_dir, code=2).findings["refused"]


def test_a_record_that_is_cut_short_verifies_what_it_holds(stoker, disk_dir):
    run = stoker(SAVE, disk_dir).doc["run_dir"]
    (record,) = stoker.folder.rglob("*.record")
    record.write_bytes(record.read_bytes()[:-100])
    cut = stoker("verify", run)
    assert 0 < cut.metrics["promised"] < 8
    assert "record_cut_short" in cut.findings
    record.write_bytes(b"")
    assert "record_cut_short" in stoker("verify", run, code=4).findings


def test_a_check_of_nothing_is_no_pass(stoker, disk_dir):
    stoker("whatif io datagen --size 1MiB -dd", disk_dir)
    run = stoker(SYNCED.replace(" --sync", ""), disk_dir, code=RAN).doc["run_dir"]
    said = stoker("verify", run, text=True).out
    assert said.startswith("DONE") and "--sync" in said
    assert "no folder" in stoker("verify nowhere", code=2).findings["refused"]


def test_writes_that_cannot_be_read_are_not_said_to_be_absent(witness):
    run = witness(SYNCED, witness.mount / "data", code=RAN).doc["run_dir"]
    said = witness("verify", run, text=True, code=3, EIO_AFTER_READS=5).out.splitlines()[0]
    assert "could not be read" in said


def test_it_says_when_the_results_lie_on_the_storage(stoker, disk_dir, memory_dir):
    for results, shared in ((disk_dir / "results", True), (memory_dir, False)):
        run = stoker(SAVE, disk_dir, "--results-dir", results)
        assert ("lie on the storage under test" in run.err) == shared
        assert ("record_on_storage" in stoker("verify", run.doc["run_dir"]).findings) == shared


@pytest.mark.parametrize("keep", ["", "--keep-last 2"])
def test_checkpoints_that_were_finished_before_a_kill_are_verified_and_restored(stoker, disk_dir, keep):
    def is_far_enough():
        return any(int(path.name.rsplit("step")[1]) > 4 for path in disk_dir.glob("*/global_*"))

    kill_when(stoker.start(f"{LONG_SAVE} {keep} -cf", disk_dir), is_far_enough)
    run = stoker("verify", run_dir(stoker))
    assert run.metrics["promised"] >= 8
    assert "run_unfinished" in run.findings
    assert stoker(RESTORE, disk_dir, code=RAN).metrics["read_bytes"] > 0
    assert "holds" in stoker(RESTORE.replace("-ncr 2", "-ncr 9999"), disk_dir, code=2).findings["refused"]
    stoker("runs rm", run_dir(stoker))


@pytest.mark.parametrize("workload", ["io", "scratch", "kvcache"])
def test_a_kill_amid_overwrites_and_removals_raises_no_alarm(stoker, disk_dir, workload):
    def has_promised():
        found = list(stoker.folder.glob("results/**/promises"))
        sizes = [path.stat().st_size for folder in found for path in folder.iterdir()]
        return bool(sizes) and max(sizes) > 380

    words = WRITERS.get(workload, SYNCED)
    kill_when(stoker.start(words, disk_dir, "--duration", 600), has_promised)
    assert "run_unfinished" in stoker("verify", run_dir(stoker)).findings
    assert "0 B" not in stoker("runs list", text=True).out


def test_objects_are_verified(stoker, minio, bucket):
    place, env = f"s3://{bucket}/data", minio.environment()
    saved = stoker(SAVE.replace(" run ", " run object "), place, env=env).doc["run_dir"]
    blocks = stoker(SYNCED.replace(" run ", " run object --block-size 64KiB "), place, env=env, code=RAN)
    assert stoker("verify", blocks.doc["run_dir"], env=env).metrics["promised"] > 16
    client = minio.client
    keys = [
        one["Key"] for one in client.list_objects_v2(Bucket=bucket)["Contents"] if one["Key"].endswith(".pt")
    ]
    client.delete_object(Bucket=bucket, Key=keys[0])
    client.put_object(Bucket=bucket, Key=keys[1], Body=b"")
    assert losses(stoker("verify", saved, env=env, code=1)) == {"missing": 1, "short": 1}


def test_files_that_one_rank_removed_are_no_loss_of_anothers(stoker, peers, disk_dir):
    peers.program("mpirun")
    run = stoker(SAVE.replace("-ncw 2", f"-ncw 3 --keep-last 1 {on_ranks(2)}"), disk_dir)
    assert stoker("verify", run.doc["run_dir"]).metrics["promised"] == len(list(disk_dir.rglob("*.pt"))) == 4


def test_hosts_that_cannot_see_the_results_hand_their_records_in(two_hosts, stoker, disk_dir):
    run = two_hosts(SAVE.replace("-ncw 2", f"-ncw 2 {REMOTE_HOSTS}"), disk_dir)
    assert stoker("verify", run.doc["run_dir"]).metrics["promised"] == 8
    assert [path.name for path in stoker.folder.iterdir()] == ["results"]


def test_a_file_that_shrinks_while_it_is_open_is_short_and_not_unreadable(stoker, tmp_path, disk_dir):
    shrink = f"sleep 0.5; find {disk_dir} -name '*.bin' | xargs truncate -s 8192"
    events = [{"at": "1s", "run": "true"}, {"at": "1.2s", "run": shrink}]
    write_mix(tmp_path, [OLTP | {"size": "2MiB"}], duration="3s", events=events)
    run = stoker("mix m.yaml --storage-dir", disk_dir, code=1)
    assert run.metrics["short"] > 0
    assert run.metrics["unreadable"] == 0


def test_a_file_that_is_removed_while_it_is_open_is_missing(stoker, tmp_path, disk_dir):
    remove = f"sleep 0.5; find {disk_dir} -name '*.bin' -delete"
    write_mix(tmp_path, [OLTP], duration="2s", events=[{"at": "1s", "run": remove}])
    assert stoker("mix m.yaml --storage-dir", disk_dir, code=1).metrics["missing"] > 0


def test_slow_opens_after_an_event_hold_up_no_workload_whose_files_are_open(witness, tmp_path):
    """As in an NFS server's grace period. The witness delays only opens for reading, such as a check's."""
    events = [{"at": "1s", "phase": "failover", "run": "true"}]
    write_mix(tmp_path, [OLTP | {"rate": 100, "max_depth": 4}], duration="4s", events=events)
    run = witness("mix m.yaml --storage-dir", witness.mount, code=RAN, OPEN_MS=2500)
    assert run.metrics["verified_meanwhile_bytes"] > 0
    assert run.metrics["longest_stall_s"] < 2


def test_a_mix_says_that_writes_without_a_flush_are_not_covered(stoker, tmp_path, disk_dir):
    workloads = [OLTP, OLTP | {"name": "lazy", "sync": False}]
    write_mix(tmp_path, workloads, events=[{"at": "1s", "run": "true"}])
    findings = stoker("mix m.yaml --storage-dir", disk_dir, code=RAN).doc["findings"]
    (said,) = [finding["message"] for finding in findings if finding["id"] == "writes_unchecked"]
    assert said.startswith("lazy: ")


def test_an_event_that_loses_nothing_raises_no_alarm(stoker, tmp_path, disk_dir):
    events = [{"at": "1s", "phase": "failover", "run": "sleep 0.3"}]
    write_mix(tmp_path, [OLTP, SCRATCH, CHECKPOINT, KV_CACHE, TRAINING], duration="3s", events=events)
    run = stoker("mix m.yaml --clean --storage-dir", disk_dir, code=RAN)
    assert run.metrics["promised"] > 480
    assert losses(run) == {}
    assert not {"data_lost", "unverified"} & set(run.findings)
    assert not list(disk_dir.iterdir())
    assert "superseded" in stoker("verify", run.doc["run_dir"]).findings


# All but the ends of a file, by which Stoker knows its own.
ZERO = "dd if=/dev/zero bs=4096 seek=1 count={} conv=notrunc,fsync status=none"


@pytest.mark.parametrize(
    ("workload", "pattern", "blocks"),
    [
        (OLTP, "*.bin", 62),
        (SCRATCH, "*.scratch", 2),
        (CHECKPOINT | {"keep_last": 1}, "*.pt", 2),
        (CHECKPOINT | {"keep_last": 1, "hosts": "localhost,localhost", "allow_run_as_root": True}, "*.pt", 2),
    ],
    ids=["io", "scratch", "checkpoints", "ranks"],
)
def test_a_loss_fails_the_mix_although_the_data_was_overwritten_or_removed_since(
    stoker, peers, tmp_path, disk_dir, workload, pattern, blocks
):
    if "hosts" in workload:
        peers.program("mpirun")
    harm = f"for f in $(find {disk_dir} -name '{pattern}'); do {ZERO.format(blocks)} of=$f || true; done"
    write_mix(tmp_path, [workload], duration="4s", events=[{"at": "1.5s", "phase": "failover", "run": harm}])
    run = stoker("mix m.yaml --clean --storage-dir", disk_dir, code=1)
    assert run.metrics["wrong"] > 0
    assert "acknowledged at" in run.findings["data_lost"]
    assert run.doc["findings"][0]["id"] == "data_lost"
    assert "event_had_no_effect" not in run.findings
    assert "data_lost" in stoker("verify", run.doc["run_dir"], code=1).findings
