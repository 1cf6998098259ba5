"""Native vector search on real files, checked by numpy."""

import json
import signal
import struct
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

SMALL = ["--num-vectors", 2000, "--dimension", 32, "--max-degree", 24, "--search-list-size", 48]
SEARCH = ["--queries", 100, "--search-ef", 60]


def vectordb(stoker, index, action, root, *more, **how):
    return stoker(f"whatif vectordb {index} {action} --storage-root", root, *more, **how)


def stored_vectors(folder):
    """Reads the vectors back by the documented layout."""
    parts = []
    for path in sorted(Path(folder).glob("*/nodes-*.bin")):
        data = np.fromfile(path, np.uint8)
        fields = data[:4096].tobytes().split(b"\n")[1].decode().split(": ")[1].split(", ")
        shape = {name: int(value) for name, value in map(str.split, fields)}
        manifest = json.loads((path.parent / "stoker-manifest.json").read_text())
        blocks = data[4096:].reshape(-1, shape["block_bytes"])[
            :, : shape["per_block"] * shape["record_bytes"]
        ]
        nodes = blocks.reshape(-1, shape["record_bytes"])[: shape["count"]]
        parts.append(nodes[:, : 4 * manifest["details"]["dataset"]["dimension"]].copy().view("<f4"))
    return np.concatenate(parts)


def confirmed_recall(stoker, run, vectors, metric="COSINE"):
    saved = json.loads((stoker.folder / run.doc["run_dir"] / "answers.json").read_text())
    answers = saved["lists"][-1]["answers"]
    queries = np.fromfile(saved["queries_file"], "<f4", offset=8).reshape(len(answers), -1).astype(float)
    vectors = vectors.astype(float)
    if metric == "COSINE":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearness = queries @ vectors.T - ((vectors**2).sum(axis=1) / 2 if metric == "L2" else 0)
    truth = np.argsort(-nearness, axis=1)[:, :10]
    recall = np.mean([len(set(row) & set(answer)) / 10 for row, answer in zip(truth, answers, strict=True)])
    assert run.metrics["recall"] == pytest.approx(recall, abs=0.003)
    return recall


def own_vectors(count=1000, dimension=12):
    return np.random.default_rng(1).normal(size=(count, dimension)).astype("<f4")


def write_vectors(path, vectors):
    if path.suffix == ".fbin":
        path.write_bytes(struct.pack("<II", *vectors.shape) + vectors.tobytes())
    elif path.suffix == ".fvecs":
        path.write_bytes(b"".join(struct.pack("<I", len(row)) + row.tobytes() for row in vectors))
    elif path.suffix == ".npy":
        np.save(path, vectors.astype(float))
    else:
        with h5py.File(path, "w") as file:
            file.attrs["distance"] = "euclidean"
            file.create_dataset("train", data=vectors, compression="gzip")
            file["test"] = vectors[:50] + 0.1
    return path


@pytest.mark.parametrize("index", ["DISKANN", "AISAQ", "HNSW"])
def test_recall_is_high_and_numpy_confirms_it(stoker, disk_dir, index):
    vectordb(stoker, index, "datagen", disk_dir, *SMALL)
    run = vectordb(
        stoker, index, "run", disk_dir, *SEARCH, "--num-query-processes", 3, "--batch-size", 2, "--verify"
    )
    assert confirmed_recall(stoker, run, stored_vectors(disk_dir)) >= 0.95
    assert ("searched_in_memory" if index == "HNSW" else "small_working_set") in run.findings
    assert (run.metrics["code_reads_per_query"] > 0) == (index == "AISAQ")
    folder = stoker.folder / run.doc["run_dir"]
    assert folder.parts[-5:-1] == ("vector_database", "native", index, "run")
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["num_vectors"], summary["index_type"], summary["query_count"]) == (2000, index, 100)
    assert json.loads((folder / "statistics.json").read_text())["successful_batches"] == 50


def test_a_hundred_thousand_vectors_have_their_recall_with_a_list_of_100(stoker, disk_dir):
    shape = ["--num-vectors", 100_000, "--dimension", 128, "--max-degree", 32, "--search-list-size", 50]
    vectordb(stoker, "DISKANN", "datagen", disk_dir, *shape)
    run = vectordb(stoker, "DISKANN", "run", disk_dir, "--queries", 100, "--search-ef", 100)
    assert confirmed_recall(stoker, run, stored_vectors(disk_dir)) >= 0.95


