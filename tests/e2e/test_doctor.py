"""The doctor, on the checkout's own disk. Rates depend on the machine, so only bytes are held to values."""

import pytest

SMALL = "--size 16MiB --duration 0.02"


def statuses(run, check):
    return [each["status"] for each in run.doc["checks"] if each["id"] == check]


def test_it_counts_accelerators_and_leaves_the_folder_as_it_was(stoker, disk_dir):
    (disk_dir / "mine").write_text("keep")
    run = stoker(f"doctor {SMALL}", disk_dir)
    unet3d = run.metrics["ceilings"]["unet3d"]
    assert unet3d["demand_bytes_per_s"] == pytest.approx(5.90 * 2**30, rel=0.001)
    assert unet3d["client_bytes_per_s"] > 0
    assert [path.name for path in disk_dir.iterdir()] == ["mine"]


def test_stoker_and_fio_count_the_same_bytes(stoker, peers, disk_dir):
    peers.program("fio")
    folder = disk_dir / "odd: name"
    folder.mkdir()
    if statuses(stoker("doctor --size 0", folder), "direct_io") != ["ok"]:
        pytest.skip("needs direct I/O")
    run = stoker(f"doctor --cross-check {SMALL}", folder, code=(0, 1))
    assert len(run.metrics["cross_check"]) == 2
    for check in run.metrics["cross_check"]:
        assert check["stoker"]["read_bytes"] == check["fio"]["read_bytes"] > 0
    assert "fail" not in statuses(run, "cross_check_bytes")
    assert not list(folder.iterdir())


def test_memory_is_unfit_and_a_missing_folder_or_fio_is_refused(stoker, memory_dir, disk_dir):
    run = stoker("doctor", memory_dir, code=1)
    assert "is memory" in run.findings["file_system"]
    assert run.metrics["ceilings"]["unet3d"]["max_accelerators"] is None
    assert "not a folder" in stoker("doctor absent", code=2).out
    assert "needs fio" in stoker("doctor --cross-check", disk_dir, env={"PATH": disk_dir}, code=2).out
