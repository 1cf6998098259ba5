"""The Milvus engine against Milvus Lite, checked with pymilvus and numpy."""

import itertools
import json
import re
import threading
import uuid
from pathlib import Path

import grpc
import numpy as np
import pytest
from loopback import closed_port, make_certificates
from milvus_server import running_gateway, running_milvus
from pymilvus import MilvusClient
from pymilvus.grpc_gen import common_pb2, milvus_pb2

SMALL = "--num-vectors 300 --dimension 8 --max-degree 16"
FULL_MILVUS = {"GetVersion": lambda request: milvus_pb2.GetVersionResponse(version="v2.6.7")}


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with running_milvus(tmp_path_factory.mktemp("milvus")) as number:
        yield number


@pytest.fixture(scope="module")
def client(port):
    connection = MilvusClient(f"http://127.0.0.1:{port}", grpc_options={"grpc.enable_http_proxy": 0})
    yield connection
    connection.close()


@pytest.fixture
def name():
    return f"c{uuid.uuid4().hex}"


@pytest.fixture
def gateway(port):
    with running_gateway(port) as running:
        yield running


@pytest.fixture
def milvus(stoker, name):
    """milvus("HNSW run", port): always with the address of a server that this test started."""

    def run(words, port, *more, token="", **how):
        server = ["--vdb-engine", "milvus", "--host", "127.0.0.1", "--port", port, "--collection", name]
        return stoker(f"whatif vectordb {words}", *server, *more, env={"MILVUS_TOKEN": token}, **how)

    return run


def rows(client, name):
    return client.get_collection_stats(name)["row_count"]


def refusal(reason, code=65535):
    return common_pb2.Status(error_code=1, code=code, reason=reason)


def sent(gateway, method, kind):
    return [kind.FromString(request) for called, request in gateway.calls if called == method]


def pairs(entries):
    return {entry.key: entry.value for entry in entries}


def saved_answers(folder):
    return json.loads((folder / "answers.json").read_text())["lists"][-1]["answers"]


def test_five_hnsw_runs_have_the_recall_that_numpy_finds(milvus, port, client, name, tmp_path):
    random = np.random.default_rng(1)
    # Over 4 MiB, so that it takes two inserts.
    vectors, queries = (random.standard_normal((count, 512), dtype=np.float32) for count in (2500, 30))
    np.save(tmp_path / "vectors.npy", vectors)
    np.save(tmp_path / "queries.npy", queries)
    milvus("HNSW datagen --vector-file vectors.npy --metric-type L2 --max-degree 16", port)

    assert rows(client, name) == 2500
    index = client.describe_index(name, "vector")
    assert (index["index_type"], index["metric_type"]) == ("HNSW", "L2")
    client.load_collection(name)
    for row in client.get(name, [0, 2047, 2048, 2499]):
        assert np.array_equal(np.float32(row["vector"]), vectors[row["id"]])
    client.release_collection(name)

    load = "--num-query-processes 2 --batch-size 3 --queries 30 --search-ef 40"
    milvus(f"HNSW run --query-file queries.npy {load} --loops 5", port)
    results = [path for path in Path(tmp_path, "results").rglob("result.json") if "/run/" in str(path)]
    assert len(results) == 5
    nearest = [set(np.argsort(((vectors - query) ** 2).sum(axis=1))[:10]) for query in queries]
    theirs = client.search(name, queries.tolist(), limit=10, search_params={"params": {"ef": 40}})
    for result in results:
        answers = saved_answers(result.parent)
        assert answers == [[hit["id"] for hit in hits] for hits in theirs]
        recall = np.mean([len(true & set(found)) / 10 for true, found in zip(nearest, answers, strict=True)])
        assert 0.3 < recall < 1
        assert json.loads(result.read_text())["metrics"]["recall"] == pytest.approx(recall)


def test_two_ranks_insert_each_vector_once(milvus, peers, port, client, name):
    peers.program("mpirun")
    ranks = "--hosts localhost,localhost --allow-run-as-root"
    milvus(f"HNSW datagen {SMALL} {ranks}", port)
    run = milvus(f"HNSW run --queries 20 {ranks}", port)
    assert sorted(row["id"] for row in client.query(name, "id >= 0", limit=1000)) == list(range(300))
    assert run.metrics["recall"] > 0.95
    assert "storage_unverified" in run.findings


