"""Checkpoints, model loads and scratch on real files."""

import json
import re
import zlib

import pytest

MIB = 1 << 20
NO_PAUSE = "--params checkpoint.time_between_checkpoints=0"
SMALL = f"whatif checkpointing llama3-8b run {NO_PAUSE} --scale 0.00005"  # 5.4 MiB each
TWO = f"{SMALL} -ncw 2 -ncr 2"
WATCHED = f"{TWO} --cache-control none"


def checkpoint_files(folder):
    return sorted(folder.rglob("*.pt"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x10
    path.write_bytes(data)


@pytest.mark.parametrize("mode", ["", "--o-direct", "--driver threads"])
def test_saves_and_restores_cold_with_verified_bytes(stoker, disk_dir, mode):
    run = stoker(f"{TWO} --verify --cache-control evict {mode}", "-cf", disk_dir)
    files = checkpoint_files(disk_dir)
    assert len(files) == 32
    assert files[0] == disk_dir / "llama3-8b/global_epoch1_step1/zero_pp_rank_0_mp_rank_0_model_states.pt"
    total = sum(path.stat().st_size for path in files)
    assert total == run.metrics["write_bytes"] == run.metrics["read_bytes"]
    assert total == 2 * run.metrics["checkpoint_bytes"]
    assert run.metrics["cold"]["is_cold"] is True
    summary = json.loads((stoker.folder / run.doc["run_dir"] / "summary.json").read_text())
    assert summary["metric"]["checkpoint_size_GB"] == total / 2 / 2**30


def test_no_block_repeats_within_a_run_or_between_runs(stoker, disk_dir):
    blocks = []
    for _ in range(2):
        stoker(f"{SMALL} -ncw 2 -ncr 0", "-cf", disk_dir)
        for path in checkpoint_files(disk_dir):
            data = path.read_bytes()
            blocks += [data[at : at + 512] for at in range(0, len(data) - 511, 512)]
    assert len(set(blocks)) == len(blocks) > 40_000
    assert len(zlib.compress(data)) >= len(data)


def test_two_runs_are_tied_together_and_verify_finds_one_flipped_bit(stoker, disk_dir):
    written = stoker(f"{SMALL} -ncw 2 -ncr 0", "-cf", disk_dir).metrics
    reading = f"{SMALL} -ncw 0 -ncr 2 --verify"
    read = stoker(reading, "-cf", disk_dir).metrics
    assert read["checkpoint_set"] == written["checkpoint_set"]
    assert read["between_phases"]["gap_s"] > 0
    assert read["write_bytes_per_s"] is None

    victim = checkpoint_files(disk_dir)[-1]
    flip_a_bit(victim)
    assert victim.name in stoker(reading, "-cf", disk_dir, code=3).out


def test_reading_what_is_not_whole_is_refused(stoker, disk_dir):
    reading = f"{SMALL} -ncw 0 -ncr 2"
    assert "holds 0" in stoker(reading, "-cf", disk_dir, code=2).out
    stoker(f"{SMALL} -ncw 2 -ncr 0", "-cf", disk_dir)
    assert "holds 2" in stoker(f"{SMALL} -ncw 0 -ncr 3", "-cf", disk_dir, code=2).out
    assert "16 of 16 processes" in stoker(reading, "-cf", disk_dir, "-np", 16, code=2).out
    checkpoint_files(disk_dir)[-1].write_bytes(b"")
    assert "but has 0" in stoker(reading, "-cf", disk_dir, code=2).out


def test_too_little_space_is_refused(stoker, disk_dir):
    run = stoker("whatif checkpointing llama3-1t run -ncw 9000 -ncr 0", "-cf", disk_dir, code=2)
    assert "15.1 TiB" in run.out
    assert not any(disk_dir.iterdir())


@pytest.mark.parametrize("after_a_run", [False, True])
def test_real_checkpoints_under_the_same_names_are_untouched(stoker, disk_dir, after_a_run):
    if after_a_run:
        stoker(TWO, "-cf", disk_dir)
    real = disk_dir / "llama3-8b/global_epoch1_step2/zero_pp_rank_3_mp_rank_0_optim_states.pt"
    real.parent.mkdir(parents=True, exist_ok=True)
    real.write_bytes(b"PK\x03\x04 three weeks of training")
    before = contents(disk_dir)
    assert real.name in stoker(TWO, "-cf", disk_dir, code=2).out
    assert contents(disk_dir) == before
    stoker("clean", disk_dir, code=None)
    assert checkpoint_files(disk_dir) == [real]


def test_a_run_replaces_a_larger_one_and_keeps_only_the_last(stoker, disk_dir):
    stoker(f"{SMALL} -ncw 5 -ncr 0 -np 16", "-cf", disk_dir)
    stoker(f"{SMALL} -ncw 4 -ncr 3 --keep-last 2 --async --verify", "-cf", disk_dir)
    steps = sorted(path.name for path in (disk_dir / "llama3-8b").iterdir() if path.is_dir())
    assert steps == ["global_epoch1_step3", "global_epoch1_step4"]
    assert len(checkpoint_files(disk_dir)) == 32
    stoker("clean", disk_dir)
    assert not contents(disk_dir)


def test_the_hook_runs_between_the_phases_and_is_timed(stoker, disk_dir):
    hook = 'ls "$STOKER_FOLDERS" > seen; sleep 0.2'
    assert stoker(TWO, "-cf", disk_dir, "--between-phases", hook).metrics["between_phases"]["hook_s"] >= 0.2
    assert "stoker-manifest.json" in (stoker.folder / "seen").read_text()
    assert "code 7" in stoker(TWO, "-cf", disk_dir, "--between-phases", "exit 7", code=3).out


def test_a_list_of_folders_shares_the_processes(stoker, disk_dir):
    stoker(f"{TWO} --rank-shift --verify", "-cf", f"{disk_dir}/a,{disk_dir}/b")
    assert len(checkpoint_files(disk_dir / "a")) == len(checkpoint_files(disk_dir / "b")) == 16


def test_the_output_of_configview_is_a_model(stoker):
    shown = stoker("whatif checkpointing llama3-70b configview --checkpoint-subset", text=True).out
    (stoker.folder / "mine.yaml").write_text(shown)
    metrics = stoker("whatif checkpointing mine.yaml datasize").metrics
    assert (metrics["checkpoint_bytes"], metrics["files"]) == (978_406_572_032 // 8, 16)


def test_the_witness_sees_the_planned_bytes_all_synced(witness):
    run = witness(WATCHED, "-cf", witness.mount, FSYNC_MS=150)
    assert run.counts["bytes_written"] == run.counts["bytes_read"] == 2 * run.metrics["checkpoint_bytes"]
    assert (run.counts["fsyncs"], run.counts["files_never_synced"]) == (32, 0)
    assert run.metrics["write_duration_s"] >= run.metrics["saves"]["sync_s"] >= 2 * 0.15


def test_a_capped_link_gives_its_rate(witness):
    # A busy machine can only slow a run, so the best of a few counts.
    best = {"write_bytes_per_s": 0.0, "read_bytes_per_s": 0.0}
    for _ in range(4):
        run = witness(f"{SMALL} -ncw 1 --cache-control none", "-cf", witness.mount, MIB_PER_S=3)
        best = {rate: max(share, run.metrics[rate] / (3 * MIB)) for rate, share in best.items()}
        if min(best.values()) >= 0.95:
            break
    assert list(best.values()) == pytest.approx([1, 1], abs=0.05)


def traced(stoker, peers, folder, *options, **how):
    """One process saves 70 MiB. Returns the run, and the calls that were made on its file."""
    (stoker.folder / "plain.yaml").write_text("model: {model_size_bytes: 70MiB}")
    file = folder / "plain/global_epoch1_step1/model_states-0.pt"
    log = stoker.folder / "calls.txt"
    strace = [peers.program("strace"), "-f", "-qq", "-s0", "-o", log, "-P", file, *options]
    words = f"whatif checkpointing plain.yaml run {NO_PAUSE} -ncw 1 -ncr 0 --driver threads -cf"
    run = stoker(words, folder, *how.pop("flags", []), prefix=strace, **how)
    return run, re.findall(r"^\d+ +(\w+)\(.*= (-?\d+)", log.read_text(), re.MULTILINE)


def test_a_save_makes_the_references_system_calls(stoker, peers, disk_dir):
    _, calls = traced(stoker, peers, disk_dir / "buffered")
    names = [name for name, _ in calls]
    request = ["pwrite64"] * 32 + ["fadvise64"]
    assert names == ["openat", *request, *request, *request[-7:], "fsync", "close"]

    _, calls = traced(stoker, peers, disk_dir / "direct", flags=["--o-direct"])
    # The first direct file on a mount is asked for its alignment.
    assert [name for name, _ in calls] == ["openat", "statx", *["pwrite64"] * 3, "fsync", "close"]
    assert [int(result) for _, result in calls[2:5]] == [32 * MIB, 32 * MIB, 6 * MIB]


@pytest.mark.parametrize("call", ["pwrite64", "fsync", "close"])
def test_a_call_that_fails_once_fails_the_run_and_is_not_made_again(stoker, peers, memory_dir, call):
    run, calls = traced(stoker, peers, memory_dir, "-e", f"inject={call}:error=EIO:when=1", code=3)
    assert [result for name, result in calls if name == call] == ["-1"]
    assert "Input/output error" in run.findings["error"]
    assert run.metrics.get("write_bytes_per_s") is None


def test_sixty_four_buffered_processes_take_less_memory_than_their_files(stoker, disk_dir):
    words = f"whatif checkpointing llama3-70b run {NO_PAUSE} -ncw 1 --scale 0.0012 -cf"
    run = stoker(words, disk_dir)
    evidence = json.loads((stoker.folder / run.doc["run_dir"] / "evidence.json").read_text())
    assert (
        evidence["ranks"][0]["peak_memory_bytes"] < 400 * MIB < 1024 * MIB < run.metrics["checkpoint_bytes"]
    )


@pytest.mark.parametrize("fault", [{"FAIL_FSYNC": 1}, {"ENOSPC_AFTER_MIB": 3}])
def test_a_failed_save_has_no_number_cannot_be_read_and_can_be_replaced(witness, stoker, fault):
    assert witness(WATCHED, "-cf", witness.mount, code=3, **fault).metrics.get("write_bytes_per_s") is None
    stoker(f"{SMALL} -ncw 0 -ncr 1", "-cf", witness.backing, code=2)
    stoker(TWO, "-cf", witness.backing)


def test_a_model_load_reads_each_byte_once_and_reuses_its_weights(witness):
    load = (
        "whatif modelload llama3-70b-int4 run --scale 0.0001 -np 3 --repeats 2 --verify --cache-control none"
    )
    first = witness(load, "-dd", witness.mount).counts
    assert (first["bytes_written"], first["bytes_read"], first["fsyncs"]) == (4_000_000, 8_000_000, 8)
    again = witness(load, "-dd", witness.mount).counts
    assert (again["bytes_written"], again["bytes_read"]) == (0, 8_000_000)


def test_scratch_verifies_its_rewrites_and_leaves_nothing(stoker, disk_dir):
    (disk_dir / "mine").write_text("keep")
    words = "whatif scratch run --duration 1 --working-set 512KiB -np 2 --verify -p scratch.file_size=128KiB"
    run = stoker(words, "-dd", disk_dir)
    assert run.metrics["write_bytes"] > 0
    assert run.metrics["endurance"]["drive_writes_per_day"] > 0
    assert [path.name for path in disk_dir.iterdir()] == ["mine"]
