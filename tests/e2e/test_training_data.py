"""What datagen writes, read by numpy and libjpeg; resuming; and what it must leave alone."""

import hashlib
import json
import lzma
import resource
import signal
import statistics
import zipfile

import numpy as np
import pytest
from PIL import Image
from training_support import assert_broke, contents, data_files, epoch, generate, small, wait_for

MANIFEST = "stoker-manifest.json"


def test_retinanet_has_the_references_names_and_sizes_and_decodes(stoker, tmp_path):
    run = generate(stoker, "retinanet", tmp_path, 10)
    files = data_files(tmp_path)
    assert files == [tmp_path / f"retinanet/train/img_{i:02}_of_10.jpeg" for i in range(10)]
    assert list((tmp_path / "retinanet/valid").iterdir()) == []
    assert run.metrics["write_bytes"] == 10 * 568 * 568
    for path in files:
        assert path.stat().st_size == 568 * 568
        with Image.open(path) as image:
            assert image.format == "JPEG" and np.asarray(image).size > 0


@pytest.mark.parametrize("side", [16, 256, 257, 363])
def test_a_jpeg_of_any_size_decodes(stoker, tmp_path, side):
    generate(stoker, "retinanet", tmp_path, 1, *small(side * side))
    (path,) = data_files(tmp_path)
    assert path.stat().st_size == side * side
    with Image.open(path) as image:
        assert np.asarray(image).size > 0


def test_subfolders_are_dealt_as_the_reference_deals_them(stoker, tmp_path):
    generate(stoker, "unet3d", tmp_path, 25, "dataset.num_subfolders_train=10", *small(1000))
    train = tmp_path / "unet3d/train"
    assert set(data_files(train)) == {train / f"{i % 10:02}/img_{i:02}_of_25.npz" for i in range(25)}


