"""Runs in diskannpy's own venv, on the vectors and queries of a Stoker index. Prints one JSON document."""

import json
import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any

import diskannpy
import numpy as np

BEAM_WIDTH = 8
CODE_BYTES = 64


def recall_of(answers: Any, truth: Any) -> float:
    return float(np.mean([len(set(row) & set(best)) / 10 for row, best in zip(answers, truth, strict=True)]))


def export(folder: Path, answers_file: str) -> dict[str, Any]:
    """Saves the vectors, the queries and numpy's own ground truth, and scores Stoker's answers by it."""
    saved = json.loads(Path(answers_file).read_text())
    queries = diskannpy.vectors_from_file(saved["queries_file"], np.float32)
    sectors = np.fromfile(folder / "stoker_diskann" / "nodes-0.bin", "<f4", offset=4096).reshape(-1, 1024)
    width = queries.shape[1] + 1 + 64
    vectors = sectors[:, : 1024 // width * width].reshape(-1, width)[:, : queries.shape[1]].copy()
    truth = np.array([np.argpartition(-(vectors @ query), 10)[:10] for query in queries])
    diskannpy.vectors_to_file(str(folder / "vectors.fbin"), vectors)
    np.savez(folder / "queries.npz", queries=queries, truth=truth)
    return {"recall": recall_of(saved["lists"][-1]["answers"], truth)}


def build(folder: Path, threads: str) -> dict[str, Any]:
    index = folder / "diskannpy"
    shutil.rmtree(index, ignore_errors=True)
    index.mkdir()
    count = diskannpy.vectors_metadata_from_file(str(folder / "vectors.fbin")).num_vectors
    started = time.monotonic()
    diskannpy.build_disk_index(
        data=str(folder / "vectors.fbin"),
        vector_dtype=np.float32,
        distance_metric="l2",
        index_directory=str(index),
        complexity=100,
        graph_degree=64,
        search_memory_maximum=(CODE_BYTES + 0.5) * count / 2**30,
        build_memory_maximum=8.0,
        num_threads=int(threads),
    )
    return {"seconds": time.monotonic() - started}


def search(folder: Path, threads: str, lists: str, count: str) -> dict[str, Any]:
    saved = np.load(folder / "queries.npz")
    picks = np.arange(int(count)) % len(saved["queries"])
    queries, truth = saved["queries"][picks], saved["truth"][picks]
    index = diskannpy.StaticDiskIndex(
        str(folder / "diskannpy"), int(threads), num_nodes_to_cache=0, cache_mechanism=0
    )
    curve = []
    for size in json.loads(lists):
        started = time.monotonic()
        answers, _ = index.batch_search(queries, 10, size, int(threads), BEAM_WIDTH)
        curve.append(
            {"qps": len(queries) / (time.monotonic() - started), "recall": recall_of(answers, truth)}
        )
    return {"curve": curve}


if __name__ == "__main__":
    # The library logs to standard output.
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)
        action = globals()[sys.argv[1]]
        json.dump(action(Path(sys.argv[2]), *sys.argv[3:]), output)
