"""Several ranks under the real mpirun: on this host, and across network namespaces."""

import json
import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

AS_ROOT = "--allow-run-as-root"
CHECKPOINT = (
    "whatif checkpointing llama3-8b run --scale 0.00005 -ncw 1 -ncr 1 --cache-control none --verify "
    "--params checkpoint.time_between_checkpoints=0"
)
ENDLESS = "whatif checkpointing llama3-8b run null --params checkpoint.time_between_checkpoints=100"
REMOTE_HOSTS = f"--hosts 10.213.0.[2-3] {AS_ROOT}"


def on_ranks(count):
    return f"--hosts {','.join(['localhost'] * count)} {AS_ROOT}"


def data_files(folder):
    return {path.relative_to(folder): path.stat().st_size for path in folder.rglob("*.pt")}


@pytest.fixture(autouse=True)
def mpirun(peers):
    return [peers.program("mpirun"), AS_ROOT, "--oversubscribe", "--bind-to", "none"]


def descendants(pid):
    for tasks in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, tasks.read_text().split()):
            yield child
            yield from descendants(child)


def process_of_rank(parent, rank):
    wanted = f"OMPI_COMM_WORLD_RANK={rank}".encode()
    return next(
        pid for pid in descendants(parent) if wanted in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    )


@contextmanager
def running(stoker, words, **options):
    """Yields once every rank has passed its preflight."""
    with stoker.start(words, **options) as job:
        try:
            assert any("Placement" in line for line in job.stderr)
            yield job
        finally:
            job.terminate()


def test_checkpoints_are_the_same_on_one_two_and_three_ranks(stoker, disk_dir):
    runs = [stoker(f"{CHECKPOINT} {on_ranks(count)}", "-cf", disk_dir / str(count)) for count in (1, 2, 3)]
    assert len(data_files(disk_dir / "1")) == 16
    assert data_files(disk_dir / "1") == data_files(disk_dir / "2") == data_files(disk_dir / "3")
    assert len({(run.metrics["write_bytes"], run.metrics["read_bytes"]) for run in runs}) == 1
    hosts = runs[2].doc["hosts"]
    assert [host["units"] for host in hosts] == [3, 3, 2]
    assert sum(host["write_bytes"] for host in hosts) == runs[2].metrics["write_bytes"]
    assert re.search(r"Placement +3 ranks; \S+: 3, \S+: 3, \S+: 2", runs[2].err)
    assert not list(disk_dir.rglob(".stoker-token-*"))


def test_one_host_loads_no_mpi(stoker):
    run = stoker(
        f"{CHECKPOINT.replace(' run ', ' run null ')} --hosts localhost:8",
        env={"LD_DEBUG": "files", "PATH": ""},
    )
    assert "libc.so" in run.err
    assert "libmpi" not in run.err


def test_started_by_mpirun_it_prints_one_document_and_saves_once(stoker, mpirun, disk_dir):
    run = stoker(f"{CHECKPOINT} --loops 2", "-cf", disk_dir, prefix=[*mpirun, "-np", 3])
    assert [host["rank"] for host in run.doc["hosts"]] == [0, 1, 2]
    assert len(list(stoker.folder.rglob("result.json"))) == len(run.doc["runs"]) == 2


def test_tasks_that_mpi_did_not_join_do_not_each_run_the_job(stoker, disk_dir):
    task = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 2, "OMPI_MCA_ess_singleton_isolated": 1}
    run = stoker(CHECKPOINT, "-cf", disk_dir, env=task, code=2)
    assert "srun --mpi=pmix" in run.findings["refused"]
    assert not list(disk_dir.iterdir())