@pytest.mark.parametrize(
    ("name", "metric"), [("v.fbin", "COSINE"), ("v.fvecs", "IP"), ("v.npy", "L2"), ("v.hdf5", "L2")]
)
def test_searches_the_users_vectors(stoker, disk_dir, tmp_path, name, metric):
    vectors = own_vectors()
    file = write_vectors(tmp_path / name, vectors)
    vectordb(
        stoker, "DISKANN", "datagen", disk_dir, "--vector-file", file, "--metric-type", metric, *SMALL[4:]
    )
    assert (
        confirmed_recall(stoker, vectordb(stoker, "DISKANN", "run", disk_dir, *SEARCH), vectors, metric)
        >= 0.95
    )


@pytest.mark.parametrize("name", ["v.fbin", "v.fvecs", "v.npy", "v.hdf5"])
def test_refuses_bad_vector_files_before_writing(stoker, disk_dir, tmp_path, name):
    def refusal(*more):
        return vectordb(
            stoker, "DISKANN", "datagen", disk_dir, "--vector-file", file, *more, code=2, text=True
        ).err

    vectors = own_vectors()
    file = write_vectors(tmp_path / name, vectors)
    assert "dimension 12" in refusal("--dimension", 16)
    if name == "v.hdf5":
        assert "made for L2" in refusal("--metric-type", "COSINE")
    file.write_bytes(file.read_bytes()[:-10])
    assert "truncated" in refusal()
    vectors[777, 3] = np.nan
    write_vectors(file, vectors)
    assert "vector 777" in refusal()
    assert not list(disk_dir.iterdir())


def test_a_run_refuses_what_contradicts_the_index_and_reuses_its_ground_truth(stoker, disk_dir):
    def refusal(action, *more):
        return vectordb(stoker, "DISKANN", action, disk_dir, *more, code=2, text=True).err

    assert "no index" in refusal("run")
    vectordb(stoker, "DISKANN", "datagen", disk_dir, *SMALL)
    assert "built with 32" in refusal("run", "--dimension", 64)
    assert "built with COSINE" in refusal("run", "--metric-type", "L2")
    assert "--force" in refusal("datagen", *SMALL, "--seed", 1)
    assert vectordb(stoker, "DISKANN", "datagen", disk_dir, *SMALL).metrics["engine"]["reused"]
    for expected in ("computing", "reusing"):
        assert (
            f"ground truth: {expected}"
            in vectordb(stoker, "DISKANN", "run", disk_dir, *SEARCH, "--verbose").err
        )

    nodes = disk_dir / "stoker_diskann" / "nodes-0.bin"
    whole = nodes.read_bytes()
    nodes.write_bytes(whole[:4096] + bytes(byte ^ (at % 4096 == 1) for at, byte in enumerate(whole[4096:])))
    damaged = vectordb(stoker, "DISKANN", "run", disk_dir, *SEARCH, "--verify", code=3)
    assert "differs from what was written" in damaged.findings["error"]
    nodes.write_bytes(whole[:-4096])
    assert "not whole" in refusal("run")


def test_ground_truth_follows_an_edit_that_the_files_digest_misses(stoker, disk_dir, tmp_path):
    vectors = own_vectors(count=2048)
    file = write_vectors(tmp_path / "v.fbin", vectors)
    queries = write_vectors(tmp_path / "q.fbin", -vectors[:50])
    for _ in range(2):
        vectordb(stoker, "DISKANN", "datagen", disk_dir, "--vector-file", file, "--force", *SMALL[4:])
        run = vectordb(stoker, "DISKANN", "run", disk_dir, *SEARCH, "--query-file", queries)
        assert confirmed_recall(stoker, run, vectors) >= 0.95
        write_vectors(file, vectors)  # The same again, as after a copy.
        vectordb(stoker, "DISKANN", "run", disk_dir, *SEARCH, "--query-file", queries)
        vectors[::2] *= -1  # The digest samples the odd ones.
        write_vectors(file, vectors)
        assert "has changed" in vectordb(stoker, "DISKANN", "run", disk_dir, *SEARCH, code=2).err
        again = vectordb(stoker, "DISKANN", "datagen", disk_dir, "--vector-file", file, *SMALL[4:], code=2)
        assert "has been edited" in again.err


def test_a_sharded_build_resumes_after_a_kill(stoker, disk_dir):
    flags = [*SMALL[2:], "--num-vectors", 6000, "--build-memory", "33.3MiB"]
    folder = disk_dir / "stoker_diskann"
    build = stoker.start("whatif vectordb DISKANN datagen --storage-root", disk_dir, *flags)
    while build.poll() is None and not (folder / "shard-0.sum").exists():
        time.sleep(0.001)
    build.send_signal(signal.SIGKILL)
    build.communicate()
    # On a busy machine the build may have won the race; it is half-built without its manifest either way.
    (folder / "stoker-manifest.json").unlink(missing_ok=True)
    assert "half-built" in vectordb(stoker, "DISKANN", "run", disk_dir, code=2, text=True).err

    engine = vectordb(stoker, "DISKANN", "datagen", disk_dir, *flags).metrics["engine"]
    assert engine["build_shards"] > 3
    assert engine["resumed_files"] >= 3
    assert not list(folder.glob("shard-*"))
    run = vectordb(stoker, "DISKANN", "run", disk_dir, *SEARCH)
    assert confirmed_recall(stoker, run, stored_vectors(disk_dir)) >= 0.95


