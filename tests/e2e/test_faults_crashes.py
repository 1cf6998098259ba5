"""kill -9, or a failed call, at seeded moments: the next command resumes or refuses; nothing is harmed."""

import shutil
import signal

import pytest
from faults import (
    RAN,
    READERS,
    SAVE,
    WRITERS,
    calls_of,
    empty,
    fault,
    files_in,
    moments,
    snapshot,
)

KILLED = -signal.SIGKILL
THREADS = ("--driver", "threads")


def visible(folder):
    """Without the hidden drafts that a kill can leave until the next `clean`."""
    return {name: state for name, state in snapshot(folder).items() if ".stoker-" not in name}


def assert_cleans_up(stoker, folder):
    stoker("clean", folder, env=fault())
    assert files_in(folder) == {}


@pytest.mark.parametrize("workload", ["training", "vectordb", "checkpointing"])
def test_killed_writing_is_never_read_and_the_same_command_finishes_it(stoker, disk_dir, workload):
    write, read = WRITERS[workload], READERS[workload]
    calls = calls_of(stoker, disk_dir, write, disk_dir, *THREADS)
    whole = snapshot(disk_dir)
    published = max(at for at, call in enumerate(calls, 1) if call.endswith("/stoker-manifest.json"))
    for at in [*moments(len(calls), workload), published + 1]:
        print("killed at", calls[at - 1])
        empty(disk_dir)
        stoker(write, disk_dir, *THREADS, env=fault("kill", disk_dir, at), code=KILLED)
        finished = any(disk_dir.glob("*/stoker-manifest.json"))
        stoker(read, disk_dir, code=RAN if finished else 2, env=fault())
        stoker(write, disk_dir, env=fault())
        if workload == "training":
            assert visible(disk_dir) == whole
        else:  # These differ each time, so Stoker checks their bytes itself.
            assert visible(disk_dir).keys() == whole.keys()
            stoker(read, disk_dir, code=RAN, env=fault())


@pytest.mark.parametrize("name", ["npz", "npy", "hdf5", "tfrecord", "parquet"])
def test_every_format_is_finished_or_cleaned_after_a_kill(stoker, disk_dir, name):
    words = (WRITERS["training"], disk_dir, *THREADS, "--params", f"dataset.format={name}")
    calls = calls_of(stoker, disk_dir, *words)
    whole = snapshot(disk_dir)
    for at in moments(len(calls), name, 2):
        print("killed at", calls[at - 1])
        empty(disk_dir)
        stoker(*words, env=fault("kill", disk_dir, at), code=KILLED)
        assert_cleans_up(stoker, disk_dir)
        empty(disk_dir)
        stoker(*words, env=fault("kill", disk_dir, at), code=KILLED)
        stoker(*words, env=fault())
        assert visible(disk_dir) == whole


@pytest.mark.parametrize("workload", WRITERS)
def test_clean_removes_whatever_a_kill_leaves(stoker, disk_dir, workload):
    write = WRITERS[workload]
    calls = calls_of(stoker, disk_dir, write, disk_dir, *THREADS)
    claiming = next(at for at, call in enumerate(calls, 1) if call.endswith("/stoker-claim.json"))
    # How many calls a timed run makes differs, so it may end before its moment comes.
    for at in [claiming, *moments(min(len(calls), 60), workload, 2)]:
        print("killed at", calls[at - 1])
        empty(disk_dir)
        stoker(write, disk_dir, *THREADS, env=fault("kill", disk_dir, at), code=(KILLED, *RAN))
        assert_cleans_up(stoker, disk_dir)


@pytest.mark.parametrize("workload", WRITERS)
def test_a_failed_call_is_named_and_never_passes(stoker, disk_dir, workload):
    write = WRITERS[workload]
    calls = calls_of(stoker, disk_dir, write, disk_dir, *THREADS)
    log = stoker.folder / "failing.log"
    for at in moments(min(len(calls), 60), f"failing {workload}", 2):
        empty(disk_dir)
        log.unlink(missing_ok=True)
        environment = fault("error", disk_dir, at) | {"FAULT_LOG": log}
        run = stoker(write, disk_dir, *THREADS, env=environment, code=None)
        for call in log.read_text().splitlines()[at - 1 : at]:
            name, path = call.split(" ", 1)
            # Not every file system can sync a folder, and one that is not empty stays anyway.
            harmless = name == "rmdir" or (name == "sync" and "." not in path.rsplit("/", 1)[1])
            # As the reference does, a save asks again for the folder that it has made.
            harmless |= name == "mkdir" and call in log.read_text().splitlines()[: at - 1]
            if not harmless and ".stoker-probe-" not in path:
                assert run.code in (2, 3), call
                assert "Input/output error" in run.doc["findings"][0]["message"], call
        assert_cleans_up(stoker, disk_dir)


