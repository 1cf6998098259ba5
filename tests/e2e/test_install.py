"""`cmake --install`, the packages, the man page and shell completion."""

import json
import os
import pty
import re
import select
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
from conftest import BINARY, ROOT

NOBODY = 65534


def output(*words, **popen):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **popen)
    assert done.returncode == 0, done.stderr + done.stdout
    return done.stdout


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def public():
    """A folder that any user can enter, which pytest's are not."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="stoker-test-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def packages(public, peers):
    """The folder with both packages, and the .deb unpacked in deb/."""
    config = BINARY.parent / "CPackConfig.cmake"
    if not config.exists():
        pytest.skip("the program under test is not in its build folder")
    peers.program("dpkg-shlibdeps")
    output("cpack", "--config", config, "-B", public)
    output("dpkg-deb", "--extract", *public.glob("stoker_*.deb"), public / "deb")
    return public


def test_both_packages_hold_what_cmake_installs(packages, tmp_path):
    output("cmake", "--install", BINARY.parent, "--prefix", tmp_path)
    installed = files_under(tmp_path)
    assert installed >= {
        "bin/stoker",
        "share/man/man1/stoker.1.gz",
        "share/bash-completion/completions/stoker",
        "share/zsh/vendor-completions/_stoker",
        "share/doc/stoker/LICENSE",
        "share/doc/stoker/docs/install.md",
        "share/doc/stoker/configs/suites/closed.yaml",
    }
    assert files_under(packages / "deb" / "usr") == installed
    with tarfile.open(*packages.glob("stoker-*.tar.gz")) as tarball:
        assert {entry.name.split("/", 1)[1] for entry in tarball if entry.isfile()} == installed


def test_the_deb_depends_on_its_libraries_and_on_no_compiler(packages):
    depends = output("dpkg-deb", "--field", *packages.glob("stoker_*.deb"), "Depends")
    assert "liburing" in depends
    assert "-dev" not in depends


def test_the_packaged_program_runs_as_an_ordinary_user_from_any_folder(packages):
    program = packages / "deb" / "usr" / "bin" / "stoker"
    assert bytes(ROOT / "configs") not in program.read_bytes()
    data, temporary = packages / "data", packages / "temporary"
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    for folder in (data, temporary):
        folder.mkdir()
        os.chown(folder, user.get("user", -1), -1)

    environment = {"PATH": "/usr/bin:/bin", "TMPDIR": str(temporary)}
    report = json.loads(
        output(program, "quick", data, "--duration", 1, "--json", cwd="/", env=environment, **user)
    )

    assert {run["workload"] for run in report["runs"]} >= {"training", "checkpointing", "vectordb", "kvcache"}
    assert Path(report["results_dir"]).parent == temporary
    assert not list(data.iterdir())

    def metrics(words):
        command, _, job = words.partition(" -- ")
        line = [program, *command.split(), "--json", *(["--", "sh", "-c", job] if job else [])]
        done = subprocess.run(line, cwd=temporary, env=environment, capture_output=True, text=True, **user)
        assert done.returncode in (0, 1, 4), done.stderr
        return json.loads(done.stdout)["metrics"]

    metrics(f"whatif io datagen -dd {data} --size 1MiB")
    assert metrics(f"whatif io run -dd {data} --size 1MiB --duration 0.1")["iops"] > 0
    chat = "--trace chat --scale 1e-4 --speed 100 --duration 0.5"
    assert metrics(f"whatif kvcache run --cache-dir {data} {chat}")["trace"]["written_blocks"] > 0
    assert metrics(f"capture -dd {data} -o job.trace -- cp /etc/passwd {data}")["write_bytes"] > 0
    metrics(f"whatif replay datagen --trace job.trace -dd {data}")
    assert metrics(f"whatif replay run --trace job.trace -dd {data}")["write_bytes"] > 0


def completions(stoker, line):
    return stoker("completion bash", f"--line={line}").doc["completions"]


def test_the_man_page_and_completion_know_every_flag_of_every_help(stoker, peers):
    source = stoker("man", text=True).out
    mandoc = peers.program("mandoc")
    complaints = subprocess.run([mandoc, "-Tlint", "-Wwarning"], input=source, capture_output=True, text=True)
    assert [line for line in complaints.stdout.splitlines() if "missing date" not in line] == []
    page = re.sub(".\b", "", output(mandoc, "-Tascii", "-Owidth=200", input=source))

    topics = stoker.help_topics()
    assert {"whatif training", "runs rm", "completion"} <= set(topics)
    for topic in topics:
        text = stoker(f"{topic} --help", text=True).out
        own, _, only_accepted = text.partition("Flags of mlpstorage")
        flags = re.findall(r"^  (--[\w-]+)", own, re.M)
        assert re.search(r"^Usage: (.*)", text, re.M)[1] in page
        assert [flag for flag in flags if not re.search(rf"^ +{flag}\b", page, re.M)] == []
        completed = set(completions(stoker, f"stoker {topic} --"))
        assert {*flags, "--help"} <= completed <= {*flags, "--help", *re.findall(r"--[\w-]+", only_accepted)}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("stoker wh", ["whatif"]),
        ("stoker runs ", ["list", "rm", "show"]),
        ("stoker closed check", ["checkpointing"]),
        ("stoker whatif training unet", ["unet3d"]),
        ("stoker whatif training -na 4 unet3d data", ["datagen", "datasize"]),
        ("stoker whatif training unet3d run ", ["file", "null", "object"]),
        ("stoker whatif training unet3d run -at b2", ["b200"]),
        ("stoker whatif training unet3d run --numa ", ["auto", "off"]),
        ("stoker whatif vectordb datagen --metric-type=c", ["COSINE"]),
        ("stoker whatif training unet3d run --data-dir ", []),
        ("stoker completion ", ["bash", "zsh"]),
        ("stoker quick ", []),
        ("stoker whatif nonsense ", []),
        ("stoker", []),
    ],
)
def test_completion_follows_the_grammar(stoker, line, expected):
    assert completions(stoker, line) == expected


@pytest.mark.parametrize(
    ("shell", "setup"),
    [("bash --norc", "true"), ("zsh -f", "bindkey -e; autoload compinit; compinit -uD")],
)
def test_tab_completes_words_and_folders_in_a_real_shell(peers, tmp_path, shell, setup):
    name, flag = shell.split()
    (tmp_path / "some-folder").mkdir()
    terminal, its_end = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", peers.program(name), flag, "-i"],
        stdin=its_end,
        stdout=its_end,
        stderr=its_end,
        cwd=tmp_path,
        env={
            "PATH": f"{BINARY.parent}:/usr/bin:/bin",
            "TERM": "dumb",
            "HOME": str(tmp_path),
            "PS1": "ready>",
        },
    )

    def type_at_prompt(keys):
        seen = b""
        while b"ready>" not in seen:
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096)
        os.write(terminal, keys.encode())

    try:
        type_at_prompt(f"{setup}; source <(stoker completion {name})\n")
        # Ctrl-A goes to the start of the line, so that it is written down rather than run.
        type_at_prompt("stoker wh\ttra\tunet\tru\t--driver=thr\t--data-d\tsome\t\x01echo >typed \nexit\n")
        while process.poll() is None:
            if select.select([terminal], [], [], 0.05)[0]:
                os.read(terminal, 4096)
    finally:
        process.kill()
        os.close(terminal)
        os.close(its_end)
    typed = (tmp_path / "typed").read_text().rstrip("/\n")
    assert typed == "stoker whatif training unet3d run --driver=threads --data-dir some-folder"
