"""Training runs on real files: results, the proof, memory, refusals, and `stoker quick`."""

import ctypes
import errno
import json
import os
import pty
import re
import resource
import struct
import subprocess
import time
from contextlib import suppress

import pytest
from training_support import assert_broke, contents, data_files, epoch, generate, small

MIB = 1 << 20


def test_a_run_saves_the_references_tree_and_report_prints_it_again(stoker, disk_dir):
    generate(stoker, "retinanet", disk_dir, 100, *small(10_000))
    words = epoch("retinanet", disk_dir, "train.epochs=2", "-na", 2, "-sn", "box", compute_s=0.05)
    printed = stoker(*words, text=True, code=(0, 1, 4))
    assert "\x1b" not in printed.out + printed.err and "\r" not in printed.err
    (saved,) = stoker.folder.glob("results/whatif/*/results/box/training/retinanet/run/2*")
    assert re.fullmatch(r"\d{8}_\d{6}", saved.name)

    metrics = json.loads((saved / "result.json").read_text())["metrics"]
    assert metrics["read_bytes"] == 2 * 96 * 10_000
    for name, count in (("open", 192), ("sample_read", 192), ("step_wait", 4)):
        latency = metrics["latency_s"][name]
        assert latency["count"] == count
        assert latency["p50"] <= latency["p95"] <= latency["p99"] <= latency["p999"] <= latency["max"]
    series = json.loads((saved / "evidence.json").read_text())["ranks"][0]["series"]
    assert sum(second["read_bytes"] for second in series["intervals"]) == metrics["read_bytes"]

    summary = json.loads((saved / "summary.json").read_text())
    counts = {"num_accelerators": 2, "num_hosts": 1, "num_files_train": 100, "epochs": 2}
    assert counts.items() <= summary.items() and summary["potential_caching"] == [1]
    assert summary["metric"]["train_au_mean_percentage"] == metrics["au_percent"]
    nominal_mib_per_s = metrics["samples_per_s"] * 10_000 / MIB
    assert summary["metric"]["train_io_mean_MB_per_second"] == pytest.approx(nominal_mib_per_s)

    stoker("clean", disk_dir)
    again = stoker("report", saved.relative_to(stoker.folder), text=True).out
    assert [line for line in printed.out.splitlines() if line not in again] == []


def test_a_terminal_shows_a_bar_with_rate_au_and_time_left(stoker):
    terminal, own_end = pty.openpty()
    words = "whatif training retinanet run null --params train.epochs=1 dataset.num_files_train=480"
    shown = b""
    with stoker.start(words, stderr=own_end, env={"TERM": "xterm"}):
        os.close(own_end)
        with suppress(OSError):
            while piece := os.read(terminal, 4096):
                shown += piece
    os.close(terminal)
    assert re.search(r"epoch 1 of 1 [█░]+ +\d+% .*iB/s .*AU \d+% +\d+ s left", shown.decode())


def test_the_proof_tells_storage_from_cache(stoker, disk_dir):
    generate(stoker, "retinanet", disk_dir, 48)

    def proof(*flags):
        return stoker(*epoch("retinanet", disk_dir, "train.epochs=2", *flags)).metrics["proof"]

    evicted = proof()
    if evicted["counter"] in (None, "memory"):
        pytest.skip("the checkout is not on a counted device")
    assert (evicted["cache_method"], evicted["cache_served"]) == ("evict", False)
    assert evicted["device_read_bytes"] == pytest.approx(2 * 48 * 568 * 568, rel=0.05)
    assert proof("--cache-control", "none")["cache_served"] is True
    assert proof("reader.batch_size=4", "train.total_training_steps=3", "-na", 2)["cache_served"] is False
    for direct in (proof("--o-direct", "--verify"), proof("reader.odirect=true")):
        assert (direct["cache_method"], direct["cache_served"]) == ("needless: direct I/O", False)


