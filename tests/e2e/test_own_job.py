"""capture, profile and replay, with real jobs, strace and the witness."""

import json
import math
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from traced_job import FILES, SIZE, make_data

JOB = Path(__file__).with_name("traced_job.py")
STRACE = ["strace", "-f", "-ttt", "-T", "-y", "-s", "0", "-e", "trace=%file,%desc,%process", "-o"]


@pytest.fixture
def data(tmp_path):
    return make_data(tmp_path / "data")


def capture(stoker, folder, *command, flags="", code=0):
    return stoker(
        f"capture --json --output job.trace {flags} -dd", folder, "--", *command, text=True, code=code
    )


def totals(run):
    return [run.metrics[key] for key in ("opens", "read_bytes", "write_bytes")]


def replay(stoker, trace, folder):
    stoker("whatif replay datagen --trace", trace, "-dd", folder)
    return stoker("whatif replay run --trace", trace, "-dd", folder)


def test_a_replay_makes_the_jobs_own_calls(stoker, witness, tmp_path):
    data = make_data(witness.backing / "data")
    captured = capture(stoker, data, sys.executable, JOB, data)
    assert totals(captured) == [FILES + 1, FILES * SIZE, 2 << 20]
    assert captured.metrics["failed_calls"] == 1
    subprocess.run([*witness.prefix, sys.executable, JOB, witness.mount / "data"], check=True)
    job = json.loads(witness.counts_file.read_text())

    stoker("whatif replay datagen --trace job.trace -dd", witness.backing)
    before = sorted(witness.backing.rglob("*"))
    for _ in range(2):
        run = witness(
            "whatif replay run --cache-control none --trace job.trace -dd", witness.mount, OPEN_MS=20
        )
        for key in ("read_opens", "reads", "bytes_read", "bytes_written", "fsyncs"):
            assert run.counts[key] == job[key], key
        assert totals(run) == totals(captured)
        assert run.metrics["diverged_calls"] == 0
        assert run.metrics["duration_s"] > FILES / 2 * 0.022
    assert [path for path in before if path.is_file()] == [
        path for path in sorted(witness.backing.rglob("*")) if path.is_file()
    ]
    stoker("clean", witness.backing)
    assert [path.name for path in witness.backing.iterdir()] == ["data"]


def test_a_profile_finds_the_loader_and_its_workload_runs(stoker, data, disk_dir, tmp_path):
    capture(stoker, data, sys.executable, JOB, data, 0.15, flags="--no-names")
    text = (tmp_path / "job.trace").read_text()
    assert not any(
        word in text for word in ("patient", "images", "secret", "weights", str(data), "traced_job")
    )
    found = stoker("profile job.trace --html job.html --output job.yaml").metrics["workload"]
    value = {key: entry["value"] for key, entry in found.items()}
    assert [
        value[key] for key in ("dataset.format", "dataset.num_files_train", "dataset.record_length_bytes")
    ] == ["jpeg", FILES, SIZE]
    assert [value[key] for key in ("reader.batch_size", "reader.read_threads", "model.model_size_bytes")] == [
        4,
        2,
        2 << 20,
    ]
    assert 0.12 < value["train.computation_time"] < 0.25
    page = (tmp_path / "job.html").read_text()
    assert page.index("What was assumed") < page.index("Which figures are which") < page.index("<svg")

    given = stoker("profile job.trace --step-time 10ms --batch-size 2 --output job.yaml").metrics["workload"]
    assert given["train.computation_time"] == {"value": 0.01, "origin": "given"}
    stoker("whatif training job.yaml datagen -dd", disk_dir)
    run = stoker("whatif training job.yaml run -dd", disk_dir, code=(0, 1, 4))
    # Generated samples are square, as the reference's are.
    assert run.metrics["read_bytes"] == FILES * math.isqrt(SIZE) ** 2
    with open(tmp_path / "job.yaml", "a") as edited:
        edited.write("metric: {au: 0.5}\n")
    stoker("profile job.trace --output job.yaml", code=2)