@pytest.mark.parametrize(("record_bytes", "samples"), [(1, 1), (262_000, 1), (700_000, 3)])
def test_numpy_loads_npz_with_its_checksums(stoker, tmp_path, record_bytes, samples):
    keys = [f"dataset.num_samples_per_file={samples}", *small(record_bytes, record_bytes // 100)]
    generate(stoker, "unet3d", tmp_path, 6, *keys)
    for path in data_files(tmp_path):
        with zipfile.ZipFile(path) as archive:
            assert archive.testzip() is None
            assert {member.compress_type for member in archive.infolist()} == {zipfile.ZIP_STORED}
        with np.load(path) as arrays:
            assert arrays["x"].dtype == np.uint8 and arrays["x"].shape[2:] == (samples,)
            assert arrays["x"].size == pytest.approx(record_bytes * samples, rel=0.05)
            assert list(arrays["y"]) == [0] * samples


def test_the_sides_of_records_follow_the_references_law(stoker, memory_dir):
    generate(stoker, "unet3d", memory_dir, 400, *small(10_000, 4000))
    sides = [side for path in data_files(memory_dir) for side in np.load(path)["x"].shape[:2]]
    assert statistics.mean(sides) == pytest.approx(99.5, abs=2)
    assert statistics.pstdev(sides) == pytest.approx(4000 / (2 * 100), abs=1.5)


def test_data_neither_compresses_nor_repeats_within_or_across_files(stoker, tmp_path):
    generate(stoker, "retinanet", tmp_path, 4)
    generate(stoker, "unet3d", tmp_path, 3, *small(600_000))
    files = [path.read_bytes() for path in data_files(tmp_path)]
    blocks = [data[at : at + 4096] for data in files for at in range(0, len(data) - 4096, 512)]
    assert len(set(blocks)) == len(blocks)
    together = b"".join(files)
    assert len(lzma.compress(together)) > 0.995 * len(together)


def test_the_bytes_depend_on_the_seed_alone(stoker, disk_dir):
    def digest(name, *more):
        generate(stoker, "unet3d", disk_dir / name, 3, *small(1_500_000, 500_000), *more)
        generate(stoker, "retinanet", disk_dir / name, 2, *more)
        return hashlib.sha256(b"".join(path.read_bytes() for path in data_files(disk_dir / name))).hexdigest()

    # Stored datasets are resumed, verified and cleaned by these bytes. Others need a new layout_version.
    stored = "08354f6492e008a43d5145bca06665851692303e566379393a85ab388211d574"
    assert digest("plain") == stored
    assert digest("direct", "--o-direct", "--driver", "threads", "-np", 16) == stored
    assert digest("seeded", "train.seed=1") != stored


def test_a_broken_generation_is_refused_and_then_resumed(stoker, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    sizes = small(100_000, 50_000)
    generate(stoker, "unet3d", tmp_path / "whole", 60, *sizes)
    folder = tmp_path / "broken"
    broken = generate(stoker, "unet3d", folder, 60, *sizes, code=3, preexec_fn=limit_file_size)
    assert_broke(stoker, broken.doc, "_of_60.npz")
    assert not (folder / "unet3d" / MANIFEST).exists()
    assert "half made" in stoker(*epoch("unet3d", folder), code=2).err
    generate(stoker, "unet3d", folder, 60, *sizes)
    assert contents(folder) == contents(tmp_path / "whole")


def test_generating_again_writes_only_what_is_missing_or_short(stoker, tmp_path):
    folder = tmp_path / "data"
    generate(stoker, "retinanet", folder, 5)
    before = contents(folder)
    missing, short, *whole = data_files(folder)
    times = [path.stat().st_mtime_ns for path in whole]
    missing.unlink()
    short.write_bytes(short.read_bytes()[:5000])
    metrics = generate(stoker, "retinanet", folder, 5).metrics
    assert (metrics["written_files"], metrics["kept_files"]) == (2, 3)
    assert contents(folder) == before
    assert [path.stat().st_mtime_ns for path in whole] == times


def test_files_kept_from_an_interrupted_generation_are_synced_before_the_manifest(stoker, peers, tmp_path):
    generate(stoker, "retinanet", tmp_path, 2)
    (tmp_path / "retinanet" / MANIFEST).unlink()
    trace = tmp_path / "calls"
    strace = [peers.program("strace"), "-f", "-s", 4096, "-o", trace, "-e", "trace=syncfs,/rename"]
    generate(stoker, "retinanet", tmp_path, 2, prefix=strace, env={"ASAN_OPTIONS": "detect_leaks=0"})
    calls = trace.read_text()
    assert 0 <= calls.find("syncfs(") < calls.find(MANIFEST)


def test_ctrl_c_leaves_no_manifest_and_clean_removes_the_rest(stoker, disk_dir):
    keys = ["dataset.num_files_train=6000", *small(200_000)]
    with stoker.start("whatif training retinanet datagen", "-dd", disk_dir, "--params", *keys) as process:
        wait_for((disk_dir / "retinanet/train/img_0003_of_6000.jpeg").exists, process)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert_broke(stoker, json.loads(out), "interrupted")
    assert not (disk_dir / "retinanet" / MANIFEST).exists()
    stoker("clean", disk_dir)
    assert list(disk_dir.iterdir()) == []


def test_anothers_dataset_is_neither_overwritten_nor_cleaned(stoker, tmp_path):
    folder = tmp_path / "data"
    theirs = folder / "retinanet/train/img_1_of_4.jpeg"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("a holiday photograph")
    before = contents(folder)
    assert str(theirs) in generate(stoker, "retinanet", folder, 4, code=2).err
    stoker("clean", folder)
    assert contents(folder) == before


def test_anothers_files_among_stokers_are_kept(stoker, tmp_path):
    folder = tmp_path / "data"
    generate(stoker, "retinanet", folder, 4)
    replaced, linked, *_ = data_files(folder)
    replaced.write_bytes(b"\xff" * 568 * 568)
    linked.rename(tmp_path / "elsewhere.jpeg")
    linked.symlink_to(tmp_path / "elsewhere.jpeg")
    notes = replaced.with_name("notes.txt")
    notes.write_text("mine")
    before = contents(folder)

    assert "not made by Stoker" in generate(stoker, "retinanet", folder, 4, code=2).err
    assert "already holds another dataset" in generate(stoker, "retinanet", folder, 5, code=2).err
    stoker("clean --dry-run", folder)
    assert contents(folder) == before
    assert stoker("clean", folder).metrics == {"removed_files": 2, "removed_bytes": 645_248, "kept_files": 2}
    kept = [str(path.relative_to(folder)) for path in (replaced, linked, notes)]
    assert contents(folder) == {name: before[name] for name in kept}