def test_a_killed_replacement_never_leaves_a_mixture_that_can_be_read(stoker, disk_dir):
    stoker(SAVE, disk_dir, env=fault())
    calls = calls_of(stoker, disk_dir, SAVE, disk_dir, *THREADS)
    for at in moments(len(calls), "replacement"):
        stoker(SAVE, disk_dir, *THREADS, env=fault("kill", disk_dir, at), code=KILLED)
        stoker(READERS["checkpointing"], disk_dir, code=(0, 2), env=fault())
        stoker(SAVE, disk_dir, env=fault())


@pytest.mark.parametrize("workload", ["training", "vectordb"])
def test_a_killed_clean_leaves_nothing_that_passes_for_whole(stoker, disk_dir, workload):
    stoker(WRITERS[workload], disk_dir, env=fault())
    shutil.copytree(disk_dir, stoker.folder / "whole")
    calls = calls_of(stoker, disk_dir, "clean", disk_dir)
    for at in moments(len(calls), workload, 2):
        shutil.copytree(stoker.folder / "whole", disk_dir, dirs_exist_ok=True)
        stoker("clean", disk_dir, env=fault("kill", disk_dir, at), code=KILLED)
        intact = files_in(disk_dir) == files_in(stoker.folder / "whole")
        stoker(READERS[workload], disk_dir, code=RAN if intact else 2, env=fault())
        assert_cleans_up(stoker, disk_dir)


def test_a_kill_while_saving_harms_no_earlier_result_and_leaves_no_half_one(stoker, disk_dir, memory_dir):
    words = (SAVE, disk_dir, "--results-dir", memory_dir)
    stoker(*words, env=fault())
    calls = calls_of(stoker, memory_dir, *words)
    earlier = files_in(memory_dir)
    for at in [*moments(len(calls), "saving", 4), len(calls) - 1]:
        print("killed at", calls[at - 1])
        before = set(memory_dir.glob("whatif/*/results/*/*/*/2*"))
        stoker(*words, env=fault("kill", memory_dir, at), code=KILLED)
        runs = {run["run_dir"]: run for run in stoker("runs list", memory_dir).doc["runs"]}
        for folder in set(memory_dir.glob("whatif/*/results/*/*/*/2*")) - before:
            assert runs[str(folder)]["broken"] == (not (folder / "result.json").exists())
            stoker("runs rm --set-aside", folder, env=fault())
        assert earlier.items() <= files_in(memory_dir).items()
    assert len(stoker("report", memory_dir, code=RAN).doc["runs"]) == 2


def test_a_killed_runs_rm_can_be_repeated(stoker, disk_dir, memory_dir):
    folder = memory_dir / stoker(SAVE, disk_dir, "-rd", memory_dir, env=fault()).doc["run_dir"]
    shutil.copytree(folder, stoker.folder / "whole")
    calls = calls_of(stoker, memory_dir, "runs rm", folder)
    for at in [at for at, call in enumerate(calls, 1) if call.startswith("unlink")][1:]:
        shutil.copytree(stoker.folder / "whole", folder)
        stoker("runs rm", folder, env=fault("kill", memory_dir, at), code=KILLED)
        stoker("runs rm", folder)
        assert not folder.exists()


SUITE = """
cache_control: none
clean: true
workloads:
  - workload: training
    model: retinanet
    params: {dataset.num_files_train: 4, dataset.record_length_bytes: 20000, reader.batch_size: 1,
             train.epochs: 1, train.computation_time: 0.001, metric.au: 0}
  - workload: checkpointing
    model: llama3-8b
    scale: 0.000001
    num_processes: 2
    num_checkpoints_write: 1
    num_checkpoints_read: 1
    params: {checkpoint.time_between_checkpoints: 0}
"""


def test_a_killed_suite_ends_with_the_same_tree_as_one_left_alone(stoker, memory_dir):
    (stoker.folder / "suite.yaml").write_text(SUITE)
    data, results = memory_dir / "data", memory_dir / "results"
    words = ("suite suite.yaml --storage-dir", data, "--results-dir", results)

    def runs():
        listed = stoker("runs list", results).doc["runs"]
        return sorted((run["workload"], run["action"], run["label"] or "", run["verdict"]) for run in listed)

    data.mkdir()
    calls = calls_of(stoker, results, *words)
    wanted = runs()
    for at in moments(len(calls) - 10, "suite", 4):
        print("killed at", calls[at - 1])
        shutil.rmtree(results)
        stoker(*words, env=fault("kill", results, at), code=KILLED)
        saved = {state for name, state in files_in(results).items() if name.endswith("/result.json")}
        stoker(*words)
        assert runs() == wanted
        assert saved <= set(files_in(results).values())
        assert files_in(data) == {}
