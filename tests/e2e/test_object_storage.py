"""Workloads on a real MinIO, checked with boto3."""

import collections
import contextlib
import io
import signal
import subprocess
import threading

import numpy as np
import pytest
from faults import RAN
from loopback import closed_port, free_port, make_certificates
from minio_server import ACCESS_KEY, CUT, HANG, SECRET_KEY, SLOW_DOWN, Fault, running_minio, running_proxy

MIB = 1 << 20
ODD_PREFIX = "a b+c/größe%41"


@pytest.fixture(scope="module")
def minio(peers, tmp_path_factory):
    with running_minio(peers.program("minio"), tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio):
    return minio.new_bucket()


@pytest.fixture
def proxy(minio):
    with running_proxy(minio) as running:
        yield running


def dataset(files, sample_bytes=20_000):
    return [
        "--params",
        f"dataset.num_files_train={files}",
        f"dataset.record_length_bytes={sample_bytes}",
        "dataset.record_length_bytes_stdev=0",
    ]


def generate(stoker, folder, env, files=16, **how):
    return stoker("whatif training unet3d datagen object -dd", folder, *dataset(files), env=env, **how)


def train(stoker, folder, env, files=16, code=RAN, flags="", **how):
    tuning = ["reader.batch_size=4", "train.epochs=1", "train.computation_time=0.001"]
    words = f"whatif training unet3d run object -at b200 -na 1 --verify {flags} -dd"
    return stoker(words, folder, *dataset(files), *tuning, env=env, code=code, **how)


@pytest.fixture
def save(tmp_path):
    """The words that save one object of 70 MiB, which is three parts."""
    (tmp_path / "plain.yaml").write_text(
        f"model: {{name: plain, model_size_bytes: {70 * MIB}}}\ncheckpoint: {{time_between_checkpoints: 0}}\n"
    )
    return "whatif checkpointing plain.yaml run object -ncw 1"


ADDRESSES = ["127.0.0.2", "127.0.0.3", "127.0.0.4", "127.0.0.5"]


@pytest.fixture
def with_names(peers, tmp_path):
    """The prefix of a command for which store.test has several addresses, and which asks no name server."""
    peers.require_root()
    if subprocess.run(["unshare", "-m", "true"], check=False).returncode != 0:
        pytest.skip("needs mount namespaces")

    def prefix(addresses):
        (tmp_path / "hosts").write_text("".join(f"{address} store.test\n" for address in addresses))
        (tmp_path / "nsswitch.conf").write_text("passwd: files\nhosts: files\n")
        mounts = "; ".join(f"mount --bind {name} /etc/{name}" for name in ("hosts", "nsswitch.conf"))
        return ["env", "RESOLV_MULTI=on", "unshare", "-m", "sh", "-ec", f'{mounts}; exec "$@"', "sh"]

    return prefix


@pytest.fixture
def nodes(minio):
    """A proxy on each of ADDRESSES, and the environment that reaches them by one name."""
    port = free_port()
    with contextlib.ExitStack() as stack:
        proxies = [stack.enter_context(running_proxy(minio, address, port)) for address in ADDRESSES]
        yield proxies, minio.environment(AWS_ENDPOINT_URL=f"http://store.test:{port}")


def sample_reads(proxy):
    return [target for method, target in proxy.requests if method == "GET" and target.endswith(".npz")]


def samples(minio, bucket):
    return {key: size for key, size in minio.sizes(bucket).items() if key.endswith(".npz")}


def unfinished_uploads(minio, bucket, proxy):
    started = {target.partition("?")[0] for _, target in proxy.requests if target.endswith("?uploads=")}
    assert started
    keys = [target.removeprefix(f"/{bucket}/") for target in started]
    return [
        key for key in keys if minio.client.list_multipart_uploads(Bucket=bucket, Prefix=key).get("Uploads")
    ]


