"""Trees in mlpstorage's shape are compared and validated by their saved settings, and never written to."""

import json
import shutil
from datetime import datetime, timedelta

import pytest
from conftest import ROOT

SYSTEM = "closed/Acme/results/lab"
# `regress` calls an old history stale.
START = datetime.now().replace(microsecond=0) - timedelta(hours=12)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


class Tree:
    def __init__(self, root):
        self.root, self.clock = root, START
        put(root / "mlperf-results.yaml", "orgname: Acme\n")
        put(root / "closed/Acme/code/README.md", "The code's image.")
        put(root / "closed/Acme/systems/lab.pdf", "%PDF-1.3")
        shutil.copy(ROOT / "configs/systems/gen5-box.yaml", root / "closed/Acme/systems/lab.yaml")

    def add(
        self, place, command, args, summary=None, parameters=None, overrides=(), pause=5, name="summary.json"
    ):
        start = self.clock + timedelta(seconds=pause)
        self.clock = start + timedelta(seconds=600)
        stamp = start.strftime("%Y%m%d_%H%M%S")
        folder = self.root / SYSTEM / place / stamp
        parameters = json.loads(json.dumps(parameters or {}))
        for key, value in dict(overrides).items():
            section, leaf = key.split(".")
            parameters[section][leaf] = str(value)  # It saves what was typed.
        hosts = [{"hostname": "one", "memory": {"total": 384 * 2**30}, "cpu": {"num_logical_cores": 64}}]
        metadata = {"command": command, "accelerator": args.get("accelerator_type"), "parameters": parameters}
        metadata |= {"override_parameters": dict(overrides), "system_info": {"hosts": hosts}, "args": args}
        put(folder / f"{place.split('/')[0]}_{stamp}_metadata.json", metadata)
        if summary:
            put(folder / name, {"start": start.isoformat(), "end": self.clock.isoformat()} | summary)
            put(folder.parent / "results.json", {})
        return folder

    def training(self, files=28000, generated=28000, au=95, rate=1.0, runs=6, prepared=True, **keys):
        parameters = {
            "model": {"name": "unet3d", "type": "cnn"},
            "dataset": {"data_folder": "/mnt/a", "format": "npz", "record_length_bytes": 146600628},
            "reader": {"batch_size": 7, "read_threads": 4, "file_shuffle": "seed", "sample_shuffle": "seed"},
            "train": {"epochs": 5, "computation_time": 0.162},
            "metric": {"au": 0.9},
        }
        parameters["dataset"] |= {
            "record_length_bytes_stdev": 68341808,
            "record_length_bytes_resize": 2097152,
        }
        args = {"accelerator_type": "b200", "num_processes": 5}
        changes = {key.replace("__", "."): value for key, value in keys.items()} | {
            "dataset.skip_listing": True
        }
        for command, count in [("datasize", 17500), ("datagen", generated)] if prepared else []:
            self.add(
                f"training/unet3d/{command}",
                command,
                args,
                None,
                parameters,
                {"dataset.num_files_train": count},
            )
        for _ in range(runs):
            jitter = 1 + (self.clock - START).total_seconds() % 997 / 1e6
            figures = {"train_au_mean_percentage": au, "train_io_mean_MB_per_second": 28000 * rate * jitter}
            figures["train_throughput_mean_samples_per_second"] = 200 * rate * jitter
            figures["train_au_meet_expectation"] = "success" if au >= 90 else "fail"
            summary = {"num_accelerators": 5, "num_hosts": 1, "num_files_train": files, "metric": figures}
            overrides = changes | {"dataset.num_files_train": files}
            self.add(
                "training/unet3d/run",
                "run",
                args,
                summary | {"host_memory_GB": [377.4]},
                parameters,
                overrides,
            )
        return self

    def checkpoints(self, writes=10, reads=10, pause=5, processes=8, shared=False, **keys):
        shape = {
            "vocab_size": 128256,
            "hidden_size": 4096,
            "ffn_hidden_size": 14336,
            "num_attention_heads": 32,
        }
        model = {"name": "llama_8b", "num_layers": 32, "transformer": shape | {"num_kv_heads": 8}}
        own = {"time_between_checkpoints": 5, "fsync": True, "checkpoint_folder": "/mnt/a"}
        overrides = {"checkpoint.num_checkpoints_write": writes, "checkpoint.num_checkpoints_read": reads}
        overrides |= {key.replace("__", "."): value for key, value in keys.items()}
        figures = {"checkpoint_size_GB": 104.7}
        for verb, count in ("save", writes), ("load", reads):
            figures[f"{verb}_checkpoint_io_mean_GB_per_second"] = 15 if count else 0
        summary = {
            "num_accelerators": processes,
            "num_hosts": 1,
            "host_memory_GB": [377.4],
            "metric": figures,
        }
        parameters = {"model": model, "checkpoint": own}
        run = self.add("checkpointing/llama3-8b", "run", {}, summary, parameters, overrides, pause)
        put(run / "fs_separation.json", {"same_filesystem": shared})
        return self

    def kvcache(self, trials=3, read=5):
        option = {"aggregated_avg_throughput_tokens_per_sec": 900, "aggregated_read_bandwidth_gbps": read}
        option |= {"aggregated_device_read_p95_ms": 40, "aggregated_storage_throughput_tokens_per_sec": 70}
        summary = {"total_ranks": 2, "trials_per_option": trials, "options": dict.fromkeys("123", option)}
        # A closed run saves defaults that it does not use.
        args = {"gpu_mem_gb": 16.0, "duration": 60, "seed": 42, "inter_option_delay": 20}
        self.add(
            "kv_cache/llama3.1-8b/run", "run", args, summary, name="kvcache_run_summary_20260701_000000.json"
        )
        return self

    def vectors(self, count=1000000, **flags):
        place, args = "vector_database/milvus/DISKANN", {"vdb_engine": "milvus", "vdb_index": "DISKANN"}
        self.add(f"{place}/datagen", "datagen", args | {"num_vectors": count, "dimension": 1536})
        args |= {
            "vector_dim": 1536,
            "search_ef": 200,
            "search_limit": 10,
            "runtime": 60,
            "num_query_processes": 4,
        }
        for number in range(5):
            summary = {f"{name}_latency_ms": 5 for name in ("mean", "p95", "p99", "p999")}
            summary |= {"throughput_qps": 800 + number, "recall": 0.5}
            self.add(f"{place}/run", "run", args | flags, summary)
        return self

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.root.rglob("*")}


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "official")


