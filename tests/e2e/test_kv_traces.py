"""Traces of requests: against libCacheSim, the published counts, and real files."""

import gzip
import json
import lzma
import random
import re
import tarfile
import time

import pytest

SIZE = "whatif kvcache datasize --trace"
RUN = "whatif kvcache run --scale 0.0009765625 --speed 20 --trace"
BLOCK = 64 << 10


def seeded_requests(seed, count):
    chance = random.Random(seed)
    contexts = [[0] for _ in range(30)]
    for number in range(count):
        context = chance.choice(contexts)
        del context[chance.randint(1, 2 * len(context)) :]
        context += [1000 * number + more + 1 for more in range(chance.randint(1, 4))]
        yield {"timestamp": 100 * number, "input_length": 512 * len(context), "hash_ids": list(context)}


def save(path, requests):
    path.write_text("".join(json.dumps(request) + "\n" for request in requests))
    return path


@pytest.fixture
def trace(tmp_path):
    return save(tmp_path / "trace.jsonl", seeded_requests(1, 150))


def counts(run):
    return tuple(run.metrics["trace"][f"{what}_blocks"] for what in ("read", "written", "evicted"))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_hits_agree_with_libcachesim(stoker, tmp_path, seed):
    import libcachesim

    requests = list(seeded_requests(seed, 600))
    curve = stoker(SIZE, save(tmp_path / "trace.jsonl", requests)).metrics["trace"]["curve"]
    rows = [row for row in curve if row["admit"] == "always" and row["capacity_blocks"]]
    assert len(rows) >= 4
    for row in rows:
        cache, block, hits = libcachesim.LRU(row["capacity_blocks"]), libcachesim.Request(), 0
        block.obj_size = 1
        for request in requests:
            leading = True
            for block.obj_id in request["hash_ids"]:
                leading = cache.get(block) and leading
                hits += leading
        assert row["hit_blocks"] == hits


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("mooncake-conversation.jsonl.xz", "", (105_592, 170_899, 0)),
        (
            "mooncake-conversation.jsonl.xz",
            "--partial-blocks --capacity-blocks 10000",
            (60_921, 227_458, 217_458),
        ),
        (
            "mooncake-conversation.jsonl.xz",
            "--admit second-use --capacity-blocks 10000",
            (59_430, 46_136, 36_136),
        ),
        ("mooncake-synthetic.jsonl.xz", "--partial-blocks", (77_953, 43_924, 0)),
        ("agentic-coding.tar.xz", "", (5_089_484, 259_130, 0)),
    ],
)
def test_public_traces_give_their_known_counts(stoker, peers, name, flags, expected):
    assert counts(stoker(SIZE, peers.shared(f"traces/{name}"), *flags.split())) == expected


@pytest.mark.parametrize(
    ("name", "requests", "prompt", "reads_a_write"),
    [("chat", 12_031, 12_035, 0.62), ("agent", 3244, 105_600, 19.6)],
)
def test_built_in_traces_are_like_the_public_ones(stoker, name, requests, prompt, reads_a_write):
    made = stoker(SIZE, name).metrics["trace"]
    assert made["requests"] == pytest.approx(requests, rel=0.05)
    assert made["input_tokens"] / made["requests"] == pytest.approx(prompt, rel=0.05)
    assert made["read_blocks"] / made["written_blocks"] == pytest.approx(reads_a_write, rel=0.05)


def test_compressed_and_archived_traces_are_the_same(stoker, trace, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(trace.read_bytes()))
    (tmp_path / "a.xz").write_bytes(lzma.compress(trace.read_bytes()))
    with tarfile.open(tmp_path / "a.tar.bz2", "w:bz2") as archive:
        archive.add(__file__, "README")
        archive.add(trace, "traces/one.jsonl")
    forms = (trace, "a.gz", "a.xz", "a.tar.bz2", tmp_path)
    assert len({stoker(SIZE, form).doc["settings_hash"] for form in forms}) == 1
    (tmp_path / "cut.xz").write_bytes((tmp_path / "a.xz").read_bytes()[:-200])
    assert "cut.xz" in stoker(SIZE, "cut.xz", code=2).out


@pytest.mark.parametrize("layout", ["files", "slots", "buckets"])
def test_the_witness_sees_each_block_once_and_no_flush(stoker, witness, trace, layout):
    flags = (trace, "--layout", layout, "--capacity-blocks", 200)
    run = witness(RUN, *flags, "--verify", "--cache-dir", witness.mount)
    read, written, _ = counts(run)
    assert (read, written) == counts(stoker(SIZE, *flags))[:2]
    # Before it removes a file that is left, Stoker compares both its ends.
    assert 0 <= run.counts["bytes_read"] - read * BLOCK <= 2 * 200 * 8192
    assert (
        run.counts["bytes_written"]
        == written * BLOCK + {"files": 0, "slots": 4096, "buckets": 128 * written}[layout]
    )
    assert run.counts["fsyncs"] == 0
    assert list(witness.backing.iterdir()) == []