def test_the_storage_contract_holds(stoker, peers, minio, bucket, tmp_path):
    program = stoker.binary.with_name("test_contract")
    if not program.exists():
        peers.missing("test_contract")
    env = stoker.environment(minio.environment(STOKER_TEST_S3_FOLDER=f"s3://{bucket}/{ODD_PREFIX}"))
    done = subprocess.run(
        [program, "--gtest_filter=*/s3"], env=env, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert minio.sizes(bucket)


def test_training_on_over_a_thousand_odd_keys_and_cleaning_only_those(stoker, minio, bucket):
    folder, env = f"s3://{bucket}/{ODD_PREFIX}", minio.environment()
    generate(stoker, folder, env, files=1008)
    made = samples(minio, bucket)
    assert len(made) == 1008 and all(key.startswith(ODD_PREFIX + "/") for key in made)
    assert np.load(io.BytesIO(minio.get(bucket, min(made))))["x"].nbytes > 19_000

    run = train(stoker, folder, env, files=1008)
    assert run.metrics["read_bytes"] == sum(made.values())
    assert 1008 < run.metrics["store"]["requests"] < 1100
    assert (run.doc["driver"], run.metrics["store"]["retries"]) == ("s3", 0)

    # This claim lies beyond the first page of its folder's listing.
    crowded = f"s3://{bucket}/{min(made).rpartition('/')[0]}"
    generate(stoker, f"{crowded}/zz", env, files=2)
    assert stoker("clean", crowded, env=env).metrics["removed_files"] == 2

    theirs = ["report.txt", f"{ODD_PREFIX}/notes.txt", min(made).rpartition("/")[0] + "/mine.npz", max(made)]
    for key in theirs:
        minio.client.put_object(Bucket=bucket, Key=key, Body=b"not Stoker's")
    stoker("clean", f"s3://{bucket}", env=env)
    assert minio.sizes(bucket) == dict.fromkeys(theirs, 12)


def test_generation_overwrites_no_other_object(stoker, minio, bucket):
    env = minio.environment()
    generate(stoker, f"s3://{bucket}/first", env)
    key = max(samples(minio, bucket)).replace("first", "second")
    minio.client.put_object(Bucket=bucket, Key=key, Body=b"precious")
    generate(stoker, f"s3://{bucket}/second", env, code=(2, 3))
    assert minio.get(bucket, key) == b"precious"


def test_a_checkpoint_goes_in_parts_and_is_read_back(stoker, minio, bucket, save):
    env = minio.environment(BUCKET=bucket)
    run = stoker(f"{save} -ncr 1 --verify -cf saves", env=env)
    [key] = [key for key, size in minio.sizes(bucket).items() if size > MIB]
    assert len(minio.get(bucket, key)) == run.metrics["checkpoint_bytes"] == 70 * MIB
    assert minio.client.head_object(Bucket=bucket, Key=key)["ETag"].endswith('-3"')
    stoker("clean", f"s3://{bucket}/saves", env=env)
    assert not minio.sizes(bucket)


def test_eight_processes_restore_each_object_in_two_ranges_as_the_reference_does(
    stoker, minio, bucket, proxy
):
    words = "whatif checkpointing llama3-8b run object -ncw 1 -ncr 1 --scale 0.0001 --verify -cf"
    env = minio.environment(AWS_ENDPOINT_URL=proxy.url)
    stoker(words, f"s3://{bucket}", "--params", "checkpoint.time_between_checkpoints=0", env=env)
    reads = collections.Counter(target for method, target in proxy.requests if method == "GET")
    assert [count for target, count in reads.items() if target.endswith(".pt")] == [2] * 16


def test_the_kv_cache_runs_and_leaves_nothing(stoker, minio, bucket):
    words = "whatif kvcache run object --option 1 --scale 0.0001 --duration 1 --trials 1 --verify --cache-dir"
    run = stoker(words, f"s3://{bucket}/kv", env=minio.environment())
    figures = run.metrics["options"]["1"]
    assert figures["write_bytes"] > 0 and figures["latency_s"]["object_read"]["count"] > 0
    assert not minio.sizes(bucket)


def test_the_bucket_can_go_in_the_host_name(stoker, minio, bucket, proxy):
    endpoint = proxy.url.replace("127.0.0.1", "s3.localhost")
    env = minio.environment(AWS_ENDPOINT_URL=endpoint, AWS_S3_ADDRESSING_STYLE="virtual")
    generate(stoker, f"s3://{bucket}/{ODD_PREFIX}", env)
    assert len(samples(minio, bucket)) == 16
    assert not any(bucket in target for _, target in proxy.requests)


def test_several_endpoints_share_the_load(stoker, minio, bucket, proxy):
    generate(stoker, f"s3://{bucket}", minio.environment())
    train(stoker, f"s3://{bucket}", minio.environment(S3_ENDPOINT_URIS=f"{minio.url},{proxy.url}"))
    assert 6 <= sum(method == "GET" and target.endswith(".npz") for method, target in proxy.requests) <= 10


def test_connections_are_spread_over_all_of_a_names_addresses_and_reused(
    stoker, minio, bucket, nodes, with_names
):
    proxies, env = nodes
    generate(stoker, f"s3://{bucket}", minio.environment(), files=600)
    train(stoker, f"s3://{bucket}", env, files=600, prefix=with_names(ADDRESSES))
    reads = [len(sample_reads(proxy)) for proxy in proxies]
    connections = [len(set(proxy.connections)) for proxy in proxies]
    assert sum(reads) == 600 and min(reads) > 75, reads
    assert max(connections) < 1.5 * min(connections) and sum(connections) < 300, connections


def test_an_address_that_is_down_costs_no_request(stoker, minio, bucket, nodes, with_names):
    proxies, env = nodes
    generate(stoker, f"s3://{bucket}", minio.environment())
    prefix = with_names(["::1", "127.0.0.6", *ADDRESSES])
    run = train(stoker, f"s3://{bucket}", env | {"AWS_MAX_ATTEMPTS": "1"}, prefix=prefix)
    assert run.metrics["store"]["retries"] == 0 and all(map(sample_reads, proxies))


def test_a_retry_goes_to_another_address(stoker, minio, bucket, nodes, with_names):
    proxies, env = nodes
    generate(stoker, f"s3://{bucket}", minio.environment())
    proxies[0].fault_for = lambda method, target: SLOW_DOWN if target.endswith(".npz") else None
    run = train(stoker, f"s3://{bucket}", env | {"AWS_MAX_ATTEMPTS": "2"}, prefix=with_names(ADDRESSES))
    assert run.metrics["store"]["retries"] == len(sample_reads(proxies[0])) > 0


def test_a_certificate_is_checked_against_the_name_whatever_the_address(stoker, peers, tmp_path, with_names):
    peers.program("openssl")
    certificates = make_certificates(tmp_path / "certificates", "IP:127.0.0.1,DNS:store.test")
    with running_minio(peers.program("minio"), tmp_path, certificates) as secure:
        env = secure.environment(
            AWS_CA_BUNDLE=str(certificates.authority), AWS_ENDPOINT_URL=f"https://store.test:{secure.port}"
        )
        bucket = secure.new_bucket()
        generate(stoker, f"s3://{bucket}", env, prefix=with_names(["127.0.0.1", "127.0.0.2"]))
        assert len(samples(secure, bucket)) == 16


def hang_once(proxy, wanted):
    hung = []

    def fault_for(method, target):
        if hung or not wanted(method, target):
            return None
        hung.append(len(proxy.requests) - 1)
        return HANG

    proxy.fault_for = fault_for
    return hung


def test_a_read_that_hangs_is_sent_again_on_a_new_connection(stoker, minio, bucket, proxy):
    generate(stoker, f"s3://{bucket}", minio.environment())
    hung = hang_once(proxy, lambda method, target: method == "GET" and target.endswith(".npz"))
    run = train(stoker, f"s3://{bucket}", minio.environment(AWS_ENDPOINT_URL=proxy.url))
    again = proxy.requests.index(proxy.requests[hung[0]], hung[0] + 1)
    assert proxy.connections[again] not in proxy.connections[:again]
    assert run.metrics["read_bytes"] == sum(samples(minio, bucket).values())
    assert (run.metrics["store"]["hung"], run.metrics["store"]["retries"]) == (1, 1)
    assert (
        run.metrics["latency_s"]["sample_read"]["max"] >= 4.9
        and "left 1 hanging" in run.findings["store_retries"]
    )


def test_a_part_that_hangs_is_sent_again_before_the_time_out(stoker, minio, bucket, proxy, save):
    hang_once(proxy, lambda method, target: "partNumber=2" in target)
    env = minio.environment(AWS_ENDPOINT_URL=proxy.url)
    run = stoker(f"{save} -ncr 1 --verify --io-timeout 15 -cf s3://{bucket}", env=env)
    assert run.metrics["store"]["hung"] >= 1 and run.metrics["checkpoint_bytes"] == 70 * MIB


def test_a_store_that_stays_silent_ends_the_run(stoker, minio, bucket, proxy):
    generate(stoker, f"s3://{bucket}", minio.environment())
    proxy.fault_for = lambda method, target: HANG if method == "GET" and target.endswith(".npz") else None
    env = minio.environment(AWS_ENDPOINT_URL=proxy.url)
    assert "hung for more than" in train(stoker, f"s3://{bucket}", env, flags="--io-timeout 2", code=3).err


def test_a_sample_is_one_plain_get_and_one_of_another_size_is_an_error(stoker, minio, bucket, proxy):
    generate(stoker, f"s3://{bucket}", minio.environment())
    train(stoker, f"s3://{bucket}", minio.environment(AWS_ENDPOINT_URL=proxy.url))
    reads = [target for method, target in proxy.requests if method == "GET" and target.endswith(".npz")]
    assert len(reads) == len(set(reads)) == 16 and not set(reads) & set(proxy.asked_in_ranges)
    key = min(samples(minio, bucket))
    minio.client.put_object(Bucket=bucket, Key=key, Body=minio.get(bucket, key)[:-1])
    assert key in train(stoker, f"s3://{bucket}", minio.environment(), code=3).err


def test_ranks_share_a_bucket_and_one_that_sees_another_store_is_named(stoker, peers, minio, bucket, proxy):
    launcher = [
        peers.program("mpirun"),
        "--allow-run-as-root",
        "--oversubscribe",
        "--bind-to",
        "none",
        "-np",
        1,
    ]
    words = stoker.command("whatif training unet3d datagen object -dd", f"s3://{bucket}", *dataset(16))
    second_through_proxy = [*launcher, *words, ":", "-np", 1, "env", f"AWS_ENDPOINT_URL={proxy.url}"]
    proxy.fault_for = lambda method, target: Fault(404, "NoSuchKey") if method == "HEAD" else None
    refused = generate(stoker, f"s3://{bucket}", minio.environment(), prefix=second_through_proxy, code=2)
    assert "(rank 1) cannot see" in refused.findings["refused"] and not minio.sizes(bucket)

    proxy.fault_for = lambda method, target: None
    generate(stoker, f"s3://{bucket}", minio.environment(), prefix=second_through_proxy)
    assert len(samples(minio, bucket)) == 16
    assert len({target for method, target in proxy.requests if method == "PUT"}) == 8


def test_tls_trusts_a_private_authority_only_when_given(stoker, peers, tmp_path):
    peers.program("openssl")
    certificates = make_certificates(tmp_path / "certificates")
    with running_minio(peers.program("minio"), tmp_path, certificates) as secure:
        folder = f"s3://{secure.new_bucket()}"
        assert "AWS_CA_BUNDLE" in generate(stoker, folder, secure.environment(), code=2).err
        trusting = secure.environment(AWS_CA_BUNDLE=str(certificates.authority))
        generate(stoker, folder, trusting)
        assert train(stoker, folder, trusting).metrics["read_bytes"] > 16 * 19_000
        misnamed = trusting | {"AWS_ENDPOINT_URL": secure.url.replace("127.0.0.1", "localhost")}
        assert "not trusted" in generate(stoker, folder, misnamed, code=2).err


def test_each_way_of_being_refused_has_its_own_message(stoker, minio, bucket, proxy):
    proxy.fault_for = lambda method, target: Fault(403, "RequestTimeTooSkewed")
    with closed_port() as port:
        for name, changes, words in [
            (bucket, {"AWS_ACCESS_KEY_ID": "nobody"}, "does not know the access key"),
            (bucket, {"AWS_SECRET_ACCESS_KEY": "mistaken"}, "the secret key is wrong"),
            (bucket, {"AWS_SESSION_TOKEN": "stale"}, "session token"),
            ("absent", {}, "has no bucket 'absent'"),
            (bucket, {"AWS_ENDPOINT_URL": proxy.url}, "clocks"),
            (bucket, {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}, "connection to"),
        ]:
            assert words in generate(stoker, f"s3://{name}/data", minio.environment(**changes), code=2).err
    assert not minio.sizes(bucket)


def test_keys_from_a_profile_work_and_reach_no_output(stoker, minio, bucket, tmp_path):
    keys = tmp_path / "keys"
    keys.write_text(f"[lab]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n")
    from_profile = minio.environment(
        AWS_ACCESS_KEY_ID="",
        AWS_SECRET_ACCESS_KEY="",
        AWS_PROFILE="lab",
        AWS_SHARED_CREDENTIALS_FILE=str(keys),
    )
    runs = [
        generate(stoker, f"s3://{bucket}", from_profile),
        train(stoker, f"s3://{bucket}", minio.environment()),
    ]
    saved = [path.read_text(errors="replace") for path in (tmp_path / "results").rglob("*") if path.is_file()]
    assert saved
    for text in [*saved, *(run.out + run.err for run in runs)]:
        assert ACCESS_KEY not in text and SECRET_KEY not in text


def test_throttling_and_cut_bodies_cost_time_but_no_bytes(stoker, minio, bucket, proxy):
    generate(stoker, f"s3://{bucket}", minio.environment())
    faults = collections.defaultdict(lambda: iter([SLOW_DOWN, CUT]))
    proxy.fault_for = lambda method, target: (
        next(faults[target], None) if method == "GET" and target.endswith(".npz") else None
    )
    run = train(stoker, f"s3://{bucket}", minio.environment(AWS_ENDPOINT_URL=proxy.url))
    assert run.metrics["read_bytes"] == sum(samples(minio, bucket).values())
    assert (run.metrics["store"]["retries"], run.metrics["store"]["throttled"]) == (32, 16)
    assert run.metrics["latency_s"]["sample_read"]["p50"] > 0.074  # The two waits are 25 and 50 ms or more.
    assert "store_retries" in run.findings


def test_a_200_that_carries_an_error_fails_the_run_and_aborts_the_upload(stoker, minio, bucket, proxy, save):
    proxy.fault_for = lambda method, target: (
        Fault(200, "InternalError") if method == "POST" and "uploadId" in target else None
    )
    env = minio.environment(AWS_ENDPOINT_URL=proxy.url, AWS_MAX_ATTEMPTS="2")
    run = stoker(f"{save} -ncr 0 -cf s3://{bucket}", env=env, code=3)
    assert "200 InternalError" in run.err + run.out
    assert not unfinished_uploads(minio, bucket, proxy)
    assert all(size < MIB for size in minio.sizes(bucket).values())


def test_an_interrupted_upload_is_aborted(stoker, minio, bucket, proxy, save):
    stuck = threading.Event()

    def throttle_the_last_part(method, target):
        if "partNumber=3" not in target:
            return None
        stuck.set()
        return SLOW_DOWN

    proxy.fault_for = throttle_the_last_part
    env = minio.environment(AWS_ENDPOINT_URL=proxy.url, AWS_MAX_ATTEMPTS="100")
    with stoker.start(f"{save} -ncr 0 -cf s3://{bucket}", env=env) as running:
        reached = stuck.wait(60)
        running.send_signal(signal.SIGINT)
        running.communicate()
    assert reached and running.returncode == 130
    assert not unfinished_uploads(minio, bucket, proxy)


def test_the_compare_suite_holds_objects_against_files(stoker, minio, bucket, disk_dir):
    words = "suite compare --rehearse -rd objects -dd"
    folder, env = f"s3://{bucket}/bench", minio.environment()
    assert "--only" in stoker(words, folder, env=env, code=2).err
    only = ["--only", "training/unet3d,checkpointing,kvcache"]
    stoker(words, folder, *only, env=env, code=RAN)
    stoker("suite compare --rehearse -rd files -dd", disk_dir, *only, code=RAN)
    rows = stoker("compare files objects").doc["rows"]
    assert {row["workload"] for row in rows} == {"training", "checkpointing", "kvcache"}
    assert not minio.sizes(bucket)


def test_a_mix_goes_on_after_the_store_was_away(stoker, minio, bucket, proxy, tmp_path):
    (tmp_path / "m.yaml").write_text("""
duration: 6s
alone: false
workloads:
  - {workload: io, size: 64KiB, read_percent: 50, rate: 20}
  - {workload: checkpointing, model: llama3-8b, scale: 0.000001, pause: 0.5s}
events: [{at: 1s, phase: failover, run: touch away; sleep 2; rm away}]
""")
    proxy.fault_for = lambda method, target: (
        Fault(500, "InternalError") if (tmp_path / "away").exists() else None
    )
    env = minio.environment(AWS_ENDPOINT_URL=proxy.url, AWS_MAX_ATTEMPTS="1")
    run = stoker("mix m.yaml --storage-dir", f"s3://{bucket}/mix", env=env, code=1)
    assert "answered 500" in run.findings["io_errors"]
    assert not {"workload_broke", "data_lost", "unverified"} & set(run.findings)
    assert run.metrics["promised"] > 0
    assert all(one["together"]["errors"] > 0 for one in run.metrics["workloads"].values())
    assert run.metrics["workloads"]["io"]["phases"]["failover"]["outage_s"] == pytest.approx(2, abs=0.7)


def test_a_mix_shares_a_bucket(stoker, minio, bucket, tmp_path):
    (tmp_path / "m.yaml").write_text("""
duration: 2s
alone: false
workloads:
  - workload: training
    model: retinanet
    params: {dataset: {num_files_train: 96, record_length_bytes: 16384}}
  - {workload: checkpointing, model: llama3-8b, scale: 0.00001}
""")
    run = stoker("mix m.yaml --clean --storage-dir", f"s3://{bucket}/mix", env=minio.environment())
    assert all(one["together"]["bytes_per_s"] > 0 for one in run.metrics["workloads"].values())
    assert run.doc["run"]["store"] == "object"


def test_a_suite_takes_a_bucket_for_its_storage_and_leaves_it_empty(stoker, minio, bucket):
    words = f"suite small --only training --storage-dir s3://{bucket}/rehearsal"
    run = stoker(words, env=minio.environment(), code=RAN)
    assert [one["metrics"]["store"]["requests"] >= 144 for one in run.doc["runs"]] == [True] * 6
    assert run.err.count("Loader") == 1
    assert not minio.sizes(bucket)