def statuses(run):
    return {rule["id"]: rule["status"] for rule in run.doc["rules"]}


def test_a_sound_submission_is_judged_and_passes(stoker, tree):
    tree.training(reader__read_threads=32).checkpoints().kvcache().vectors()
    judged = statuses(stoker("validate official"))
    passed = (
        "2.1.17 2.1.18 3.1.2 3.2.1 3.3.1 3.3.2 3.6.2 4.3.2 4.4.2 4.6.1 4.6.3 4.7.1 5.1.1 5.3.2 5.6.4 6.3.1.1"
    )
    assert {judged[rule] for rule in passed.split()} == {"pass"}
    assert judged["3.6.1"] == "not applicable"

    brief, whole = (stoker(f"validate official {flag}", text=True).out for flag in ("", "--all"))
    # Ten saves of 105 GiB are under 3 × 377 GiB, of which the official checker only warns.
    assert [line.split()[1] for line in brief.splitlines() if line.startswith("pass")] == ["4.3.1"]
    assert "n/a" not in brief and " 0 failed, " in brief
    assert all(f" {rule} " in whole for rule in judged)


@pytest.mark.parametrize(
    ("rules", "make"),
    [
        ("2.1.17", lambda tree: tree.training(runs=5)),
        ("3.1.2 3.3.1", lambda tree: tree.training(files=17499)),
        ("3.2.1", lambda tree: tree.training(generated=20000)),
        ("3.3.2", lambda tree: tree.training(au=89)),
        ("3.6.2", lambda tree: tree.training(train__computation_time=1.62)),
        ("4.3.2 4.6.3", lambda tree: tree.checkpoints(checkpoint__fsync=False)),
        ("4.4.2", lambda tree: tree.checkpoints(shared=True)),
        ("4.6.1", lambda tree: tree.checkpoints(processes=16)),
        ("4.7.1", lambda tree: tree.checkpoints(10, 0).checkpoints(0, 10, pause=31)),
        ("", lambda tree: tree.checkpoints(10, 0).checkpoints(0, 10, pause=29)),
        ("5.1.1", lambda tree: tree.vectors(count=5000)),
        ("5.1.1 5.1.2", lambda tree: tree.vectors(vector_dim=768)),
        ("5.6.4", lambda tree: tree.vectors(search_limit=1)),
        ("6.3.2.1", lambda tree: tree.kvcache(trials=1)),
        ("6.3.4.4", lambda tree: tree.kvcache(read=0)),
    ],
)
def test_a_breach_shows_in_the_saved_settings(stoker, tree, rules, make):
    make(tree)
    judged = statuses(stoker("validate official", code=1 if rules else 0))
    assert [rule for rule, status in judged.items() if status == "fail"] == rules.split()


@pytest.mark.parametrize(
    "metadata", ["{", {"parameters": {"dataset": {}, "reader": 7}, "args": {"hosts": [1]}}]
)
def test_a_run_without_readable_settings_keeps_its_figures_but_does_not_validate(stoker, tree, metadata):
    put(next(tree.training().root.rglob("run/*/*_metadata.json")), metadata)
    assert len(stoker("report official").doc["runs"]) == 6
    assert statuses(stoker("validate official", code=1))["settings"] == "fail"