@pytest.mark.parametrize("preset", ["lmcache", "vllm", "vllm-slots", "sglang", "kvbm", "mooncake"])
def test_every_preset_reads_back_what_it_wrote(stoker, tmp_path, disk_dir, preset):
    trace = save(tmp_path / "trace.jsonl", seeded_requests(2, 25))
    flags = (trace, "--preset", preset, "--tensor-parallel", 2, "--warm", 1, "--cache-control", "none")
    run = stoker(RUN, *flags, "--verify", "--cache-dir", f"{disk_dir}/a,{disk_dir}/b")
    assert counts(run) == counts(stoker(SIZE, *flags))
    assert [path for path in disk_dir.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("cache_control", ["none", "auto"])
def test_a_block_takes_the_calls_that_it_takes_in_lmcache(stoker, peers, tmp_path, disk_dir, cache_control):
    """As strace shows them for the fs_native adapter of LMCache 0.5.7."""
    size = 4 << 20
    store = ["stat .data", "open .tmp", f"write .tmp {size}", "close .tmp", "rename .tmp"]
    load = ["stat .data", "open .data", f"read .data {size}", "close .data"]
    if cache_control == "auto":  # Stoker's one addition keeps the page cache from serving the load.
        store.insert(3, "fadvise .tmp")
        load.insert(2, "fadvise .data")
    requests = ({"timestamp": 1000 * n, "input_length": 512, "hash_ids": [1]} for n in range(2))
    flags = (
        save(tmp_path / "trace.jsonl", requests),
        "--cache-control",
        cache_control,
        "--cache-dir",
        disk_dir,
    )
    words = "whatif kvcache run --preset lmcache --scale 0.125 --speed 100 --driver threads --trace"
    strace = [
        peers.program("strace"),
        *["-ff", "-ttt", "-qq", "-y", "-s0", "-e", "trace=%file,%desc", "-o"],
        tmp_path / "calls",
    ]
    stoker(words, *flags, prefix=strace, env={"ASAN_OPTIONS": "detect_leaks=0"}, code=(0, 4))

    blocks = {}
    for line in sorted(line for log in tmp_path.glob("calls.*") for line in log.read_text().splitlines()):
        if found := re.match(rf"\S+ (\w+)\(.*?/(\d+)_{size}(?:\.data)?(\.data|\.tmp)[\">].* = (\S+)", line):
            name, number, extension, result = found.groups()
            kind = re.search("stat|open|write|read|close|rename|fadvise|$", name)[0] or name
            moved = f" {result}" if kind in ("read", "write") else ""
            blocks.setdefault(number, []).append(f"{kind} {extension}{moved}")
    # What follows is the removal of the run's files.
    assert [calls[: len(store + load)] for calls in blocks.values()] == [store + load] * 2


def test_clean_removes_a_killed_replay_but_not_a_file_of_the_users(stoker, trace, disk_dir):
    running = stoker.start(RUN, trace, "--speed", 1, "--preset", "vllm", "--cache-dir", disk_dir)
    deadline = time.monotonic() + 60
    while len(blocks := list(disk_dir.rglob("*.data"))) < 10:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    running.kill()
    running.communicate()
    blocks[0].write_text("mine")
    stoker("clean", disk_dir, code=None)
    assert [path for path in disk_dir.rglob("*") if path.is_file() and path.suffix != ".json"] == [blocks[0]]


def test_a_client_that_cannot_keep_up_says_so(stoker):
    run = stoker("whatif kvcache run null --trace chat --speed 1e6 --scale 1e-5")
    assert "replay_late" in run.findings
    assert run.metrics["trace"]["requests"] > 10_000


def test_a_plan_takes_a_traces_demand(stoker, trace, tmp_path):
    sized = stoker(SIZE, trace, "--capacity-blocks", 100)
    (tmp_path / "sizes.json").write_text(sized.out)
    (tmp_path / "plan.yaml").write_text(
        "path: {drives: 2 GB/s}\ndelivers: {read: 1 GB/s, write: 1 GB/s}\n"
        "demand: {kv_cache: {traffic: sizes.json}}\n"
    )
    plan, asked = stoker("plan plan.yaml"), sized.metrics["trace"]
    busy = (asked["peak_read_bytes_per_s"] + asked["peak_write_bytes_per_s"]) / 1e9
    assert plan.metrics["kv_cache"]["busy_percent"] == pytest.approx(100 * busy)
    assert plan.metrics["tiers"]["kv_cache"]["drive_writes_per_day"] == pytest.approx(
        0.8 * asked["drive_writes_per_day"]
    )
    assert "bandwidth_short" in plan.findings


def test_ids_may_have_a_decimal_point(stoker, trace, tmp_path):
    requests = [{**one, "hash_ids": list(map(float, one["hash_ids"]))} for one in seeded_requests(1, 150)]
    assert stoker(SIZE, save(tmp_path / "real.jsonl", requests)).metrics == stoker(SIZE, trace).metrics
    requests[3]["hash_ids"][0] = 0.5
    assert "real.jsonl:4" in stoker(SIZE, save(tmp_path / "real.jsonl", requests), code=2).out


def test_small_blocks_give_no_rate_of_loading(stoker, trace):
    offload = stoker("whatif kvcache run null --scale 0.001 --speed 100 --trace", trace, code=(0, 4)).metrics[
        "offload"
    ]
    assert offload["break_even_bytes_per_s"] > 0
    assert offload["load_bytes_per_s"] is offload["break_even_tokens"] is None