def test_straces_log_gives_the_same_calls(stoker, peers, data, disk_dir):
    peers.program("strace")
    own = capture(stoker, data, sys.executable, JOB, data)
    subprocess.run([*STRACE, stoker.folder / "job.log", sys.executable, JOB, data], check=True)
    logged = stoker("profile job.log -dd", data)
    for key in ("opens", "reads", "read_bytes", "writes", "write_bytes", "flushes", "failed_calls"):
        assert logged.metrics[key] == own.metrics[key], key
    assert logged.findings == own.findings or "step_time_unseen" in logged.findings
    replayed = replay(stoker, "job.log", disk_dir)
    assert replayed.metrics["read_bytes"] >= FILES * SIZE
    assert replayed.metrics["write_bytes"] == 2 << 20


@pytest.mark.parametrize(
    ("script", "read", "written"),
    [
        ("cat images/patient-1.jpg >/dev/null", SIZE, 0),
        ("md5sum images/patient-1.jpg <images/patient-2.jpg - >/dev/null", SIZE, 0),
        ("cd images && dd if=patient-1.jpg of=../copy bs=7k status=none", SIZE, SIZE),
        ("cp --reflink=never images/patient-1.jpg copy && mv copy moved && rm moved", SIZE, SIZE),
        ("tar cf - images | cat >/dev/null", FILES * SIZE, 0),
        ("sed -i -e '' images/patient-1.jpg", SIZE, SIZE),
    ],
)
def test_common_programs_are_seen_through_a_link(stoker, data, tmp_path, disk_dir, script, read, written):
    (tmp_path / "link").symlink_to(data)
    run = capture(stoker, "link", "sh", "-c", f"cd link && {script}")
    assert read <= run.metrics["read_bytes"] <= read + SIZE * script.count("<")
    assert run.metrics["write_bytes"] == written
    replayed = replay(stoker, "job.trace", disk_dir)
    assert totals(replayed) == totals(run)
    assert replayed.metrics["diverged_calls"] == 0


def test_the_job_keeps_its_output_words_signals_and_exit_code(stoker, data):
    script = 'echo "$@"; echo trouble >&2; exit 7'
    words = ["--help", "--json", "https://me:key@example.org/"]
    run = stoker("capture -o job.trace -dd", data, "--", "sh", "-c", script, "sh", *words, text=True, code=7)
    assert run.out == " ".join(words) + "\n"
    assert run.err.startswith("trouble\n")
    assert "No call was seen" in run.err

    script = "trap 'exit 9' TERM; : >data/ready; while :; do sleep 0.05; done"
    running = stoker.start("capture -o job.trace -dd", data, "--", "sh", "-c", script, text=True)
    while not (data / "ready").exists():
        time.sleep(0.02)
    running.send_signal(signal.SIGTERM)
    running.communicate(timeout=60)
    assert running.returncode == 9
    killed = capture(stoker, data, "sh", "-c", "cat data/images/* >/dev/null; kill -9 $$", code=137)
    assert killed.metrics["read_bytes"] == FILES * SIZE


def test_what_cannot_be_seen_is_said(stoker, peers, data):
    script = "import mmap; f = open('data/images/patient-1.jpg'); mmap.mmap(f.fileno(), 0, prot=1)[9]"
    mapped = capture(stoker, data, sys.executable, "-c", script)
    assert mapped.metrics["mapped_bytes"] == SIZE
    assert "reads_unseen" in mapped.findings
    static = capture(stoker, data, peers.program("busybox"), "ls", "-d", "/nowhere", code=1)
    assert "linked statically" in static.err
    assert "no calls" in stoker("profile job.trace", code=2).out


def test_children_that_outlive_the_command_are_told_of(stoker, data):
    reads = "cat data/images/* >/dev/null"
    assert "children_left" in capture(stoker, data, "sh", "-c", f"sleep 5 >&- 2>&- & {reads}").findings
    waited = capture(stoker, data, "sh", "-c", f"(true &); {reads} & wait; exit 5", code=5)
    assert "children_left" not in waited.findings


