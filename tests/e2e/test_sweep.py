"""--sweep, the envelope suite, and what report, compare and plan make of them."""

import csv
import io
import json

import pytest
from faults import RAN
from test_object_storage import bucket, minio

__all__ = ["bucket", "minio"]  # fixtures

NULL_RUN = "whatif io run null --duration 0.05"


def values(sweep):
    return [point["value"] for point in sweep["points"]]


def test_every_form_has_the_values_in_numeric_order(stoker, tmp_path):
    run = stoker(f"{NULL_RUN} --sweep block-size=1MiB,4KiB,64KiB --loops 2", code=RAN)
    (sweep,) = run.doc["sweeps"]
    assert values(sweep) == ["4KiB", "64KiB", "1MiB"]
    small = stoker(f"{NULL_RUN} --sweep block-size=4KiB,8KiB -rd other", code=RAN).doc["sweeps"][0]
    assert "… random reads" in small["title"]
    assert [each["settings"]["block_bytes"] for each in run.doc["runs"]] == [4096, 65536, 1 << 20]
    for point, each in zip(sweep["points"], run.doc["runs"], strict=True):
        loops = [loop["metrics"]["iops"] for loop in each["runs"]]
        assert point["metrics"]["iops"] == pytest.approx(sum(loops) / 2)

    # A later command adds a value, and names the flag in another way.
    text = stoker(f"{NULL_RUN} --sweep --block_size=16KiB", text=True, code=RAN).out
    assert "At 16KiB: " in text and "█" * 20 in text
    report = stoker("report results --csv out.csv --html out.html")
    assert [values(each) for each in report.doc["sweeps"]] == [["4KiB", "16KiB", "64KiB", "1MiB"]]
    lines = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert [float(line["Sweep - Value"]) for line in lines] == [4096, 16384, 65536, 1 << 20]
    page = (tmp_path / "out.html").read_text()
    chart = page[page.index("IOPS against block-size") :]
    assert chart.index(">4KiB<") < chart.index(">16KiB<") < chart.index(">64KiB<") < chart.index(">1MiB<")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sweep depth=1,2,0", "depth=0"),
        ("--sweep block-size=4KiB,5000", "block-size=5000"),
        ("--sweep block-size=4KiB,4096", "twice"),
        ("--sweep dept=1,2", "Did you mean 'depth'"),
        ("--sweep io.dept=1,2", "io.dept"),
        ("--sweep depth", "no values"),
        ("--sweep depth=1,,2", "empty value"),
        ("--sweep loops=1,2", "no setting"),
        ("--sweep io.depth=1,2 --depth 4", "changes nothing"),
        ("--sweep depth=1,2 --sweep chain=1,2", "one setting"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_runs(stoker, tmp_path, flags, message):
    assert message in stoker(f"{NULL_RUN} {flags}", code=2, text=True).err
    assert not (tmp_path / "results").exists()


def test_a_key_or_a_flag_that_no_result_records_can_be_swept(stoker, disk_dir):
    training = "whatif training retinanet run null -na 1 -p dataset.num_files_train=96 train.epochs=1"
    run = stoker(f"{training} train.computation_time=0.001 --sweep reader.read_threads=10,2", code=RAN)
    assert [each["tunables"]["reader"]["read_threads"] for each in run.doc["runs"]] == [2, 10]

    run = stoker("whatif io run --duration 0.05 --sweep size=1MiB,2MiB -rd sizes -dd", disk_dir, code=RAN)
    assert [each["metrics"]["data_bytes"] for each in run.doc["runs"]] == [1 << 20, 2 << 20]
    stoker("whatif io run --duration 0.05 --sweep driver=threads,auto -rd drivers -dd", disk_dir, code=RAN)
    report = stoker("report drivers").doc
    assert values(report["sweeps"][0]) == ["threads", "auto"] and len(report["rows"]) == 2


def test_the_envelope_is_summed_up_and_sizes_a_plan(stoker, disk_dir):
    run = stoker("suite envelope --rehearse --results-dir tree --storage-dir", disk_dir, code=RAN)
    assert [values(sweep) for sweep in run.doc["sweeps"]] == [["4KiB", "128KiB"]] * 2
    assert list(disk_dir.iterdir()) == []
    space = stoker("suite envelope --dry-run --storage-dir", disk_dir, code=(0, 2)).doc["metrics"][
        "space_bytes"
    ]
    assert 32 << 30 <= space < 33 << 30
    (envelope,) = run.doc["envelopes"]
    assert len(envelope["curves"]) == 3 and len(envelope["peaks"]) == 5
    assert (
        envelope["peaks"]["read_bytes_per_s"]["value"]
        == run.doc["sweeps"][0]["points"][1]["metrics"]["bytes_per_s"]
    )

    # A busy machine makes lower bounds of some runs, and a plan takes none of those.
    for path in (stoker.folder / "tree").rglob("result.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"findings": [], "verdict": "pass"}))
    plan = stoker("plan ha-pair --measured tree").doc
    assert f"{envelope['peaks']['write_bytes_per_s']['value']}" in json.dumps(plan["metrics"])


def test_the_envelope_runs_on_a_bucket(stoker, minio, bucket):
    words = f"suite envelope --storage-dir s3://{bucket}"
    assert stoker(f"{words} --dry-run", env=minio.environment()).doc["verdict"] == "pass"
    run = stoker(f"{words} --rehearse --only io/write-sizes", env=minio.environment(), code=RAN)
    assert values(run.doc["sweeps"][0]) == ["4KiB", "128KiB"]
    assert not minio.sizes(bucket)