def test_a_foreign_collection_is_never_dropped(milvus, port, client, name):
    client.create_collection(name, dimension=8)
    client.insert(name, [{"id": 1, "vector": [0.5] * 8}])
    for words in (f"HNSW datagen {SMALL}", f"HNSW datagen {SMALL} --force", "HNSW run --queries 1"):
        assert "not made by Stoker" in milvus(words, port, code=2).err
    assert rows(client, name) == 1


def test_a_copy_of_stokers_collection_is_the_users(milvus, stoker, port, client, name):
    server = ["--vdb-engine", "milvus", "--host", "127.0.0.1", "--port", port]
    stoker(f"whatif vectordb HNSW datagen {SMALL} --collection {name}_first", *server)
    properties = client.describe_collection(f"{name}_first")["properties"]
    assert "stoker.dataset" in properties
    client.create_collection(name, dimension=8, properties=properties)
    assert "not made by Stoker" in milvus(f"HNSW datagen {SMALL} --force", port, code=2).err


def test_datagen_keeps_repairs_or_replaces_its_own_collection(milvus, gateway, client, name):
    assert "does not exist" in milvus("HNSW run", gateway.port, code=2).err
    milvus(f"HNSW datagen {SMALL}", gateway.port)
    milvus(f"HNSW datagen {SMALL}", gateway.port)
    assert len(sent(gateway, "Insert", milvus_pb2.InsertRequest)) == 1

    client.delete(name, ids=[7])
    assert "half-built" in milvus("HNSW run", gateway.port, code=2).err
    milvus(f"HNSW datagen {SMALL}", gateway.port)
    assert rows(client, name) == 300

    assert "--dimension" in milvus("HNSW run --dimension 16", gateway.port, code=2).err
    assert "--metric-type" in milvus("HNSW run --metric-type L2", gateway.port, code=2).err
    other = "HNSW datagen --num-vectors 50 --dimension 4"
    assert "--force" in milvus(other, gateway.port, code=2).err
    assert rows(client, name) == 300
    milvus(f"{other} --force", gateway.port)
    assert rows(client, name) == 50


def test_a_rehearsal_takes_away_its_collection_and_nothing_else(stoker, port, client, disk_dir):
    stoker("whatif vectordb HNSW datagen", *SMALL.split(), "--storage-root", disk_dir)
    before = (sorted(disk_dir.rglob("*")), sorted(client.list_collections()))
    (stoker.folder / "s.yaml").write_text(
        "workloads: [{workload: vectordb, model: HNSW, vdb_engine: milvus, num_vectors: 300,\n"
        f"  host: 127.0.0.1, port: {port}, storage_root: {disk_dir}}}]\n"
    )
    steps = stoker("suite s.yaml --rehearse").doc["steps"]
    assert [step["step"] for step in steps] == ["datagen", "run", "clean"]
    assert (sorted(disk_dir.rglob("*")), sorted(client.list_collections())) == before


def test_datasize_needs_no_server(milvus):
    with closed_port() as nobody:
        assert milvus("DISKANN datasize", nobody).metrics["least_space_bytes"] == 1_000_000 * (6144 + 8192)


def test_an_unreachable_server_is_refused(milvus):
    with closed_port() as nobody:
        for words in (f"HNSW datagen {SMALL}", "HNSW run"):
            assert f"cannot reach Milvus at 127.0.0.1:{nobody}" in milvus(words, nobody, code=2).err


def test_a_missing_index_type_is_refused_and_leaves_nothing(milvus, port, gateway, client, name):
    assert "no DISKANN index" in milvus(f"DISKANN datagen {SMALL}", port, code=2).err
    gateway.answers = FULL_MILVUS | {
        "CreateIndex": lambda request: refusal("invalid index type: AISAQ", 1100)
    }
    assert "invalid index type" in milvus(f"AISAQ datagen {SMALL}", gateway.port, code=2).err
    assert not client.has_collection(name)