def test_two_ranks_share_the_shards_and_the_queries(stoker, peers, disk_dir):
    peers.program("mpirun")
    ranks = ["--hosts", "localhost,localhost", "--allow-run-as-root"]
    flags = [*SMALL[2:], "--num-vectors", 3000, "--build-memory", "32.8MiB"]
    built = vectordb(stoker, "AISAQ", "datagen", disk_dir, *flags, *ranks, env={"OMP_NUM_THREADS": 1})
    assert built.metrics["engine"]["build_shards"] > 2
    assert stoker("verify", built.doc["run_dir"]).metrics["promised"] > 0
    run = vectordb(stoker, "AISAQ", "run", disk_dir, *SEARCH, *ranks)
    assert confirmed_recall(stoker, run, stored_vectors(disk_dir)) >= 0.95
    assert run.metrics["recall_queries"] == 100
    alone = vectordb(stoker, "AISAQ", "run", disk_dir, *SEARCH)
    assert run.metrics["query_read_bytes"] == alone.metrics["query_read_bytes"]


def test_an_index_spreads_over_several_folders(stoker, disk_dir):
    both = f"{disk_dir}/a,{disk_dir}/b"
    vectordb(stoker, "AISAQ", "datagen", both, *SMALL, "--inline-pq", 4)
    halves = [stored_vectors(disk_dir / name) for name in "ab"]
    assert [len(half) for half in halves] == [1000, 1000]
    assert (
        confirmed_recall(stoker, vectordb(stoker, "AISAQ", "run", both, *SEARCH), np.concatenate(halves))
        >= 0.95
    )
    assert "2 folders" in vectordb(stoker, "AISAQ", "run", disk_dir / "a", code=2, text=True).err


def test_only_stokers_files_are_replaced_or_cleaned(stoker, disk_dir):
    synthetic = [*SMALL, "--distribution", "synthetic"]
    folder = disk_dir / "stoker_diskann"
    vectordb(stoker, "DISKANN", "datagen", disk_dir, *synthetic)
    (folder / "notes.txt").write_text("mine")
    (folder / "codes-0.bin").write_text("also mine")
    refused = vectordb(stoker, "DISKANN", "datagen", disk_dir, *synthetic, "--force", code=2, text=True)
    assert "did not make it" in refused.err
    stoker("clean", disk_dir, code=None)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "notes.txt": "mine",
        "codes-0.bin": "also mine",
    }


def test_the_references_configuration_and_our_own_are_taken(stoker, tmp_path):
    config = tmp_path / "vdb.yaml"
    config.write_text(
        "dataset: {collection_name: c1, num_vectors: 1_000, dimension: 64, batch_size: 10}\n"
        "index: {index_type: HNSW, metric_type: L2, index_params: {M: 16, efConstruction: 50}}\n"
    )
    settings = stoker(
        "whatif vectordb configview --config-file", config, "--params", "dataset.dimension=8"
    ).doc["settings"]
    assert (settings["index_type"], settings["max_degree"], settings["dimension"]) == ("HNSW", 16, 8)
    config.write_text(stoker("whatif vectordb AISAQ configview --search-ef 10,20", text=True).out)
    assert stoker("whatif vectordb configview --config-file", config).doc["settings"]["search_ef"] == [10, 20]


def test_the_witness_counts_the_reported_bytes_and_its_delay_adds_by_rounds(stoker, witness):
    flags = ["--num-vectors", 600, "--dimension", 1536, "--search-list-size", 64, "--pq-bytes", 64]
    vectordb(stoker, "DISKANN", "datagen", witness.backing, *flags)
    delay_s = 0.05
    search = ["--queries", 4, "--search-ef", 50, "--cache-control", "none"]
    run = witness(
        "whatif vectordb DISKANN run --storage-root", witness.mount, *search, READ_MS=delay_s * 1000
    )
    metrics = run.metrics
    assert metrics["read_bytes"] == run.counts["bytes_read"]
    assert metrics["bytes_per_query"] == 8192 * metrics["reads_per_query"]
    assert 50 <= metrics["reads_per_query"] <= 75
    assert run.counts["peak_reads_in_flight"] == 8
    # One read at a time would take six times as long, and two waits a round twice.
    assert 1 <= metrics["mean_latency_s"] / (metrics["rounds_per_query"] * delay_s) < 1.8