def test_capture_replaces_no_file_but_a_trace(stoker, data):
    stoker("capture -dd", data, "-o", data / "images/patient-1.jpg", "--", "touch", "ran", text=True, code=2)
    capture(stoker, data, "cat", "data/images/patient-1.jpg/x", code=1)
    kept = (stoker.folder / "job.trace").read_text()
    capture(stoker, data, "no-such-program", code=2)
    assert (stoker.folder / "job.trace").read_text() == kept
    assert not (stoker.folder / "ran").exists()


def test_no_name_in_a_trace_leads_outside_the_replays_folder(stoker, tmp_path, disk_dir):
    (disk_dir / "mine").write_text("mine")
    lines = [
        '{"format":"stoker-trace","format_version":1}',
        "file 0 0 ..",
        "file 1 0 ..",
        "file 2 1 mine",
        f"file 0 2 {disk_dir}/mine",
    ]
    for file in (3, 4):
        lines += [
            f"open 0 1 1 {file} {file} 7 4 0",
            f"write 0 2 1 {file} {file} 0 9 9",
            f"unlink 0 3 1 {file} 0 0 0 0",
        ]
    (tmp_path / "cut.trace").write_text(
        "\n".join(line if "{" in line else line.replace(" ", "\t") for line in lines) + "\nread\t0\t9"
    )
    run = replay(stoker, "cut.trace", disk_dir)
    assert run.metrics["write_bytes"] == 18
    assert "trace_cut_short" in run.findings
    assert (disk_dir / "mine").read_text() == "mine"
    assert sorted(os.listdir(disk_dir)) == ["mine", "replay"]


