"""What a run records of real stacks, second by second."""

import csv
import io

from .workloads import MEASURED, TRAINING


def seconds_on(guest, folder):
    steps = ["--params", "train.computation_time=0.15", "--o-direct"]
    run = guest.stoker(TRAINING, folder, *steps, "--results-dir", "recorded", code=MEASURED)
    table = guest.stoker("report --by second", run.doc["run_dir"], text=True).out
    return list(csv.DictReader(io.StringIO(table)))


def known(rows, column):
    return [float(row[column]) for row in rows if row[column]]


def test_nfs_round_trips_and_the_paths_of_a_pair_are_recorded(guest, filled):
    rows = seconds_on(guest, filled("nfs"))
    reads = "nfs_round_trip_s:READ" + ("" if guest.series == "6.1" else "_PLUS")
    assert 0 < max(known(rows, reads)) < 60
    assert set(known(rows, "nfs_retransmits_per_s")) == {0} and known(rows, "device_queue") == []

    rows = seconds_on(guest, filled("pair"))
    paths = [column for column in rows[0] if column.startswith("device_read_bytes_per_s:")]
    standby, active = sorted(sum(known(rows, path)) for path in paths)
    assert standby == 0 and active > 0.9 * sum(known(rows, "device_read_bytes_per_s")) > 0
    assert known(rows, "device_service_s") and known(rows, "nfs_round_trip_s") == []
