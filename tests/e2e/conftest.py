"""Fixtures for tests of the real binary."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

# gRPC, once the Milvus tests have loaded it, would restart its threads in each forked child, and abort there.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("STOKER", ROOT / "build" / "stoker")).resolve()
WITNESS = BINARY.with_name("stoker_witness")
SHARED = Path(os.environ.get("STOKER_SHARED", ROOT.parent / "shared"))
PEERS = Path(os.environ.get("STOKER_PEERS", Path.home() / ".cache" / "stoker" / "peers"))


@dataclass
class Run:
    code: int
    out: str
    err: str
    counts: dict | None = None  # what the witness saw

    @property
    def doc(self):
        return json.loads(self.out)

    @property
    def metrics(self):
        return self.doc["metrics"]

    @property
    def findings(self):
        return {finding["id"]: finding["message"] for finding in self.doc["findings"]}


class Stoker:
    """Runs the binary in the test's own folder: stoker("whatif training unet3d run", "-dd", folder).

    The first argument is split at spaces; the others are single words. `code` is the exit code to expect,
    a tuple of them, or None for any. Output is --json unless `text` is set.
    """

    binary = BINARY

    def __init__(self, folder):
        self.folder = folder

    def command(self, words, *more, text=False):
        return [str(BINARY), *words.split(), *map(str, more), *([] if text else ["--json"])]

    def environment(self, extra=None):
        foreign = ("AWS_", "MLPSTORAGE_", "S3_", "BUCKET")
        own = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        return own | {name: str(value) for name, value in (extra or {}).items()}

    def __call__(self, words, *more, code=0, text=False, env=None, prefix=(), **popen):
        done = subprocess.run(
            [*map(str, prefix), *self.command(words, *more, text=text)],
            env=self.environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            **({"cwd": self.folder, "timeout": 300} | popen),
        )
        expected = code if isinstance(code, tuple) else (code,)
        assert code is None or done.returncode in expected, (
            f"{done.args}: {done.returncode}\n{done.stderr}\n{done.stdout}"
        )
        return Run(done.returncode, done.stdout, done.stderr)

    def help_topics(self):
        """The words before --help for every workload and command."""
        general = self("help all", text=True).out
        workloads, commands = re.search(r"Workloads:\n(.*?)\n\nCommands:\n(.*?)\n\n", general, re.S).groups()
        names = re.findall(r"^  ([a-z]+(?: [a-z]+(?= ))?)", commands, re.M)
        return [f"whatif {name}" for name in re.findall(r"^  (\S+)", workloads, re.M)] + names

    def start(self, words, *more, text=False, env=None, **popen):
        """Starts it without waiting; the caller ends it."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            self.command(words, *more, text=text),
            env=self.environment(env),
            text=True,
            **({"cwd": self.folder} | pipes | popen),
        )


class Witness:
    """Runs Stoker while `backing` is mounted at `mount` with known delays and faults: see tests/witness.

    witness("whatif training unet3d run", "-dd", witness.mount, OPEN_MS=5).counts["bytes_read"]
    """

    def __init__(self, stoker, folder):
        self.stoker = stoker
        self.backing = folder / "backing"
        self.mount = folder / "mount"
        self.counts_file = folder / "counts.json"
        self.prefix = [WITNESS, self.backing, self.mount, self.counts_file]
        self.backing.mkdir()

    def __call__(self, words, *more, code=0, text=False, **settings):
        run = self.stoker(words, *more, code=code, text=text, env=settings, prefix=self.prefix)
        run.counts = json.loads(self.counts_file.read_text())
        return run


class Peers:
    """Other programs that tests need. A missing one skips the test, but fails it in CI."""

    @staticmethod
    def missing(what):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")

    def program(self, name):
        path = os.pathsep.join([*map(str, PEERS.glob("*/bin")), os.environ["PATH"], "/usr/sbin", "/sbin"])
        return shutil.which(name, path=path) or self.missing(name)

    @staticmethod
    def shared(relative):
        if not (SHARED / relative).exists():
            pytest.skip(f"{relative} is not in the shared folder beside this checkout")
        return SHARED / relative

    @staticmethod
    def require_root():
        if os.geteuid() != 0:
            pytest.skip("needs root")

    @staticmethod
    def free_port():
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            return listener.getsockname()[1]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Side by side, the tests of a file stay with one worker and its servers; so do all of the lab's."""
    for item in items:
        group = "lab" if item.path.parent.name == "lab" else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture
def stoker(tmp_path):
    return Stoker(tmp_path)


@pytest.fixture(scope="session")
def peers():
    return Peers()


@pytest.fixture
def witness(stoker, peers, tmp_path):
    peers.require_root()
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("needs FUSE")
    if not WITNESS.exists():
        peers.missing(f"{WITNESS}, which a build with -DSTOKER_TESTS=ON makes,")
    return Witness(stoker, tmp_path)


@pytest.fixture
def namespaces(peers):
    peers.require_root()
    peers.program("ip")
    probe = "ip link add name a0 type veth peer name b0 && ip link add name c0 type bridge"
    if subprocess.run(["unshare", "-nmupf", "--mount-proc", "sh", "-c", probe], check=False).returncode != 0:
        pytest.skip("needs network namespaces")


@pytest.fixture
def two_hosts(peers, namespaces, stoker, tmp_path):
    """Runs Stoker in a folder that the other two hosts see empty."""
    peers.program("mpirun")
    prefix = ["bash", Path(__file__).with_name("two_hosts.sh"), tmp_path]
    return lambda *words, **options: stoker(*words, prefix=prefix, **options)


@pytest.fixture
def disk_dir():
    """A folder on the checkout's own disk; /tmp may be memory."""
    (ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "build", prefix="test-") as folder:
        yield Path(folder)


@pytest.fixture
def memory_dir():
    """A folder on tmpfs, which is also another file system than disk_dir's."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix="stoker-test-") as folder:
        yield Path(folder)