def test_damaged_traces_are_refused_or_used(stoker, peers, data, tmp_path):
    peers.program("strace")
    script = "cd data; cp images/patient-1.jpg a; mkdir b; mv a b; ls b | cat >/dev/null; rm -r b"
    capture(stoker, data, "sh", "-c", script)
    subprocess.run([*STRACE, "job.log", "sh", "-c", script], check=True, cwd=tmp_path)
    chance = random.Random(1)
    for name in ["job.trace", "job.log"] * 25:
        text = bytearray((tmp_path / name).read_bytes())
        for _ in range(1 + len(text) // 300):
            at = chance.randrange(len(text))
            text[at : at + chance.randrange(3)] = chance.choice(
                [b"", b"9", b"0", b"9" * 19, b"-", b"\t", b"\n", b'"', b"<", b"\\", b"("]
            )
        (tmp_path / "damaged").write_bytes(text)
        stoker("profile damaged", code=(0, 2))


def test_dftracers_logs_give_the_same_reads(stoker, peers, data, disk_dir):
    libraries = list(Path(sys.prefix).glob("lib/*/site-packages/dftracer/lib*/libdftracer_preload.so"))
    logs = stoker.folder / "logs"
    logs.mkdir()
    tracer = {
        "LD_PRELOAD": str(libraries[0] if libraries else peers.missing("dftracer")),
        "DFTRACER_ENABLE": "1",
        "DFTRACER_INIT": "PRELOAD",
        "DFTRACER_INC_METADATA": "1",
        "DFTRACER_DATA_DIR": str(data),
        "DFTRACER_LOG_FILE": str(logs / "job"),
    }
    subprocess.run([sys.executable, JOB, data], check=True, env={**os.environ, **tracer})
    logged = stoker("profile logs -dd", data)
    assert totals(logged) == [FILES + 1, FILES * SIZE, 2 << 20]
    assert logged.metrics["workload"]["dataset.record_length_bytes"]["value"] == SIZE
    assert totals(replay(stoker, "logs", disk_dir)) == totals(logged)


def written_trace(path, calls):
    """Takes (op, thread, start in ms, name, handle, offset, length, result)."""
    lines, numbers = ['{"format":"stoker-trace","format_version":1}'], {}
    for op, thread, ms, name, *rest in calls:
        if name not in numbers:
            lines.append(f"file\t0\t{len(numbers)}\t{name}")
            numbers[name] = len(numbers) + 1
        lines.append("\t".join(map(str, [op, thread, round(ms * 1000), 5, numbers[name], *rest])))
    path.write_text("\n".join([*lines, f"end\t{round(calls[-1][2] * 1000) + 5}\t0\n"]))
    return path


def training_calls(steps, after_step=lambda step: [], threads=1):
    """Batches of 8 and steps of 20 ms. `after_step` gives (pause in ms, name, sizes of writes)."""
    calls, ms, handle, chance = [], 0, 0, random.Random(1)
    for step in range(steps):
        for sample in range(8):
            ms, handle = ms + 0.02, handle + 1
            thread = handle - 1 if handle <= threads else chance.randrange(threads)
            file = (f"{step}-{sample}.jpg", handle)
            calls += [
                ("open", thread, ms, *file, 0, 900, 0),
                ("read", thread, ms + 0.01, *file, 0, 900, 900),
            ]
        ms += 20
        for pause, name, sizes in after_step(step):
            handle += 1
            calls.append(("open", 0, ms, name, handle, 7, 0, 0))
            for number, size in enumerate(sizes):
                ms += pause
                calls.append(("write", 0, ms, name, handle, sum(sizes[:number]), size, size))
            calls.append(("close", 0, ms, name, handle, 0, 0, 0))
    return calls


def derived(run, *keys):
    return [run.metrics["workload"][key]["value"] for key in keys]


@pytest.mark.parametrize(
    ("every", "files"),
    [
        (5, [(0, "last.pt", [2 << 20] * 3)]),
        (20, [(300, "slow{}.pt", [2 << 20] * 3)]),
        (20, [(300, "model{}.pt", [2 << 20]), (900, "optimizer{}.pt", [4 << 20])]),
    ],
)
def test_checkpoints_are_told_apart_from_each_other_and_from_a_log(stoker, tmp_path, every, files):
    def after_step(step):
        saved = [(pause, name.format(step), sizes) for pause, name, sizes in files]
        return [(0, "log.txt", [100]), *(saved if step % every == every - 1 else [])]

    run = stoker("profile", written_trace(tmp_path / "job.trace", training_calls(60, after_step)))
    assert derived(run, "model.model_size_bytes", "checkpoint.steps_between_checkpoints") == [6 << 20, every]


def test_a_synced_log_counts_as_flushes_and_flushes_no_checkpoint(stoker, data):
    script = (
        "cat data/images/* >/dev/null; dd if=/dev/zero of=data/model.pt bs=1M count=2 status=none;"
        "dd if=/dev/zero of=data/log bs=32k count=3 oflag=dsync status=none"
    )
    assert capture(stoker, data, "sh", "-c", script).metrics["flushes"] == 3
    assert derived(stoker("profile job.trace"), "checkpoint.fsync") == [False]


def test_a_pool_of_threads_shares_its_batches(stoker, tmp_path):
    run = stoker("profile", written_trace(tmp_path / "job.trace", training_calls(30, threads=4)))
    assert derived(run, "reader.batch_size", "reader.read_threads", "dataset.record_length_bytes") == [
        8,
        4,
        900,
    ]
    assert derived(run, "train.computation_time", "reader.preprocess_time") == pytest.approx(
        [0.02, 0], abs=3e-4
    )
    assert "80ms" in stoker("profile job.trace --step-time 80", code=2).out


def test_a_job_that_maps_its_data_gives_no_workload(stoker, tmp_path):
    calls = [
        ("open", 0, 1, "config.json", 1, 0, 900, 0),
        ("read", 0, 2, "config.json", 1, 0, 900, 900),
        ("open", 0, 3, "tokens.bin", 2, 0, 1 << 30, 0),
        ("map", 0, 4, "tokens.bin", 2, 0, 1 << 30, 0),
    ]
    assert "mmap" in stoker("profile -o job.yaml", written_trace(tmp_path / "job.trace", calls), code=2).out
