"""Links, edited claims, odd names and mistyped paths never lead `clean` or `runs rm` to a user's files."""

import hashlib
import json
import os
import random
import shutil
import signal

import pytest
from faults import GENERATE, RAN, SAVE, TRAIN, WRITERS, calls_of, empty, fault, files_in, moments, snapshot

CLAIM, MANIFEST = "stoker-claim.json", "stoker-manifest.json"
ODD_NAMES = ["-rf", "*", "a b", "new\nline", "\x1b[2J", "ü中", os.fsdecode(b"\xff\xfe"), "x" * 255, "..."]


@pytest.fixture(params=WRITERS)
def claimed(request, stoker, disk_dir):
    """A workload's folder within disk_dir/data, with its claim and some of its files."""
    words = (WRITERS[request.param], disk_dir / "data", "--driver", "threads")
    calls = calls_of(stoker, disk_dir, *words)
    if not any(disk_dir.rglob(CLAIM)):  # It tidies up after itself, unless it is killed.
        written = next(at for at, call in enumerate(calls, 1) if call.endswith((".npy", ".scratch")))
        stoker(*words, env=fault("kill", disk_dir, written + 3), code=-signal.SIGKILL)
    (claim,) = disk_dir.rglob(CLAIM)
    assert data_files(claim.parent)
    return claim.parent


def data_files(folder):
    return [folder / name for name in sorted(files_in(folder)) if name not in (CLAIM, MANIFEST)]


def clean(stoker, folder, code=0):
    return stoker("clean", folder, code=code, env=fault(), timeout=60)


def test_clean_follows_no_link_even_to_a_true_copy(stoker, disk_dir, claimed):
    copy = disk_dir / "copy"
    shutil.copytree(claimed, copy)
    before = snapshot(copy)
    links = [claimed / path.name for path in copy.iterdir() if path.name not in (CLAIM, MANIFEST)]
    for link in links:
        shutil.rmtree(link) if link.is_dir() else link.unlink()
        link.symlink_to(copy / link.name)
    (claimed.parent / "shortcut").symlink_to(copy)
    (claimed.parent / "loop").symlink_to(claimed.parent)
    run = clean(stoker, claimed.parent)
    assert snapshot(copy) == before
    assert all(link.is_symlink() for link in links)
    assert run.metrics["removed_files"] == 0
    assert "foreign_files" in run.findings


def test_clean_keeps_odd_names_and_others_bytes_under_its_own_names(stoker, disk_dir, claimed):
    taken = next(path for path in data_files(claimed) if path.stat().st_size > 0)
    taken.write_bytes(random.Random(1).randbytes(taken.stat().st_size))
    mine = {taken, taken.with_name(taken.name + ".bak")}
    mine |= {folder / name for name in ODD_NAMES for folder in (taken.parent, claimed.parent)}
    for path in mine - {taken}:
        path.write_text("mine")
    os.mkfifo(taken.with_name("pipe"))
    before = files_in(disk_dir)
    assert clean(stoker, claimed.parent).metrics["kept_files"] == 1
    assert files_in(disk_dir) == {name: state for name, state in before.items() if disk_dir / name in mine}
    assert taken.with_name("pipe").is_fifo()


def leaves(node, path=()):
    if not isinstance(node, dict | list):
        return [path]
    keys = node if isinstance(node, dict) else range(len(node))
    return [leaf for key in keys for leaf in leaves(node[key], (*path, key))]


def edited(claim, path, value):
    claim = node = json.loads(json.dumps(claim))
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    return json.dumps(claim)


def test_no_edit_of_a_claim_reaches_outside_or_crashes(stoker, disk_dir, claimed):
    whole = disk_dir / "whole"
    shutil.copytree(claimed, whole)
    (claimed / "thesis.txt").write_text("mine")
    outside = snapshot(whole)
    claim = json.loads((claimed / CLAIM).read_text())
    values = ["../../whole", str(whole), "thesis.txt", "", -1, 0, 10**12, 1e300, None, [], "training"]
    edits = [(path, value) for path in leaves(claim) for value in values]
    for at in moments(len(edits), claim["workload"], 6):
        print(*edits[at - 1])
        shutil.copytree(whole, claimed, dirs_exist_ok=True)
        (claimed / CLAIM).write_text(edited(claim, *edits[at - 1]))
        before = snapshot(claimed)
        if clean(stoker, claimed, code=(0, 2)).code == 2:
            assert snapshot(claimed) == before
        assert (claimed / "thesis.txt").read_text() == "mine"
        assert snapshot(whole) == outside


