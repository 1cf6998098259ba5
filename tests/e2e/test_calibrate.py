"""`stoker calibrate` on runs in the reference's layout, and the profile's way into runs and suites."""

import json

import pytest

COMPUTE_S = 0.04755
SMALL = "whatif training retinanet run null --params train.epochs=1 train.total_training_steps=4"


def reference_run(folder, loads, model="retinanet", data_format="jpeg", readers=8, exit_s=0.16):
    """What DLIO leaves of an epoch whose steps, after the first, waited so long for their batches."""
    computes = [COMPUTE_S] * len(loads)
    au = 100 * sum(computes) / (sum(computes) + sum(loads) + exit_s)
    (folder / "dlio_config").mkdir(parents=True)
    workload = {
        "model": {"name": model},
        "dataset": {"format": data_format},
        "reader": {"read_threads": readers},
    }
    epoch = {
        "load": {"block1": [0.7, *loads]},
        "compute": {"block1": [COMPUTE_S, *computes]},
        "au": {"block1": au},
    }
    summary = {"num_accelerators": 1, "hostname": "elsewhere", "metric": {"train_au_mean_percentage": au}}
    files = {
        "dlio_config/config.yaml": {"workload": workload},
        "0_output.json": {"1": epoch},
        "summary.json": summary,
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


@pytest.fixture
def profile(stoker, tmp_path):
    path = tmp_path / "client.json"
    stoker("calibrate", reference_run(tmp_path / "reference", [0.005] * 99), "--output", path)
    return path


def test_a_profile_has_the_runs_costs_and_changes_the_prediction(stoker, profile):
    costs = json.loads(profile.read_text())
    assert (costs["step_s"], costs["reader_exit_s"]) == pytest.approx((0.005, 0.02))
    assert costs["file_s"] == pytest.approx(0.0008)
    official = stoker(SMALL, "--client-profile", profile).metrics["official"]
    assert official["calibrated"]
    assert official["ceiling_au_percent"] == pytest.approx(100 * COMPUTE_S / (COMPUTE_S + 0.005 + 0.16 / 499))


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        ({"loads": ([0.003] * 7 + [0.03]) * 12}, "storage held it back"),
        ({"loads": [0.03] * 99}, "storage held it back"),
        ({"loads": [0.003] * 9}, "only 2 steps"),
        ({"loads": [0.003] * 99, "model": "resnet50", "data_format": "tfrecord"}, "another model"),
        ({"loads": [0.003] * 99, "readers": 0}, "read_threads=0"),
    ],
)
def test_a_run_that_cannot_tell_is_refused(stoker, tmp_path, run, reason):
    output = tmp_path / "client.json"
    refused = stoker("calibrate", reference_run(tmp_path / "reference", **run), "--output", output, code=2)
    assert reason in refused.out + refused.err
    assert not output.exists()


def test_what_is_no_profile_of_this_model_is_refused(stoker, profile):
    other = stoker(SMALL.replace("retinanet", "unet3d"), "--client-profile", profile, code=2)
    assert "another model" in other.out + other.err
    summary = stoker(SMALL, "--client-profile", profile.parent / "reference" / "summary.json", code=2)
    assert "not a client profile" in summary.out + summary.err


def test_only_a_profile_is_replaced(stoker, profile):
    run = profile.parent / "reference"
    stoker("calibrate", run, "--output", profile)
    profile.write_text("my notes")
    stoker("calibrate", run, "--output", profile, code=2)
    assert profile.read_text() == "my notes"


def test_a_suite_gives_its_profile_to_its_runs(stoker, profile, tmp_path):
    suite = tmp_path / "suite.yaml"
    suite.write_text(
        "store: 'null'\nworkloads:\n- {workload: training, model: retinanet, runs: 1, warm_up: false,\n"
        "   params: {train.epochs: 1, train.total_training_steps: 4}}\n"
    )
    # A tree on the null store breaks the rule that storage is real.
    stoker("suite", suite, "-rd", tmp_path / "tree", "--client-profile", profile, code=1)
    results = [json.loads(path.read_text()) for path in (tmp_path / "tree").glob("**/run/*/result.json")]
    assert [result["metrics"]["official"]["calibrated"] for result in results] == [True]
