"""WebDataset's shards and token files: Stoker's in other readers, and other writers' in Stoker."""

import io
import struct
import tarfile

import numpy as np
import pytest
import webdataset
from faults import RAN, snapshot
from test_formats import generate, run_on, shape, size_of, verify

TOKEN_FORMATS = ["indexed_binary", "mmap_indexed_binary"]


def write_megatron(prefix, documents):
    lengths = np.array([len(tokens) for tokens in documents], "<i4")
    pointers = 2 * (np.cumsum(lengths, dtype="<i8") - lengths)
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, len(lengths), len(lengths) + 1)
    ends = np.arange(len(lengths) + 1, dtype="<i8")
    prefix.with_suffix(".idx").write_bytes(header + lengths.tobytes() + pointers.tobytes() + ends.tobytes())
    np.concatenate(documents).astype("<u2").tofile(prefix.with_suffix(".bin"))


def samples_read(run):
    return run.metrics["latency_s"]["sample_read"]["count"]


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own").mkdir()
    return tmp_path / "own"


def test_webdataset_reads_the_shards(stoker):
    shards = generate(stoker, "retinanet", *shape("tar", 3, 20, 3001))
    samples = list(webdataset.WebDataset([str(path) for path in shards], shardshuffle=False))
    assert [len(sample["bin"]) for sample in samples] == [3001] * 60
    assert len({sample["__key__"] for sample in samples}) == len({sample["bin"] for sample in samples}) == 60
    assert verify(stoker, "retinanet", "reader.batch_size=6")["read_bytes"] == size_of(shards)


@pytest.mark.parametrize("kind", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_users_shards_have_the_samples_that_webdataset_finds(stoker, own, kind):
    for number in range(2):
        with tarfile.open(own / f"shard-{number}.tar", "w", format=kind) as shard:
            # The keys differ only where a plain header has no room for them.
            names = [f"{'d' * 110}/{key}/a.{ending}" for key in range(7) for ending in ("seg.png", "cls")]
            for nth, name in enumerate(["__meta__/about.txt", "README", *names]):
                member = tarfile.TarInfo(name)
                member.size = 512 * nth + number
                shard.addfile(member, io.BytesIO(bytes(member.size)))
    shards = sorted(own.iterdir())
    assert len(list(webdataset.WebDataset([str(path) for path in shards], shardshuffle=False))) == 14
    run = run_on(stoker, own, "reader.request_size=700")
    dataset = run.doc["settings"]["dataset"]
    assert (dataset["format"], dataset["num_samples_per_file"]) == ("tar", 7)
    assert run.metrics["read_bytes"] == size_of(shards)

    shards[1].write_bytes(shards[1].read_bytes()[:20_001])
    assert "shard-1.tar is truncated" in run_on(stoker, own, code=(2, 3)).err


@pytest.mark.parametrize("name", TOKEN_FORMATS)
def test_token_files_have_dlios_tables(stoker, name):
    files = generate(stoker, "retinanet", *shape(name, 2, 30, 2048))
    assert len(files) == 6
    for data in files[::3]:
        offsets, sizes = (np.fromfile(f"{data}.{table}.idx", "<u8") for table in ("off", "sz"))
        tokens = data.read_bytes()
        samples = [tokens[offset : offset + size] for offset, size in zip(offsets, sizes, strict=True)]
        # DLIO's records are squares too.
        assert {len(sample) for sample in samples} == {45 * 45}
        assert (len(set(samples)), b"".join(samples)) == (30, tokens)
    entries = 16 if name.startswith("mmap") else 0
    assert verify(stoker, "retinanet", "reader.batch_size=6")["read_bytes"] == 60 * (45 * 45 + entries)
    # Without the manifest above them, they are another's.
    assert run_on(stoker, files[0].parent).metrics["read_bytes"] == 60 * (45 * 45 + entries)

    whole = files[1].read_bytes()
    files[1].write_bytes(whole[:100])
    generate(stoker, "retinanet", *shape(name, 2, 30, 2048))
    assert files[1].read_bytes() == whole
    stoker("clean data")
    assert not any(path.exists() for path in files)


@pytest.mark.parametrize("keys", [[], ["dataset.format=indexed_binary"]])
def test_megatrons_files_are_read_by_their_index(stoker, own, keys):
    write_megatron(own / "books", [np.arange(n) for n in range(40)])
    write_megatron(own / "web", [np.arange(500)] * 5)
    before = snapshot(own)
    run = run_on(stoker, own, *keys)
    assert samples_read(run) == 45
    assert run.metrics["read_bytes"] == size_of(own.glob("*.bin")) + (0 if keys else 45 * 12)
    assert snapshot(own) == before

    (own / "web.bin").write_bytes(bytes(4999))
    assert "web.bin holds only 4,999 bytes" in run_on(stoker, own, *keys, code=(2, 3)).err


@pytest.mark.parametrize(
    "dataset",
    [
        "format: tar, num_files_train: 2, num_samples_per_file: 64",
        "format: indexed_binary, num_files_train: 1, num_samples_per_file: 128",
        "format: npy, num_files_train: 128, record_length_bytes_stdev: 100",
    ],
)
def test_a_derived_workload_generates_runs_and_searches(stoker, disk_dir, dataset):
    (stoker.folder / "job.yaml").write_text(f"""
        model: {{name: job, model_size_bytes: 5000}}
        dataset: {{{dataset}, record_length_bytes: 4096}}
        reader: {{batch_size: 4, read_threads: 4, prefetch_size: 8, request_size: 5120,
                 preprocess_time: 1.0e-05}}
        train: {{epochs: 1, computation_time: 0.002}}
        workflow: {{checkpoint: true}}
        checkpoint: {{fsync: false, steps_between_checkpoints: 20}}
    """)
    job = f"-dd {disk_dir} --cache-control none"
    stoker("whatif training job.yaml datagen -dd", disk_dir)
    stoker(f"whatif training job.yaml run {job}", code=RAN)
    assert [path.stat().st_size for path in disk_dir.glob("job-checkpoints/*/*")] == [5000]
    assert "saves no checkpoint" in stoker(f"whatif training job.yaml run -na 2 {job}", code=RAN).err
    stoker(f"whatif training job.yaml search --probe-time 0.02 {job}", code=RAN)
