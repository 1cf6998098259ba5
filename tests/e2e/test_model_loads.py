"""Loading a model as servers do: against the safetensors library, and on users' own files."""

import json
import os
import random
import struct
import subprocess
import sys

import numpy
import pytest
from conftest import ROOT
from faults import snapshot

OWN = "whatif modelload run --own-weights --repeats 1"
SIZE = "whatif modelload datasize --own-weights -dd"
STRATEGIES = ["eager", "mmap", "prefetch"]
INDEX = "model.safetensors.index.json"


@pytest.fixture
def save_model(peers):
    try:
        from safetensors.numpy import save_file
    except ImportError:
        peers.missing("safetensors")

    def save(folder, shards):
        """Returns the bytes of its files."""
        folder.mkdir()
        files = {}
        for number, tensors in enumerate(shards):
            save_file(tensors, folder / f"model-{number}.safetensors")
            files |= dict.fromkeys(tensors, f"model-{number}.safetensors")
        size = sum(path.stat().st_size for path in folder.iterdir())
        (folder / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": files}))
        return size

    return save


def layers(count):
    """The library stores wide types first, so the order of the names is not that of the bytes."""
    return [
        {
            f"layers.{n}.mlp.down_proj.weight": numpy.ones((256, 6144), "f2"),
            f"layers.{n}.mlp.up_proj.weight": numpy.ones((1536, 512), "f4"),
            f"layers.{n}.norm.weight": numpy.ones(512, "f2"),
        }
        for n in range(count)
    ]


@pytest.mark.parametrize("strategy", ["eager", "mmap"])
def test_requests_and_bytes_are_those_of_safetensors(witness, save_model, strategy):
    size = save_model(witness.backing / "tiny", layers(2))
    script = ROOT / "tests" / "bench" / "peers" / "load_safetensors.py"
    library = [*witness.prefix, sys.executable, script, witness.mount / "tiny", strategy, "1"]
    subprocess.run(library, check=True, env=os.environ | {"READ_MS": "1"})
    theirs = json.loads(witness.counts_file.read_text())

    headers = witness(SIZE, witness.mount / "tiny").counts
    flags = ("--strategy", strategy, "--cache-control", "none", "-dd", witness.mount / "tiny")
    run = witness(OWN, *flags, READ_MS=1)
    ours = {key: count - headers.get(key, 0) for key, count in run.counts.items()}
    assert run.metrics["read_bytes"] == size
    assert ours["read_opens"] == theirs["read_opens"] == 2
    assert ours["bytes_read"] == pytest.approx(theirs["bytes_read"], rel=0.02)
    assert ours["reads"] == pytest.approx(theirs["reads"], rel=0.05, abs=2)


def test_own_weights_are_read_cold_and_left_as_they_were(stoker, save_model, disk_dir):
    size = save_model(disk_dir / "llama3-8b-fp16", layers(3))
    (disk_dir / "llama3-8b-fp16" / "consolidated.safetensors").write_text("not in the index")
    before = snapshot(disk_dir)
    sweep = f"strategy={','.join(STRATEGIES)}"
    runs = stoker(OWN, "--tensor-parallel", 4, "--sweep", sweep, "-dd", disk_dir / "llama3-8b-fp16").doc[
        "runs"
    ]
    assert [run["settings"]["load"]["strategy"] for run in runs] == STRATEGIES
    for run in runs:
        assert run["metrics"]["read_bytes"] == run["metrics"]["proof"]["read_bytes"] == size
        assert run["metrics"]["proof"]["status"] != "cached"
        assert run["metrics"]["cold"]["cached_share"] == 0
        assert "scaled" not in [qualifier["kind"] for qualifier in run["qualifiers"]]
    stoker("clean", disk_dir, code=None)
    assert snapshot(disk_dir) == before


def test_a_mapped_load_from_memory_is_invalid(stoker, save_model, memory_dir):
    save_model(memory_dir / "tiny", layers(1))
    assert "cache_served" in stoker(OWN, "-dd", memory_dir / "tiny", code=4).findings


def test_ranks_count_each_byte_of_any_model_once(stoker, save_model, tmp_path):
    chance = random.Random(1)

    def tensor():
        shape = [chance.randint(0, 40) for _ in range(chance.randint(0, 3))]
        return numpy.ones(shape, chance.choice(["?", "u1", "f2", "i4", "f8"]))

    names = ["o_proj", "q_proj", "w2"]
    shards = [{f"{shard}.{n}.{chance.choice(names)}": tensor() for n in range(100)} for shard in range(3)]
    size = save_model(tmp_path / "odd", shards)
    (tmp_path / "odd" / INDEX).unlink()
    for ranks in (3, 64):
        run = stoker(OWN, "--tensor-parallel", ranks, "--cache-control", "none", "-dd", "odd")
        assert run.metrics["read_bytes"] == run.metrics["proof"]["read_bytes"] == size


def test_the_strategies_share_the_weights_that_stoker_wrote(stoker, disk_dir):
    words = f"whatif modelload run --scale 1e-4 --repeats 1 --verify -dd {disk_dir}"
    plain = stoker(words)
    before = snapshot(disk_dir)
    table = stoker(words, "--tensor-parallel", 3, "--sweep", f"strategy={','.join(STRATEGIES)}").doc
    assert [point["value"] for point in table["sweeps"][0]["points"]] == STRATEGIES
    assert {run["metrics"]["read_bytes"] for run in table["runs"]} == {14_000_000}
    assert len({run["settings_hash"] for run in [plain.doc, *table["runs"]]}) == 4
    assert snapshot(disk_dir) == before

    with next(disk_dir.rglob("*.weights")).open("r+b") as shard:
        shard.seek(300_000)
        shard.write(b"rot")
    for strategy in ("eager", "mmap"):
        assert "byte 30000" in stoker(words, "--strategy", strategy, "--tensor-parallel", 3, code=3).out


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_read_error_breaks_the_run_but_not_the_program(witness, save_model, strategy):
    save_model(witness.backing / "tiny", layers(1))
    run = witness(OWN, "--strategy", strategy, "-dd", witness.mount / "tiny", EIO_AFTER_READS=3, code=3)
    assert "cannot read" in run.out and "model-0.safetensors" in run.out


def test_a_fault_that_hangs_is_timed_out(witness, save_model):
    save_model(witness.backing / "tiny", layers(1))
    flags = ("--io-timeout", 0.3, "-dd", witness.mount / "tiny")
    run = witness(OWN.replace("1", "1000"), *flags, STALL_AT_S=1.5, STALL_FOR_S=1.5, code=3)
    assert "a read or write of" in run.out


def file_of(header, data=4):
    text = header.encode() if isinstance(header, str) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(data)


def entry(start=0, end=4, **changes):
    return {"dtype": "U8", "shape": [end - start], "data_offsets": [start, end]} | changes


BROKEN = [
    (b"", "too short"),
    (b"version https://git-lfs.github.com/spec/v1\n", "no safetensors file"),
    (struct.pack("<Q", 2**64 - 1) + b"{}", "no safetensors file"),
    (file_of('{"a": '), "breaks at"),
    (file_of("[]"), "not an object"),
    (file_of('{"a": ' + "[" * 100_000), "nests deeper"),
    (file_of(f'{{"a": {json.dumps(entry())}, "a": {json.dumps(entry())}}}'), "twice"),
    (file_of({"a": 1}), "lacks a valid"),
    (file_of({"a": entry(dtype="text")}), "lacks a valid"),
    (file_of({"a": entry(shape=[-4])}), "bad shape"),
    (file_of({"a": entry(shape=[2**62 + 1, 4])}), "its shape does not have"),
    (file_of({"a": entry(data_offsets=[4, 0])}), "does not lie within"),
    (file_of({"a": entry(2**64 - 5, 2**64 - 1)}), "does not lie within"),
    (file_of({"\x1b[2J": entry()}, data=3), "cut short"),
    (file_of({"a": entry(), "b": entry(2, 4)}), "overlap"),
    (file_of({"a": entry()}, data=5), "a gap"),
]


def test_broken_headers_are_refused(stoker, tmp_path):
    for content, cause in BROKEN:
        (tmp_path / "a.safetensors").write_bytes(content)
        refusal = stoker(SIZE, tmp_path, code=2).findings["refused"]
        assert "a.safetensors" in refusal and cause in refusal and "\x1b" not in refusal


def test_an_index_names_only_whole_files_of_its_folder(stoker, tmp_path):
    experts = {f"experts.{n}": entry(n, n + 1) for n in range(20_001)}
    (tmp_path / "blob").write_bytes(file_of(experts, len(experts)))
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "a.safetensors").symlink_to("../blob")
    (folder / INDEX).write_text(json.dumps({"weight_map": dict.fromkeys(experts, "a.safetensors")}))
    assert stoker(SIZE, folder).metrics["model_bytes"] == (tmp_path / "blob").stat().st_size

    os.mkfifo(folder / "pipe")
    (folder / "b.safetensors").write_bytes(file_of({"b": entry()}))
    causes = {"../blob": "own folder", "gone": "missing", "pipe": "not a regular", "b.safetensors": "lacks"}
    for name, cause in causes.items():
        (folder / INDEX).write_text(json.dumps({"weight_map": {"experts.0": name}}))
        assert cause in stoker(SIZE, folder, code=2).findings["refused"]


def test_flags_that_cannot_apply_are_refused(stoker, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "a.safetensors").write_bytes(file_of({"a": entry()}))
    causes = {"--o-direct": "page cache", "-np 2": "--tensor-parallel", "null": "file system"}
    causes |= {"--scale 0.1": "Stoker writes", "--verify": "Stoker writes", "-rd model/out": "only reads"}
    for flags, cause in causes.items():
        assert cause in stoker(f"whatif modelload run {flags} --own-weights -dd model", code=2).out
    assert os.listdir(tmp_path / "model") == ["a.safetensors"]