def test_tmpfs_is_named_as_cache_first_of_all(stoker, memory_dir):
    generate(stoker, "retinanet", memory_dir, 48, *small(10_000))
    run = stoker(*epoch("retinanet", memory_dir), code=4)
    assert run.doc["findings"][0]["id"] == "cache_served" and "tmpfs" in run.findings["cache_served"]
    assert "direct I/O is not possible" in stoker(*epoch("retinanet", memory_dir, "--o-direct"), code=2).err


def forbid_io_uring():
    """What a container's default seccomp filter does, to this process alone."""
    io_uring_setup, no_new_privileges, set_seccomp, by_filter = 425, 38, 22, 2
    load_number, jump_if, answer, with_errno, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
    steps = [
        (load_number, 0, 0, 0),
        (jump_if, 0, 1, io_uring_setup),
        (answer, 0, 0, with_errno | errno.EPERM),
        (answer, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    assert prctl(no_new_privileges, word(1), word(0), word(0), word(0)) == 0
    assert prctl(set_seccomp, word(by_filter), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0


def test_threads_take_over_where_io_uring_is_forbidden_and_say_so(stoker, tmp_path):
    generate(stoker, "retinanet", tmp_path, 48, *small(10_000), preexec_fn=forbid_io_uring)
    run = stoker(*epoch("retinanet", tmp_path, "--verify"), preexec_fn=forbid_io_uring)
    assert (run.doc["driver"], run.metrics["read_bytes"]) == ("threads", 480_000)
    assert "io_uring is forbidden" in run.findings["driver_fallback"] and "io_uring is forbidden" in run.err
    insisting = epoch("retinanet", tmp_path, "--driver", "io_uring")
    assert "--driver threads" in stoker(*insisting, code=2, preexec_fn=forbid_io_uring).err


def test_eight_unet3d_accelerators_take_under_512_mib(stoker, disk_dir):
    """All 32 readers are in a full-size file at once. Links stand in for all but one of the files."""
    generate(stoker, "unet3d", disk_dir, 1, "dataset.record_length_bytes_stdev=0")
    (only,) = data_files(disk_dir)
    for index in range(32):
        only.with_name(f"img_{index:02}_of_32.npz").hardlink_to(only)
    path = disk_dir / "unet3d/stoker-manifest.json"
    manifest = json.loads(path.read_text())
    manifest["details"]["files"] = 32
    path.write_text(json.dumps(manifest))
    run = stoker(*epoch("unet3d", disk_dir, "reader.batch_size=1", "-na", 8, "--cache-control", "none"))
    assert run.doc["needs"]["in_flight"] == 32 and run.metrics["read_bytes"] == 32 * only.stat().st_size
    assert run.metrics["client"]["peak_memory_bytes"] < 512 * MIB


def test_75_million_files_cost_no_more_than_a_thousand(stoker):
    def cost(files):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        keys = [f"dataset.num_files_train={files}", "train.total_training_steps=2", "train.epochs=1"]
        run = stoker("whatif training retinanet run null --params", *keys, code=(0, 1, 4))
        cpu_s = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        return cpu_s, run.metrics["client"]["peak_memory_bytes"]

    (few_s, few_bytes), (many_s, many_bytes) = cost(1000), cost(75_000_000)
    assert many_s < few_s + 0.5 and many_bytes < few_bytes + 4 * MIB


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("whatif training unet3 run", "Did you mean 'unet3d'?"),
        ("whatif training unet3d run -at b20", "Did you mean 'b200'?"),
        ("whatif training unet3d datagen -p reader.read_thread=4", "Did you mean 'reader.read_threads'?"),
        ("whatif training unet3d datagen -p dataset.num_files_train=7,200", "must be a whole number"),
        ("whatif training unet3d datagen -p dataset.num_files_train=0", "must be at least 1"),
        ("whatif training unet3d datagen -p dataset.file_prefix=../img", "is part of a path"),
        ("whatif training unet3d run -p metric.au=90", "Write 0.9"),
        ("whatif training unet3d run -p train.epochs", "KEY=VALUE"),
        ("whatif training unet3d run -p =4", "KEY=VALUE"),
        ("whatif training unet3d run -na 1.5", "--num-accelerators must be a whole number"),
        ("whatif training unet3d run -at mi355", "--accelerator-type my-mi355.yaml"),
        ("whatif training unet3d run", "there is no unet3d dataset"),
        ("whatif training unet3d run -p dataset.num_files_train=13", "at least 14 files"),
        ("closed training unet3d datagen -p dataset.record_length_bytes=100", "rule 3.6.2"),
        ("closed training unet3d run", "rule 3.4.2"),
        ("whatif training unet3d datagen -ma 100000", "rule 3.1.2: 500 steps on 100,000 accelerators"),
        (
            "whatif training unet3d run -na 1000 --o-direct",
            "Keeping fewer in flight would be another workload",
        ),
    ],
)
def test_bad_input_is_refused_before_any_io(stoker, words, message):
    run = stoker(words, "-dd", stoker.folder / "data", code=2)
    assert run.doc["verdict"] == "refused" and message in run.err
    assert list(stoker.folder.iterdir()) == []


def test_a_dataset_that_does_not_fit_the_run_is_refused(stoker, tmp_path):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    def refusal(*more, **how):
        return stoker(*epoch("retinanet", tmp_path, *more), code=2, **how).err

    generate(stoker, "retinanet", tmp_path, 240, *small(1000))
    assert "has 240 files, but this run needs 241" in refusal("dataset.num_files_train=241")
    assert "1000 rather than 2000" in refusal("dataset.record_length_bytes=2000")
    assert "ulimit -n" in refusal(preexec_fn=few_descriptors)
    closed = "closed training retinanet run --skip-fs-separation-gate -dd"
    assert "dataset.record_length_bytes may not change" in stoker(closed, tmp_path, code=2).err
    for inside in ("retinanet", "retinanet/train"):
        assert f"Give --data-dir {tmp_path}." in stoker(*epoch("retinanet", tmp_path / inside), code=2).err
    lost = data_files(tmp_path)[101]
    lost.unlink()
    assert f"lacks {lost}" in refusal()
    assert (
        stoker(*epoch("retinanet", tmp_path, "dataset.num_files_train=48")).metrics["read_bytes"] == 48 * 961
    )


def test_a_dataset_too_large_to_list_is_spot_checked(stoker, memory_dir):
    generate(stoker, "retinanet", memory_dir, 20_001, *small(256))
    files = data_files(memory_dir)
    files[1].unlink()
    assert_broke(stoker, stoker(*epoch("retinanet", memory_dir), code=3).doc, f"cannot open {files[1]}")
    files[-1].unlink()
    assert f"lacks {files[-1]}" in stoker(*epoch("retinanet", memory_dir), code=2).err


def used_bytes(folder):
    du = subprocess.run(["du", "-sB1", folder], capture_output=True, text=True, check=False)
    return int(du.stdout.split()[0])


def test_quick_answers_within_its_limits_and_cleans_up(stoker, disk_dir):
    (disk_dir / "mine.txt").write_text("mine")
    started, most_bytes = time.monotonic(), 0
    with stoker.start("quick --duration 6", disk_dir) as process:
        while process.returncode is None:
            most_bytes = max(most_bytes, used_bytes(disk_dir))
            with suppress(subprocess.TimeoutExpired):
                out, err = process.communicate(timeout=0.25)
    assert process.returncode == 0, err
    assert 0 < most_bytes < 8 << 30 and time.monotonic() - started < 180
    assert list(disk_dir.iterdir()) == [disk_dir / "mine.txt"] and contents(disk_dir) == {"mine.txt": b"mine"}
    runs = json.loads(out)["runs"]
    demands = {run["model"]: run["metrics"].get("demand_bytes_per_s") for run in runs}
    assert demands["unet3d"] == pytest.approx(5.9 * (1 << 30), rel=0.25)
    assert demands["retinanet"] == pytest.approx(155 * MIB, rel=0.01)
    assert len(stoker("report").doc["runs"]) == len(runs)
    page = (stoker.folder / json.loads(out)["html"]).read_text()
    assert "<svg" in page and all(run["workload"] in page for run in runs)