def test_another_version_is_refused_by_rank(stoker, mpirun, disk_dir):
    commit = stoker("version").doc["commit"].encode()
    other = disk_dir / "stoker"
    other.write_bytes(stoker.binary.read_bytes().replace(commit + b"\0", b"f" * len(commit) + b"\0"))
    other.chmod(0o755)
    first = [*mpirun, "-np", 1, other, *stoker.command(ENDLESS)[1:], ":", "-np", 1]
    run = stoker(ENDLESS, prefix=first, code=2)
    assert re.search(rf"\(rank 1\) runs Stoker \S+ \(commit {commit.decode()}\)", run.findings["refused"])


@pytest.mark.parametrize("rank", [0, 2])
def test_a_killed_rank_ends_the_job_and_is_named(stoker, rank):
    with running(stoker, f"{ENDLESS} {on_ranks(3)}") as job:
        os.kill(process_of_rank(job.pid, rank), signal.SIGKILL)
        result = json.loads(job.communicate(timeout=30)[0])
    assert (job.returncode, result["verdict"]) == (3, "error")
    assert result["findings"][0]["message"].startswith(f"{os.uname().nodename} (rank {rank}): ")
    assert "write_bytes_per_s" not in result["metrics"]
    assert (stoker.folder / result["run_dir"] / "evidence.json").exists()


def test_an_interrupt_brings_back_every_ranks_evidence_and_no_secret_is_on_a_command_line(stoker):
    secret = "not-for-ps-to-show"
    with running(stoker, f"{ENDLESS} {on_ranks(2)} --verbose", env={"AWS_SECRET_ACCESS_KEY": secret}) as job:
        assert secret.encode() in Path(f"/proc/{process_of_rank(job.pid, 1)}/environ").read_bytes()
        assert not any(secret in Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants(job.pid))
        job.send_signal(signal.SIGINT)
        folder = stoker.folder / json.loads(job.communicate(timeout=30)[0])["run_dir"]
    assert job.returncode == 130
    assert [rank["driver"] for rank in json.loads((folder / "evidence.json").read_text())["ranks"]] == [
        "null"
    ] * 2
    assert not any(secret in path.read_text() for path in folder.iterdir() if path.is_file())


def test_a_launch_that_fails_is_a_refusal_that_says_why(stoker):
    run = stoker(f"{ENDLESS} {on_ranks(2)} --mpi-bin ./no-such-launcher", code=2)
    assert "openmpi-bin" in run.findings["refused"]
    run = stoker(f"{ENDLESS} {on_ranks(2)} --mpi-params=--no-such-option", code=2)
    assert "no-such-option" in run.findings["refused"]
    assert not list(stoker.folder.iterdir())


def test_hosts_need_share_neither_results_nor_configuration(two_hosts, stoker, disk_dir):
    (stoker.folder / "mine.yaml").write_text("checkpoint:\n  num_checkpoints_write: 2\n")
    words = CHECKPOINT.replace("-ncw 1 ", "")
    run = two_hosts(f"{words} {REMOTE_HOSTS} --config-file mine.yaml", "-cf", disk_dir)
    assert [host["name"] for host in run.doc["hosts"]] == ["10.213.0.2", "10.213.0.3"]
    assert len(data_files(disk_dir)) == 32
    assert (
        json.loads((stoker.folder / run.doc["run_dir"] / "result.json").read_text())["metrics"] == run.metrics
    )


def test_a_folder_that_is_not_shared_is_refused_until_each_host_has_its_own(two_hosts, stoker):
    run = two_hosts(f"{CHECKPOINT} {REMOTE_HOSTS} -cf local", code=2)
    assert run.findings["refused"].startswith(
        "10.213.0.3 (rank 1) cannot see a file that 10.213.0.2 (rank 0)"
    )
    run = two_hosts(f"{CHECKPOINT} {REMOTE_HOSTS} -cf local/{{host}}")
    assert [host["folders"] for host in run.doc["hosts"]] == [
        [f"{stoker.folder}/local/10.213.0.{number}/llama3-8b"] for number in (2, 3)
    ]
    assert not (stoker.folder / "local").exists()