def test_diskann_gets_its_own_parameters_and_is_waited_for(milvus, gateway, client, name):
    in_progress, finished = 2, 3
    states = itertools.chain([in_progress] * 2, itertools.repeat(finished))
    limited = iter([milvus_pb2.FlushResponse(status=refusal("rate limit exceeded", 8))])

    def describe_index(request):
        kind = [{"key": "index_type", "value": "DISKANN"}, {"key": "metric_type", "value": "COSINE"}]
        index = {"field_name": "vector", "params": kind, "state": next(states)}
        return milvus_pb2.DescribeIndexResponse(index_descriptions=[index])

    # Milvus Lite never hears of the index, and so searches exactly.
    gateway.answers = FULL_MILVUS | {
        "CreateIndex": lambda request: common_pb2.Status(),
        "DescribeIndex": describe_index,
        "Flush": lambda request: next(limited, None),
        "GetQuerySegmentInfo": lambda request: milvus_pb2.GetQuerySegmentInfoResponse(),
    }
    milvus(f"DISKANN datagen {SMALL}", gateway.port)
    order = "CreateCollection CreateIndex Insert Flush Flush DescribeIndex DescribeIndex DescribeIndex"
    order += " ManualCompaction DescribeIndex"
    assert [method for method, _ in gateway.calls if method in order.split()] == order.split()
    [index] = sent(gateway, "CreateIndex", milvus_pb2.CreateIndexRequest)
    assert json.loads(pairs(index.extra_params)["params"]) == {"max_degree": 16, "search_list_size": 200}

    run = milvus("DISKANN run --queries 12 --search-ef 50 --num-query-processes 3", gateway.port)
    searches = sent(gateway, "Search", milvus_pb2.SearchRequest)
    assert [pairs(search.search_params)["params"] for search in searches] == ['{"search_list":50}'] * 12
    assert len(gateway.searchers) == 3
    assert (run.metrics["recall"], run.metrics["read_bytes"]) == (1, None)
    assert run.metrics["engine"]["server_version"] == "v2.6.7"
    assert run.metrics["engine"]["build_parameters"] == {"max_degree": None, "search_list_size": None}
    assert "asks for 16 and 200" in run.findings["index_build_unknown"]


def index_that_is(kind, parameters, **state):
    """Answers in place of a full Milvus with such an index."""
    given = {"index_type": kind, "metric_type": "COSINE", "params": json.dumps(parameters)}
    index = {"field_name": "vector", "params": [{"key": k, "value": v} for k, v in given.items()], **state}
    return FULL_MILVUS | {
        "CreateIndex": lambda request: common_pb2.Status(),
        "DescribeIndex": lambda request: milvus_pb2.DescribeIndexResponse(index_descriptions=[index]),
    }


def test_aisaq_gets_the_names_and_values_that_knowhere_reads(milvus, gateway):
    built = {"max_degree": 16, "search_list_size": 200, "inline_pq": -1}
    gateway.answers = index_that_is("AISAQ", built, state="Finished")
    milvus(f"AISAQ datagen {SMALL} --inline-pq 0", gateway.port)
    [index] = sent(gateway, "CreateIndex", milvus_pb2.CreateIndexRequest)
    assert json.loads(pairs(index.extra_params)["params"]) == built
    run = milvus("AISAQ run --queries 1 --search-ef 50", gateway.port)
    [search] = sent(gateway, "Search", milvus_pb2.SearchRequest)
    assert json.loads(pairs(search.search_params)["params"]) == {"search_list_size": 50}
    assert run.metrics["engine"]["build_parameters"] == built

    gateway.answers = index_that_is("AISAQ", built | {"max_degree": "48"}, state="Finished")
    assert "max_degree 48, not 16" in milvus("AISAQ run --queries 1", gateway.port, code=2).err


@pytest.mark.parametrize("state", ["Failed", "Retry", "InProgress"])
def test_a_build_that_fails_or_stands_still_ends_with_the_servers_reason(milvus, gateway, state):
    told = {} if state == "InProgress" else {"index_state_fail_reason": "disk quota exceeded"}
    gateway.answers = index_that_is("DISKANN", {}, state=state, **told)
    if not told:
        gateway.answers["CheckHealth"] = lambda _: milvus_pb2.CheckHealthResponse(
            reasons=["disk quota exceeded"]
        )
    assert (
        "disk quota exceeded" in milvus(f"DISKANN datagen {SMALL} --io-timeout 3", gateway.port, code=3).err
    )