@pytest.mark.parametrize("name", [CLAIM, MANIFEST])
@pytest.mark.parametrize("kind", ["text", "link", "pipe", "folder"])
def test_a_claim_or_manifest_that_is_not_stokers_stays(stoker, disk_dir, name, kind):
    stoker(GENERATE, disk_dir, env=fault())
    path = disk_dir / "retinanet" / name
    path.rename(disk_dir / "moved.json")
    make = {"text": lambda: path.write_text("mine"), "link": lambda: path.symlink_to("../moved.json")}
    (make | {"pipe": lambda: os.mkfifo(path), "folder": path.mkdir})[kind]()
    before = snapshot(disk_dir)
    assert name in clean(stoker, disk_dir, code=2).findings["not_cleaned"]
    stoker(GENERATE, disk_dir, env=fault(), code=2, timeout=60)
    stoker(TRAIN, disk_dir, env=fault(), code=2 if name == MANIFEST else RAN, timeout=60)
    assert snapshot(disk_dir) == before


def test_a_mistyped_path_cleans_nothing(stoker, disk_dir):
    stoker(GENERATE, disk_dir / "data", env=fault())
    (disk_dir / "dat").mkdir()
    (disk_dir / "dat" / "notes.txt").write_text("mine")
    before = snapshot(disk_dir)
    for path in "", " ", "date", "dat/notes.txt", "data/*", "missing/../data", "dat,data", "~", "x" * 5000:
        stoker("clean", path, cwd=disk_dir, code=2)
    stoker("clean dat data", cwd=disk_dir, code=2)
    stoker("clean", cwd=disk_dir, code=2)
    for words in "clean dat", "clean data/retinanet/train", "clean data --dry-run":
        assert stoker(words, cwd=disk_dir).metrics["removed_files"] == 0
    assert snapshot(disk_dir) == before


def test_a_folder_with_an_odd_name_is_used_and_cleaned(stoker, disk_dir):
    for name in ODD_NAMES[1:]:
        stoker(GENERATE, disk_dir / name, env=fault())
    run = stoker("clean", disk_dir, text=True, env=fault())
    assert "\x1b" not in run.out + run.err
    assert snapshot(disk_dir) == dict.fromkeys(ODD_NAMES[1:])


@pytest.fixture
def run_dir(stoker, disk_dir):
    folder = stoker.folder / stoker(SAVE, disk_dir, env=fault()).doc["run_dir"]
    empty(disk_dir)
    return folder


def test_runs_rm_takes_nothing_but_one_run(stoker, run_dir):
    (stoker.folder / "link").symlink_to(run_dir)
    photos = stoker.folder / "photos" / "20260721_091309"
    photos.mkdir(parents=True)
    (photos / "result.json").write_text('{"mine": true}')
    before = snapshot(stoker.folder)
    names = ["", ".", "..", "*", "results", run_dir.parent, run_dir / "..", run_dir / "result.json"]
    for name in [*names, run_dir.name[:-1], "link", "link/", "photos", photos]:
        stoker("runs rm", name, code=2)
    stoker("runs rm", run_dir, "mistyped", code=2)
    stoker("runs rm --set-aside", photos, code=2)
    assert snapshot(stoker.folder) == before


def test_runs_rm_keeps_what_an_edited_provenance_points_at(stoker, disk_dir, run_dir):
    (disk_dir / "thesis.json").write_text("mine")
    (run_dir.parent / "thesis.json").write_text("mine")
    (run_dir / "linked").symlink_to(disk_dir)
    (run_dir / "link.json").symlink_to(disk_dir / "thesis.json")
    os.mkfifo(run_dir / "pipe.json")
    for name in ODD_NAMES:
        (run_dir / name).write_text("mine")
    provenance = json.loads((run_dir / "provenance.json").read_text())
    names = ["../thesis.json", str(disk_dir / "thesis.json"), "linked/thesis.json", "link.json", "pipe.json"]
    provenance["sha256"] |= dict.fromkeys(names, hashlib.sha256(b"mine").hexdigest())
    (run_dir / "provenance.json").write_text(json.dumps(provenance))
    run = stoker("runs rm", run_dir, text=True, timeout=60)
    assert "\x1b" not in run.out
    assert sorted(snapshot(run_dir)) == sorted([*ODD_NAMES, "linked", "link.json", "pipe.json"])
    assert (disk_dir / "thesis.json").read_text() == (run_dir.parent / "thesis.json").read_text() == "mine"
