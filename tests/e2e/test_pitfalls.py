"""Mistakes that users of other storage benchmarks have reported, where no workload's own tests cover them."""

import hashlib
import json
import os
import random
import subprocess

import pytest
from faults import BUILD, GENERATE, RAN, SAVE, SAVES, SEARCH, SERVE, TRAIN, fault

CHECKPOINT = f"whatif checkpointing llama3-8b run {SAVES} -ncw 2 -ncr 2 --checkpoint-folder"
RANKS = "--allow-run-as-root --oversubscribe"


def saved(stoker, run, name):
    return json.loads((stoker.folder / run.doc["run_dir"] / name).read_text())


@pytest.fixture
def own_mounts(peers):
    """The prefix that runs a command after a script whose mounts and host name only that command sees."""
    peers.require_root()
    if subprocess.run(["unshare", "-mu", "true"], check=False).returncode != 0:
        pytest.skip("needs mount namespaces")
    return lambda script: ["unshare", "-mu", "sh", "-ec", f'{script}; exec "$@"', "sh"]


def test_a_hook_cannot_prompt_and_the_cache_is_emptied_file_by_file(stoker, disk_dir):
    prompting = "! read answer && ! (exec </dev/tty)"
    run = stoker(CHECKPOINT, disk_dir, "--between-phases", prompting)
    assert (run.metrics["cold"]["method"], run.metrics["cold"]["is_cold"]) == ("evict", True)


def test_direct_io_is_refused_where_it_would_be_ignored(stoker, memory_dir):
    stoker(GENERATE, memory_dir)
    for words in GENERATE, TRAIN, CHECKPOINT:
        assert "direct I/O is not possible" in stoker(words, memory_dir, "--o-direct", code=2).err


def test_shuffled_ground_truth_is_made_again_or_else_voids_the_run(stoker, disk_dir):
    stoker(BUILD, disk_dir, "--num-vectors", 1000, env=fault())
    recall = stoker(SEARCH, disk_dir).metrics["recall"]
    (path,) = stoker.folder.rglob("neighbours.json")
    truth = json.loads(path.read_text())
    truth["ids"] = [1000 + number for number in truth["ids"]]
    random.Random(1).shuffle(truth["ids"])
    path.write_text(json.dumps(truth))
    assert stoker(SEARCH, disk_dir).metrics["recall"] == recall > 0.9

    truth["sha256"] = hashlib.sha256(json.dumps(truth["ids"], separators=(",", ":")).encode()).hexdigest()
    path.write_text(json.dumps(truth))
    assert "no_recall" in stoker(SEARCH, disk_dir, code=4).findings


def test_the_device_behind_a_read_is_counted_once(stoker, disk_dir):
    proof = stoker(CHECKPOINT, disk_dir, "--scale", 0.0001).metrics["proof"]
    assert proof["device_read_bytes"] == pytest.approx(proof["read_bytes"], rel=0.25)


def test_compute_time_stays_out_of_the_latency_of_storage(stoker, memory_dir):
    words = "whatif kvcache run --option 1 --trials 1 --num-users 10 --duration 3 --scale 0.0001 --cache-dir"
    option = stoker(words, memory_dir, "--generation-mode", "fast").metrics["options"]["1"]
    latency, storage = option["latency_s"], option["tiers"]["storage"]
    # An answer has 50 tokens or more, at 2 ms each.
    assert latency["object_read"]["p50"] < 0.1 <= latency["end_to_end"]["p50"]
    assert latency["object_read"]["count"] == storage["reads"] > 0
    assert latency["object_write"]["count"] == storage["writes"] > 0


def test_the_mean_of_rates_stands_beside_the_true_rate(stoker, disk_dir):
    metrics = stoker(CHECKPOINT, disk_dir).metrics
    size, (first, second) = (
        metrics["checkpoint_bytes"],
        (each["duration_s"] for each in metrics["saves"]["each"]),
    )
    assert metrics["write_bytes_per_s"] == pytest.approx(2 * size / (first + second))
    assert metrics["saves"]["mean_of_rates"] == pytest.approx((size / first + size / second) / 2)