def test_tls_and_a_token(milvus, peers, port, client, name, tmp_path):
    peers.program("openssl")
    certificates = make_certificates(tmp_path / "certificates")
    trust, token = ["--tls-ca", certificates.authority], "root:hunter2"
    datagen = "HNSW datagen --num-vectors 1000 --dimension 256 --max-degree 8"
    with running_gateway(port, token, certificates) as secure:
        assert "--tls" in milvus(datagen, secure.port, token=token, code=2).err
        assert "not trusted" in milvus(datagen, secure.port, "--tls", token=token, code=2).err
        assert "Set MILVUS_TOKEN" in milvus(datagen, secure.port, *trust, code=2).err
        assert "Check MILVUS_TOKEN" in milvus(datagen, secure.port, *trust, token="root:no", code=2).err
        runs = [
            milvus(words, secure.port, *trust, token=token) for words in (datagen, "HNSW run --queries 5")
        ]
    assert rows(client, name) == 1000
    saved = [path.read_text(errors="replace") for path in (tmp_path / "results").rglob("*") if path.is_file()]
    assert saved and not any("hunter2" in text for text in [*saved, *(run.out + run.err for run in runs)])

    misnamed = make_certificates(tmp_path / "other", "DNS:other.test")
    with running_gateway(port, "", misnamed) as other:
        assert "mismatch" in milvus(datagen, other.port, "--tls-ca", misnamed.authority, code=2).err


def test_failed_searches_earn_nothing_and_a_lost_server_ends_the_run(milvus, gateway):
    milvus(f"HNSW datagen {SMALL}", gateway.port)
    # A refusal, an answer, and an answer with hits for no query.
    replies = itertools.cycle(
        [milvus_pb2.SearchResults(status=refusal("busy")), None, milvus_pb2.SearchResults()]
    )
    gateway.answers["Search"] = lambda request: next(replies)
    run = milvus("HNSW run --queries 12", gateway.port, code=(0, 1, 4))
    assert run.metrics["latency_s"]["query"]["count"] == 4
    assert "busy" in run.out

    gateway.answers["Search"] = lambda request: gateway.stop() and None
    assert "cannot reach" in milvus("HNSW run --runtime 30", gateway.port, code=3).err


def break_call(fault, method, context):
    if fault == "hang":
        abandoned = threading.Event()
        context.add_callback(abandoned.set)
        abandoned.wait(60)
    if fault == "error":
        context.abort(grpc.StatusCode.UNAVAILABLE, "out of order")
    if fault == "garbage":
        return b"\xff" * 20
    status = refusal("out of order")
    bare = method in ("CreateCollection", "CreateIndex", "DropCollection", "LoadCollection")
    return (status if bare else milvus_pb2.BoolResponse(status=status)).SerializeToString()


def replay(script, bad, fault):
    """A stand-in that gives each method its recorded replies in turn, but breaks call number `bad`."""
    numbers = itertools.count()
    left = {method: [reply for called, reply in script if called == method] for method, _ in script}

    def stand_in(method, context):
        replies = left.get(method, [b""])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        return break_call(fault, method, context) if next(numbers) == bad else reply

    return stand_in


@pytest.mark.parametrize("words", [f"HNSW datagen {SMALL} --force", f"HNSW run {SMALL} --queries 2"])
def test_whichever_call_breaks_is_the_cause_given_and_nothing_passes(milvus, gateway, port, words):
    milvus(f"HNSW datagen {SMALL}", port)
    milvus(words, gateway.port)
    script = [(method, reply) for (method, _), reply in zip(gateway.calls, gateway.replies, strict=True)]
    gateway.stand_in = replay(script, None, None)
    milvus(words, gateway.port)

    causes = {"error": "out of order", "refusal": "out of order", "garbage": "garbled"}
    causes["hang"] = "no answer in time|hung for more than"
    for bad, (method, _) in enumerate(script):
        for fault, cause in causes.items():
            if (method, fault) == ("LoadCollection", "hang"):  # It may rightly take a day.
                continue
            gateway.stand_in = replay(script, bad, fault)
            limit = 0.2 if fault == "hang" else 600
            run = milvus(words, gateway.port, "--io-timeout", limit, code=(1, 2, 3), timeout=30)
            assert re.search(cause, " ".join(run.findings.values())), (bad, method, fault, run.out)
