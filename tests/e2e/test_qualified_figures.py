"""A figure carries what qualifies it into every form in which it is shown."""

import csv
import io
import json

import pytest
from training_support import generate, small

SAVE = "whatif checkpointing llama3-8b run --scale 0.0001 -ncw 1 -p checkpoint.time_between_checkpoints=0 -cf"
SERVE = (
    "whatif kvcache llama3.1-70b-instruct run --mode serving --generation-mode none --num-users 5 "
    "--scale 0.0001 --storage-capacity-gb 0.1 --duration 1 --cache-dir"
)
LOAD = "whatif modelload llama3-8b-fp16 run --scale 0.0001 --repeats 1 -dd"
ANY_VERDICT = (0, 1, 4)


def csv_rows(stoker):
    return list(csv.DictReader(io.StringIO(stoker("report results --format csv", text=True).out)))


@pytest.mark.parametrize(
    ("words", "time_key"),
    [(SAVE, "write_duration_s"), (SERVE, None), (LOAD, "ready_s")],
    ids=["save", "kv", "load"],
)
def test_a_scaled_run_says_so_first_everywhere(stoker, disk_dir, words, time_key):
    first_line = stoker(words, disk_dir, text=True, code=ANY_VERDICT).out.splitlines()[0]
    assert first_line.split("  ")[1].startswith("scaled to 0.0001: whatif ")
    for command in ("runs list", "runs show latest", "report results", "report results --format markdown"):
        assert "scaled to 0.0001: " in stoker(command, text=True).out, command
    stoker("report results --html page.html")
    assert " (scaled to 0.0001) on " in (stoker.folder / "page.html").read_text()

    (row,) = csv_rows(stoker)
    assert row["Model"].startswith("scaled to 0.0001: ") and row["Size"] == "scaled to 0.0001"
    assert not [name for name, cell in row.items() if cell and ("(secs)" in name or "(tok/s)" in name)]

    (path,) = stoker.folder.rglob("result.json")
    saved = json.loads(path.read_text())
    report = stoker("report results").doc
    listed, shown = stoker("runs list").doc["runs"][0], stoker("runs show latest").doc["result"]
    for entry in saved, listed, shown, report["runs"][0], report["rows"][0]:
        assert entry["title"].startswith("scaled to 0.0001: ")
        assert entry["qualifiers"][0]["share"] == pytest.approx(0.0001)
        if time_key:
            assert entry["projected"][time_key] == pytest.approx(saved["metrics"][time_key] * 10_000)
        else:
            assert "llama3.1-70b-instruct serving, 5 users" in entry["title"] and entry["projected"] == {}


def test_a_subset_says_so_first(stoker, disk_dir):
    run = stoker(SAVE.replace("8b", "70b"), disk_dir, "--checkpoint-subset", code=ANY_VERDICT)
    assert run.doc["title"].startswith("scaled to 0.0001, subset, 8 of 64 processes: ")
    assert run.doc["projected"]["write_duration_s"] == pytest.approx(run.metrics["write_duration_s"] * 80_000)


def test_the_built_in_models_at_full_size_are_not_qualified(stoker):
    plans = [f"checkpointing llama3-{size}" for size in ("8b", "70b", "405b", "1t")]
    plans += [
        f"training {model}" for model in ("unet3d", "retinanet", "resnet50", "cosmoflow", "dlrm", "flux")
    ]
    for words in *plans, "kvcache", "modelload":
        qualifiers = stoker(f"whatif {words} configview").doc["qualifiers"]
        assert {qualifier["kind"] for qualifier in qualifiers} <= {"setting"}, words


def test_compare_and_regress_name_the_scale(stoker, disk_dir):
    for system in "a", "b":
        stoker(SAVE, disk_dir, "-sn", system, "-rd", system, code=ANY_VERDICT)
    title = "scaled to 0.0001: checkpointing llama3-8b"
    assert title in stoker("compare a b", text=True, code=ANY_VERDICT).out
    assert title in stoker("regress a", text=True, code=ANY_VERDICT).out


def test_a_loop_that_failed_is_not_hidden_by_later_ones(stoker, witness):
    generate(stoker, "retinanet", witness.backing, 96, *small(4096))
    keys = (
        "-p",
        "train.epochs=1",
        "train.computation_time=0.1",
        "reader.read_threads=1",
        "reader.batch_size=8",
    )
    words = ("whatif training retinanet run -na 1 --loops 3 --cache-control none -dd", witness.mount, *keys)
    run = witness(*words, code=(1, 4), STALL_AT_S=0.4, STALL_FOR_S=2)
    verdicts = [each["verdict"] for each in run.doc["runs"]]
    assert len(verdicts) == 3 and verdicts[0] != "pass"
    # The document is that of a run which did not pass, whichever a loaded machine makes the worst.
    assert run.doc["run_dir"] in [each["run_dir"] for each in run.doc["runs"] if each["verdict"] != "pass"]
    assert "of 3 runs did not pass: run 1 " in run.findings["loop_failed"]
    (row,) = csv_rows(stoker)
    assert row["Status"] == row["Verdict"] == run.doc["verdict"]
    assert "did not pass" in row["Notes"]