def test_a_broken_official_run_gets_a_fix_that_stoker_does_not_refuse(stoker, tree):
    next(tree.training().root.rglob("run/*/summary.json")).unlink()
    assert "move its folder out of the tree" in stoker("validate official", code=1, text=True).out


def test_two_trees_compare_only_under_the_same_settings(stoker, tree, tmp_path):
    tree.training()
    Tree(tmp_path / "faster").training(rate=1.5)
    Tree(tmp_path / "idler").training(train__computation_time=1.62)
    rows = {row["metric"]: row for row in stoker("compare official faster").doc["rows"]}
    assert rows["read_bytes_per_s"]["ratio"] == pytest.approx(1.5)
    unlike = stoker("compare official idler", code=(2, 4))
    assert "train.computation_time: 0.162 → 1.62" in unlike.out


def as_run_of_stokers(stoker, folder, words, metrics):
    """The settings of a full-size run of Stoker's, with made-up figures."""
    doc = stoker(words, "--dry-run", "-sn", "lab").doc
    doc |= {"metrics": metrics, "verdict": "pass", "findings": []}
    put(stoker.folder / folder / "20260701_000000/result.json", doc)


@pytest.mark.parametrize(
    ("make", "words", "other", "metrics"),
    [
        (
            Tree.training,
            "training unet3d run -dd . -na 5",
            "--params train.epochs=1",
            {"read_bytes_per_s": 1e9},
        ),
        (Tree.checkpoints, "checkpointing llama3-8b run -cf .", "--scale 0.5", {"write_bytes_per_s": 1e9}),
        (
            Tree.kvcache,
            "kvcache run --cache-dir . --inter-option-delay 20",
            "--params conversations.max_turns=2",
            {"options": {"1": {"read_bytes_per_s": 1e9}}},
        ),
        (
            Tree.vectors,
            "vectordb run --vdb-engine milvus",
            "--search-ef 20",
            {"qps": 900, "recall": 0.5},
        ),
    ],
)
def test_stokers_run_stands_beside_the_references(stoker, tree, make, words, other, metrics):
    make(tree)
    as_run_of_stokers(stoker, "alike", f"whatif {words}", metrics)
    as_run_of_stokers(stoker, "unlike", f"whatif {words} {other}", metrics)
    alike = stoker("compare official alike", code=None)
    assert any(row["ratio"] for row in alike.doc["rows"]) and "tool: mlpstorage → stoker" in alike.out
    assert not {row["outcome"] for row in alike.doc["rows"]} & {"better", "worse"}
    assert not stoker("compare official unlike", code=(2, 4)).doc.get("rows")


def test_regress_tells_slower_storage_from_other_settings(stoker, tree, tmp_path):
    tree.training(runs=8).training(runs=3, rate=0.1, prepared=False, train__computation_time=1.62)
    stoker("regress official", code=(0, 4))
    slowed = Tree(tmp_path / "slowed").training(runs=8).training(runs=3, rate=0.5, au=50, prepared=False)
    stoker("regress", slowed.root, code=1)
    assert "--baseline" in stoker("regress --accept", slowed.root, code=2).err
    stoker("regress --accept --baseline kept.json", slowed.root, code=None)
    assert (tmp_path / "kept.json").exists()


@pytest.mark.parametrize("has_marker", [True, False])
def test_nothing_writes_into_an_official_tree(stoker, tree, has_marker):
    run = next(tree.checkpoints().root.rglob("fs_separation.json")).parent
    if not has_marker:
        (tree.root / "mlperf-results.yaml").unlink()
    (stoker.folder / "link").symlink_to(tree.root / "closed")
    before = tree.files()
    tiny = "whatif checkpointing llama3-8b run --scale 1e-6 -ncw 1 -ncr 1"
    for words in [
        f"{tiny} -cf data -rd official",
        f"{tiny} -cf data -rd link/Acme/new",
        f"{tiny} -cf official/data",
        f"{tiny} -cf data --live official/live.jsonl",
        "closed training unet3d datasize -sn lab -rd official",
        "quick . -rd official",
        "doctor official",
        "init Acme official",
        "suite small -dd data -rd official",
        "mix three-consumers -dd data -rd official",
        "report official --html official/report.html",
        "report official --csv link/Acme/table.csv --force",
        "compare official official --markdown official/a.md",
        "regress official --junit official/a.xml",
        "system collect . --output official/closed/Acme/systems/new.yaml",
        f"runs rm --set-aside {run}",
    ]:
        assert "a results tree of mlpstorage's" in stoker(words, code=2).err, words
    assert stoker("reports reportgen official").doc["written"] == []
    assert tree.files() == before
