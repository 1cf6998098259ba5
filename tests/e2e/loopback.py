"""What the tests need to run real servers on loopback."""

import contextlib
import dataclasses
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def closed_port() -> Iterator[int]:
    """A port that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextlib.contextmanager
def serving(
    command: Sequence[str | Path], environment: Mapping[str, str], log: Path, ready: Callable[[], bool]
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a server from the moment that it is ready to the end of the block."""
    with log.open("wb") as output:
        server = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + 120
        while not ready():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text(errors='replace')}")
            time.sleep(0.05)
        yield server
    finally:
        server.kill()
        server.wait()


@dataclasses.dataclass(frozen=True)
class Certificates:
    authority: Path
    certificate: Path
    key: Path


def make_certificates(folder: Path, names: str = "IP:127.0.0.1") -> Certificates:
    """A private authority, and a server's certificate from it, under the file names that MinIO looks for."""
    folder.mkdir(parents=True, exist_ok=True)
    made = Certificates(folder / "authority.pem", folder / "public.crt", folder / "private.key")
    authority_key = folder / "authority.key"
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    authority: list[str | Path] = [
        "-subj",
        "/CN=test authority",
        "-keyout",
        authority_key,
        "-out",
        made.authority,
    ]
    authority += ["-addext", "keyUsage=keyCertSign"]
    server: list[str | Path] = ["-subj", "/CN=test server", "-keyout", made.key, "-out", made.certificate]
    server += ["-CA", made.authority, "-CAkey", authority_key]
    server += ["-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"]
    for arguments in (authority, server):
        subprocess.run([*new, *arguments], check=True, capture_output=True)
    return made
