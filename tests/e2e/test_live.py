"""A run seen from outside while it goes on: --live, --listen, --probe, status lines and the CSV exports."""

import contextlib
import csv
import fcntl
import io
import json
import os
import pty
import re
import signal
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from conftest import ROOT
from loopback import free_port, serving

RAN = (0, 1, 4)
DATASET = "--params dataset.num_files_train=48 dataset.record_length_bytes=16384"


def training(seconds, store="null", accelerators=1):
    """It takes at least that long, in steps of 50 ms."""
    return (
        f"whatif training retinanet run {store} -na {accelerators} {DATASET} reader.batch_size=4"
        f" train.computation_time=0.05 train.epochs={round(seconds * accelerators / 0.6)}"
    )


def lines_in(text):
    return [json.loads(line) for line in text.splitlines()]


def total(rows, key):
    return sum(float(row[key]) for row in rows)


def rows_of(stoker, folder, by="second"):
    return list(csv.DictReader(io.StringIO(stoker("report", folder, "--by", by, text=True).out)))


def saved_text(folder):
    return "".join(path.read_text(errors="replace") for path in folder.rglob("*") if path.is_file())


def eventually(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def get(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(OSError), opener.open(f"http://127.0.0.1:{port}{path}", timeout=30) as reply:
        return reply.read().decode()
    return ""


@contextlib.contextmanager
def started(stoker, *words, **options):
    with stoker.start(*words, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def write_mix(folder, duration="3s"):
    members = [
        {"name": "search", "workload": "vectordb", "distribution": "synthetic", "num_vectors": 2000}
        | {"dimension": 32, "run": {"search_ef": 10, "arrival_rate": 50}},
        {"workload": "training", "model": "retinanet"},
    ]
    mix = {"duration": duration, "alone": False, "store": "null", "workloads": members}
    (folder / "mix.yaml").write_text(json.dumps(mix))


def test_the_lines_the_csv_and_the_page_agree_with_the_result(stoker, disk_dir, tmp_path):
    stoker(f"whatif training retinanet datagen {DATASET} -dd", disk_dir)
    probes = ["--probe", "fan=echo 4200 rpm # hunter2", "--probe", "below=echo -1.5"]
    run = stoker(training(3, "file"), "--o-direct", "-dd", disk_dir, "--live", "l.jsonl", *probes, code=RAN)
    lines = lines_in((tmp_path / "l.jsonl").read_text())
    assert [line["t_s"] for line in lines] == list(range(1, len(lines) + 1))
    assert total(lines, "read_bytes_per_s") == run.metrics["read_bytes"]
    assert total(lines, "iops") == sum(line["latency_s"]["count"] for line in lines) == 48 * 5
    assert lines[1]["workload"] == "training" and lines[-1]["probes"] == {"fan": 4200, "below": -1.5}

    rows = rows_of(stoker, run.doc["run_dir"])
    assert total(rows, "read_bytes_per_s") == run.metrics["read_bytes"]
    assert (rows[1]["probe:fan"], rows[1]["probe:below"], rows[1]["nfs_round_trip_s"]) == ("4200", "-1.5", "")
    assert 0 < float(rows[1]["cpu_busy"]) <= 1
    if run.metrics["proof"]["counter"].startswith("device"):
        assert float(rows[1]["device_iops"]) > 0 and float(rows[1]["other_read_bytes_per_s"]) >= 0
    stoker("report results --html page.html --by second --csv s.csv")
    stoker("report results --by night --csv s.csv")
    assert all(title in (tmp_path / "page.html").read_text() for title in ("Probe fan", "The client"))
    assert "hunter2" not in saved_text(tmp_path) + run.out + run.err


@pytest.mark.parametrize("launch", ["by Stoker", "by the user"])
def test_the_lines_are_those_of_all_ranks(stoker, peers, tmp_path, launch):
    mpirun = [peers.program("mpirun"), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", 2]
    hosts = ["--hosts", "localhost,localhost", "--allow-run-as-root"] if launch == "by Stoker" else []
    watch = ["--live", "l.jsonl", "--listen", 0, "--probe", "n=echo . >>asked; echo 1"]
    run = stoker(training(1.2, accelerators=2), *hosts, *watch, prefix=[] if hosts else mpirun, code=RAN)
    lines = lines_in((tmp_path / "l.jsonl").read_text())
    assert total(lines, "read_bytes_per_s") == run.metrics["read_bytes"]
    assert run.err.count("Serving metrics at http://127.0.0.1:") == 1
    rows = rows_of(stoker, "results")
    assert {row["rank"] for row in rows if row["cpu_own_cores"]} == {"0", "1"}
    assert "1" in {row["probe:n"] for row in rows}


def test_a_search_is_one_timeline(stoker, tmp_path):
    search = "whatif training retinanet search null -ma 2 --probe-time 0.6 --live - --probe"
    lines = lines_in(
        stoker(search, "n=echo 7", "-p", "train.computation_time=0.005", text=True, code=RAN).out
    )
    times = [line["t_s"] for line in lines]
    assert len(times) >= 2 and times == sorted(set(times))
    rows = rows_of(stoker, "results")
    assert total(rows, "read_bytes_per_s") == total(lines, "read_bytes_per_s") > 0
    assert "7" in {row["probe:n"] for row in rows}


def on_a_terminal(stoker, *words):
    ours, theirs = pty.openpty()
    shown = b""
    with started(stoker, *words, stderr=theirs, stdout=subprocess.DEVNULL, env={"TERM": "xterm"}) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
        assert process.wait() in RAN
    os.close(ours)
    return shown.decode(errors="replace")


def test_a_status_line_has_the_rate_and_the_p99(stoker):
    assert re.search(r"% +[\d.]+ \w+/s  P99 [\d.]+ .?s  AU ", on_a_terminal(stoker, training(1.8)))


def test_a_mix_shows_each_workload(stoker, tmp_path):
    write_mix(tmp_path)
    shown = on_a_terminal(stoker, "mix mix.yaml --live l.jsonl --probe", "n=echo 7 # hunter2")
    assert re.search(r"together .*% +[\d.]+ \w+/s  P99 search [\d.]+ .?s", shown)
    lines, rows = lines_in((tmp_path / "l.jsonl").read_text()), rows_of(stoker, "results")
    for name in ("search", "training"):
        own = [[each for each in seconds if each["workload"] == name] for seconds in (lines, rows)]
        assert total(own[0], "read_bytes_per_s") == total(own[1], "read_bytes_per_s") > 0
        assert own[1][1]["probe:n"] == "7"
    stoker("report results --html page.html")
    assert "The client" in (tmp_path / "page.html").read_text()
    assert "hunter2" not in saved_text(tmp_path / "results")


def write_suite(folder, **keys):
    entry = {"workload": "scratch", "duration": 1.2, "working_set": "4MiB"}
    entry["params"] = {"scratch.file_size": "256KiB"}
    folder.mkdir(exist_ok=True)
    suite = {"store": "null", "results_dir": "../results", "workloads": [entry, entry | {"name": "second"}]}
    (folder / "s.yaml").write_text(json.dumps(suite | keys))


def test_a_suite_is_live_between_its_commands_and_keeps_their_output_only_if_asked(stoker, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "state").write_text("Release 9.2\n")
    hooks = {"before": "cat state; echo before >>order; echo hunter2", "after": "echo after >>order"}
    write_suite(tmp_path / "own", **hooks, probe={"n": "echo 7 # hunter2"})
    stoker("suite own/s.yaml --dry-run")
    run = stoker("suite own/s.yaml --live l.jsonl", code=RAN)
    assert (tmp_path / "own" / "order").read_text().split() == ["before", "after"]
    lines = lines_in((tmp_path / "l.jsonl").read_text())
    times = [line["t_s"] for line in lines]
    assert len(times) >= 4 and times == sorted(set(times)) and lines[-1]["probes"] == {"n": 7}
    assert total(lines, "write_bytes_per_s") == total(rows_of(stoker, "results"), "write_bytes_per_s")
    said = saved_text(tmp_path / "results") + run.out + run.err
    assert "Release" not in said and "hunter2" not in said

    write_suite(
        tmp_path / "own", **hooks, keep_output=True, workloads=[{"workload": "scratch", "duration": 0.1}]
    )
    stoker("suite own/s.yaml --probe", "n=echo 8", code=RAN)
    [kept] = tmp_path.glob("results/logs/*-before.txt")
    assert kept.read_text() == "Release 9.2\n***\n"


def test_after_runs_whatever_happens(stoker, tmp_path):
    own = tmp_path / "own"
    write_suite(own, before="sleep 600 # hunter2", after="touch one", hook_timeout=0.2)
    run = stoker("suite own/s.yaml", code=2)
    assert "was killed" in run.findings["refused"] and "hunter2" not in run.out + run.err
    assert (own / "one").exists() and not list(tmp_path.glob("results/**/result.json"))

    write_suite(own, before="touch begun", after="sleep 0.2; touch two")
    with started(stoker, "suite own/s.yaml") as process:
        eventually((own / "begun").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 128 + signal.SIGINT and (own / "two").exists()

    write_suite(own, after="exit 7", workloads=[{"workload": "scratch", "duration": 0.1}])
    assert "code 7" in stoker("suite own/s.yaml", code=3).findings["error"]
    for bad in (["a", "b"], "login password=hunter2", " "):
        write_suite(own, before=bad)
        run = stoker("suite own/s.yaml", code=2)
        assert "before" in run.findings["refused"] and "hunter2" not in run.err


def test_a_full_pipe_a_silent_scraper_and_bad_probes_cost_the_run_nothing(stoker, tmp_path):
    reader, writer = os.pipe()
    os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096))
    port = free_port()
    probes = ["hung=echo $$ >pid; exec sleep 600", "loud=yes", "words=echo 1,5", "good=echo 3"]
    probes.append("fails=echo hunter2 >&2; exit 9")
    words = [training(1.8), "--live", "-", "--listen", port, "--probe", *probes]
    with started(stoker, *words, text=True, stdout=writer) as process, contextlib.ExitStack() as scrapers:
        eventually(lambda: get(port, "/metrics"))
        for _ in range(6):
            scrapers.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"GET /metr")
        errors = process.communicate(timeout=60)[1]
    os.close(reader)
    os.close(writer)
    assert process.returncode in RAN and "fell behind" in errors and "hunter2" not in errors
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()
    result = json.loads(next(tmp_path.glob("results/**/result.json")).read_text())
    [message] = [finding["message"] for finding in result["findings"] if finding["id"] == "probe_failed"]
    assert re.findall(r"probe (\w+)", message) == ["hung", "loud", "words", "fails"]
    row = rows_of(stoker, "results")[0]
    assert (row["probe:hung"], row["probe:words"], row["probe:good"]) == ("", "", "3")


def test_what_a_probe_leaves_in_the_background_ends_with_it(stoker, tmp_path):
    def is_running(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return "zombie" not in Path("/proc", pid, "status").read_text()
        return False

    stoker(training(1.2), "--probe", "untidy=sleep 60 & echo $! >>pids; echo 3", code=RAN)
    left = (tmp_path / "pids").read_text().split()
    assert left and not any(map(is_running, left))
    assert rows_of(stoker, "results")[0]["probe:untidy"] == "3"


def test_a_run_outlives_its_reader(stoker, tmp_path):
    with started(stoker, training(2.4), "--live", "-", text=True) as process:
        assert json.loads(process.stdout.readline())["t_s"] == 1
        process.stdout.close()
        assert "Saved in" in process.stderr.read() and process.wait() in RAN
    os.mkfifo(tmp_path / "pipe")
    stoker(training(0.6), "--live", "pipe", code=RAN)
    stoker(training(0.6), "--live", "/dev/full", code=2)


def test_bad_flags_are_refused_before_anything_runs(stoker, tmp_path):
    def refusal(*flags):
        return stoker(training(0.6), *flags, code=2).findings["refused"]

    with socket.create_server(("127.0.0.1", 0)) as holder:
        assert "in use" in refusal("--listen", holder.getsockname()[1], "--live", "new")
    for address in ("http", "70000", "127.0.0.1:1,2", "+9000:0", "::1:0"):
        assert "[HOST:]PORT" in refusal("--listen", address)
    for name in ("-", "/dev/stdout"):
        assert "--json" in refusal("--live", name)
    for word in ("curl -u a:hunter2 x", "a b=hunter2", "=hunter2", "a="):
        assert "NAME=COMMAND" in (message := refusal("--probe", word)) and "hunter2" not in message
    assert "twice" in refusal("--probe", "a=true", "--probe", "a=false")
    assert "credential" in refusal("--probe", "a=get password=hunter2")
    stoker(training(0.6), "--live", "new", "--dry-run")
    assert list(tmp_path.iterdir()) == []


def test_live_replaces_only_its_own_file(stoker, tmp_path):
    file = tmp_path / "l.jsonl"
    for _ in range(2):
        stoker(training(0.6), "--live", file, code=RAN)
    assert [line["t_s"] for line in lines_in(file.read_text())].count(1) == 1
    (tmp_path / "link").symlink_to(file)
    for text in (file.read_text() + "my notes\n", '{"t_s":1,"mine":true}\n'):
        file.write_text(text)
        for name in (file, "link"):
            assert "did not make" in stoker(training(0.6), "--live", name, code=2).findings["refused"]
        assert file.read_text() == text


def test_what_the_first_release_saved_is_exported(stoker, tmp_path):
    sample = Path(__file__).with_name("samples") / "1.0.0.tar.xz"
    subprocess.run(["tar", "--no-same-owner", "-xf", sample], cwd=tmp_path, check=True)
    measured = 0
    for path in tmp_path.glob("results/**/evidence.json"):
        evidence = json.loads(path.read_text())
        if evidence["run"]["action"] not in ("run", "search"):
            continue
        measured += 1
        rows = rows_of(stoker, path.parent)
        read = sum(float(row["read_bytes_per_s"] or 0) * float(row["interval_s"]) for row in rows)
        expected = sum(phase["read_bytes"] for rank in evidence["ranks"] for phase in rank["phases"])
        assert read > 0 if evidence["run"]["workload"] == "mix" else read == pytest.approx(expected)
        assert {row["cpu_busy"] for row in rows} == {""}
        assert {row["iops"] for row in rows if float(row["read_bytes_per_s"] or 0)} <= {""}
    assert len(rows_of(stoker, "results", "night")) == measured > 0


class Prometheus:
    def __init__(self, port):
        self.port = port

    def __call__(self, query):
        reply = get(self.port, "/api/v1/query?" + urllib.parse.urlencode({"query": query}))
        assert reply, query
        return [each for each in json.loads(reply)["data"]["result"] if each["value"][1] != "NaN"]

    def await_data_for(self, dashboard):
        panels = json.loads((ROOT / "examples" / "grafana" / dashboard).read_text())["panels"]
        waiting = {target["expr"] for panel in panels for target in panel["targets"]}
        deadline = time.monotonic() + 60
        while waiting := {query for query in waiting if not self(query)}:
            assert time.monotonic() < deadline, waiting
            time.sleep(0.5)


@contextlib.contextmanager
def prometheus_scraping(peers, folder, *ports):
    targets = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
    config = {"scrape_configs": [{"job_name": "test", "scrape_interval": "1s", "static_configs": targets}]}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    port = free_port()
    command = [peers.program("prometheus"), f"--config.file={folder}/prometheus.yml"]
    command += [f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address=127.0.0.1:{port}"]
    with serving(command, {}, folder / "prometheus.log", lambda: bool(get(port, "/-/ready"))):
        yield Prometheus(port)


def test_prometheus_counts_the_bytes_of_a_run_and_fills_both_dashboards(stoker, peers, disk_dir, tmp_path):
    name = 'a "b"\\{c="d"} é'
    stoker(f"whatif training retinanet datagen {DATASET} -dd", disk_dir, "-rd", "made")
    port, node_port = free_port(), free_port()
    node = [peers.program("prometheus-node-exporter"), f"--web.listen-address=127.0.0.1:{node_port}"]
    node += [
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={tmp_path}",
    ]

    def words(seconds):
        return [training(seconds, "file"), "--o-direct", "-dd", disk_dir, "--systemname", name]

    # Six nights, copied from one.
    scratch = "whatif scratch run --duration 0.5 --working-set 4MiB -p scratch.file_size=64KiB --o-direct -dd"
    for command in ([scratch, disk_dir], words(0.6)):
        result = stoker(*command, "-rd", "made", code=RAN).doc | {"findings": [], "verdict": "pass"}
        for night in range(6):
            result["run"]["started"] = time.time() - 4 * 3600 - night * 86400
            stamp = time.strftime("%Y%m%d_%H%M%S", time.gmtime(result["run"]["started"]))
            folder = tmp_path / "nights" / result["run"]["workload"] / stamp
            folder.mkdir(parents=True)
            (folder / "result.json").write_text(json.dumps(result))
    for _ in range(2):
        stoker("regress nights --prometheus nightly.prom --openmetrics nights.txt", code=RAN)
    load = [peers.program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "nights.txt", "tsdb"]
    subprocess.run(load, cwd=tmp_path, check=True, capture_output=True)
    nights = rows_of(stoker, "nights/training", "night")
    assert [float(row["au_percent"]) for row in nights] == [
        pytest.approx(result["metrics"]["au_percent"])
    ] * 6

    with (
        serving(node, {}, tmp_path / "node.log", lambda: bool(get(node_port, "/metrics"))),
        prometheus_scraping(peers, tmp_path, port, node_port) as ask,
    ):
        ask.await_data_for("nightly.json")
        [past] = ask('count_over_time(stoker_regress_value{metric="au_percent",job=""}[7d])')
        assert past["value"][1] == "6"

        eventually(lambda: len(ask("up")) == 2)
        with started(stoker, *words(4.2), "--listen", port, "--probe", "n=echo 7") as process:
            page = eventually(lambda: (text := get(port, "/metrics")) and "stoker_cpu" in text and text)
            finished = json.loads(process.communicate(timeout=120)[0])
        own = "".join(line for line in page.splitlines(keepends=True) if "exposer_" not in line)
        subprocess.run([peers.program("promtool"), "check", "metrics"], input=own, text=True, check=True)
        agrees = f"max_over_time(stoker_read_bytes_total[5m]) == {finished['metrics']['read_bytes']}"
        assert eventually(lambda: ask(agrees))[0]["metric"]["system"] == name
        if not finished["metrics"]["proof"]["counter"].startswith("device"):
            pytest.skip("the dashboard's panels of the device need a disk that the kernel counts")
        with started(stoker, *words(120), "--listen", port, "--probe", "n=echo 7") as process:
            ask.await_data_for("live.json")
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