def test_sizing_generation_and_the_run_agree_on_the_files(stoker):
    def plan(words):
        return stoker(f"whatif training retinanet {words} -cm 15", text=True).out

    assert "249,355 jpeg files (rule 3.1.2: 5 × the clients' 15.0 GiB" in plan("datasize -at b200 -ma 1")
    assert "249,355 jpeg files" in plan("datagen -dd data --dry-run")
    assert "249,355 jpeg files" in plan("run -dd data -at b200 -na 1 --dry-run")


def test_a_closed_subset_of_a_large_model_is_refused_before_any_io(stoker, disk_dir, memory_dir):
    stoker("init Acme", memory_dir)
    words = "closed checkpointing llama3-70b run -np 8 -sn lab"
    assert "rule 4." in stoker(words, "-cf", disk_dir, "-rd", memory_dir, code=2).err
    assert not list(disk_dir.iterdir())


def test_the_space_asked_for_is_what_the_run_writes(stoker, own_mounts, disk_dir):
    words = (SAVE, disk_dir, "--scale", 0.0001)
    need = 2 * stoker(*words, "--dry-run").metrics["checkpoint_bytes"]
    for share, code in (0.99, 2), (1.01, 0):
        stoker(
            *words,
            code=code,
            prefix=own_mounts(f"mount -t tmpfs -o size={need * share:.0f} small {disk_dir}"),
        )


def test_each_host_is_recorded_with_its_own_memory(stoker, peers, own_mounts):
    command = "whatif checkpointing llama3-8b run null -ncw 1 -ncr 0 --scale 0.000001"
    command += " --params checkpoint.time_between_checkpoints=0"
    (stoker.folder / "meminfo").write_text("MemTotal: 1048576 kB\nMemAvailable: 1048576 kB\n")
    smaller = own_mounts("hostname smaller; mount --bind meminfo /proc/meminfo")
    mpirun = [peers.program("mpirun"), *RANKS.split(), "-np", 1, *stoker.command(command), ":", "-np", 1]
    first, second = stoker(command, prefix=[*mpirun, *smaller]).doc["hosts"]
    assert (second["name"], second["memory_bytes"]) == ("smaller", 1 << 30)
    assert first["name"] == os.uname().nodename and first["memory_bytes"] > 1 << 30


def test_percentiles_over_hosts_are_those_of_all_samples(stoker, peers, witness, own_mounts):
    def on_two_hosts(words, slow_folder):
        """Each rank takes its host's name from its number."""
        named = own_mounts("hostname node$OMPI_COMM_WORLD_RANK")
        command = stoker.command(words, f"node0={stoker.folder}/fast,node1={slow_folder}")
        return [peers.program("mpirun"), *RANKS.split(), "-np", "2", *named, *command]

    subprocess.run(on_two_hosts(GENERATE, witness.backing), cwd=stoker.folder, check=True)
    command = on_two_hosts(TRAIN.replace("run", "run -na 2 --cache-control none"), witness.mount)
    watched = ["bash", peers.shared("tools/witness"), witness.backing, witness.mount, witness.counts_file]
    slow = stoker.environment({"OPEN_MS": 500})
    doc = json.loads(subprocess.check_output([*watched, *command], cwd=stoker.folder, env=slow))
    pooled = doc["metrics"]["latency_s"]["open"]
    assert pooled["count"] == sum(host["latency_s"]["open"]["count"] for host in doc["hosts"]) == 6
    assert pooled["p50"] < 0.49 < pooled["p95"]


def test_a_row_says_when_a_clients_file_is_gone(stoker, memory_dir):
    folder = stoker.folder / stoker(SERVE, memory_dir, "--npernode", 2, code=RAN).doc["run_dir"]
    (lost,) = folder.glob("option_1/trial_0/rank_1/*.json")
    lost.unlink()
    (row,) = stoker("report results").doc["rows"]
    assert row["note"] == f"a run has lost its {lost.relative_to(folder)}"


def test_a_stall_shows_in_its_second_and_the_run_goes_on(stoker, witness):
    words = (CHECKPOINT, witness.mount, "--cache-control", "none")
    run = witness(*words, STALL_AT_S=0, STALL_FOR_S=2)
    assert "stall" in run.findings and run.metrics["longest_stall_s"] >= 1.9
    intervals = saved(stoker, run, "evidence.json")["ranks"][0]["series"]["intervals"]
    assert intervals[0]["write_bytes"] == 0
    assert max(interval["latency"]["max_ns"] for interval in intervals) >= 1.9e9
