"""A real MinIO on loopback, and a proxy that puts faults between it and Stoker."""

import collections
import contextlib
import dataclasses
import http.client
import http.server
import os
import threading
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import boto3
import botocore.config
import botocore.exceptions
from loopback import Certificates, free_port, serving

ACCESS_KEY = "test-access-key"
SECRET_KEY = "test-secret-key"


@dataclasses.dataclass
class S3Server:
    port: int
    url: str
    client: Any  # boto3's, which shares no code with Stoker

    def new_bucket(self) -> str:
        name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return name

    def sizes(self, bucket: str) -> dict[str, int]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket)
        return {item["Key"]: item["Size"] for page in pages for item in page.get("Contents", [])}

    def get(self, bucket: str, key: str) -> bytes:
        return bytes(self.client.get_object(Bucket=bucket, Key=key)["Body"].read())

    def environment(self, **changes: str) -> dict[str, str]:
        """Overrides every S3 setting that the person who runs the tests may have."""
        unset = [
            "S3_ENDPOINT_URIS",
            "AWS_ENDPOINT_URL_S3",
            "AWS_SESSION_TOKEN",
            "AWS_PROFILE",
            "AWS_CA_BUNDLE",
        ]
        unset += ["AWS_S3_ADDRESSING_STYLE", "AWS_MAX_ATTEMPTS", "BUCKET"]
        return {
            **dict.fromkeys(unset, ""),
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_ENDPOINT_URL": self.url,
            "BOTO_CONFIG": os.devnull,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            **changes,
        }

    def is_ready(self) -> bool:
        try:
            self.client.list_buckets()
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return False
        return True


def server_on_free_port(tls: Certificates | None = None) -> S3Server:
    port = free_port()
    url = f"{'https' if tls else 'http'}://127.0.0.1:{port}"
    client = boto3.client(
        "s3",
        endpoint_url=url,
        region_name="us-east-1",
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
        verify=str(tls.authority) if tls else None,
        config=botocore.config.Config(
            proxies={},
            retries={"total_max_attempts": 1},
            request_checksum_calculation="when_required",  # Ceph 16 is older than these checksums.
        ),
    )
    return S3Server(port, url, client)


@contextlib.contextmanager
def running_minio(program: str | Path, folder: Path, tls: Certificates | None = None) -> Iterator[S3Server]:
    server = server_on_free_port(tls)
    environment = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_DOMAIN": "s3.localhost",  # libcurl takes every name under localhost to be loopback.
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }
    certificates = tls.certificate.parent if tls else folder / "no-certificates"
    command = [
        program,
        "server",
        "--address",
        f"127.0.0.1:{server.port}",
        "--certs-dir",
        certificates,
        folder / "data",
    ]
    with serving(command, environment, folder / "minio.log", server.is_ready):
        yield server


@dataclasses.dataclass(frozen=True)
class Fault:
    """An S3 error in place of the store's answer, no answer at all, or the answer cut off in mid-body."""

    status: int = 0
    code: str = ""
    silent: bool = False


CUT = Fault()
HANG = Fault(silent=True)
SLOW_DOWN = Fault(503, "SlowDown")


@dataclasses.dataclass
class Transfer:
    """A GET or a PUT of an object."""

    method: str
    key: str
    range: str | None
    in_flight: int  # with the others of its method, as it arrived
    size: int = 0


@dataclasses.dataclass
class Proxy:
    url: str = ""
    fault_for: Callable[[str, str], Fault | None] = lambda method, target: None
    requests: list[tuple[str, str]] = dataclasses.field(default_factory=list)
    asked_in_ranges: list[str] = dataclasses.field(default_factory=list)
    connections: list[int] = dataclasses.field(default_factory=list)  # of each request: the client's port
    transfers: list[Transfer] = dataclasses.field(default_factory=list)
    hold: Callable[[Transfer], None] = lambda transfer: None  # called before each is passed on


@contextlib.contextmanager
def running_proxy(minio: S3Server, address: str = "127.0.0.1", port: int = 0) -> Iterator[Proxy]:
    proxy = Proxy()
    lock = threading.Lock()
    in_flight: collections.Counter[str] = collections.Counter()

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def relay(self) -> None:
            length = int(self.headers.get("Content-Length", 0))
            body = self.rfile.read(length)
            if len(body) < length:
                return
            with lock:
                proxy.requests.append((self.command, self.path))
                proxy.connections.append(self.client_address[1])
                proxy.asked_in_ranges += [self.path] if "Range" in self.headers else []
                fault = proxy.fault_for(self.command, self.path)
            if fault == HANG:
                self.rfile.read()
                return
            if fault and fault != CUT:
                error = f"  <Error><Code>{fault.code}</Code></Error>".encode()
                self.answer(fault.status, [("Content-Length", str(len(error)))], error)
                return
            with (
                self.counted() as transfer,
                contextlib.closing(http.client.HTTPConnection("127.0.0.1", minio.port)) as store,
            ):
                store.request(self.command, self.path, body, dict(self.headers))
                reply = store.getresponse()
                content = reply.read()
                transfer.size = length or len(content)
            headers = [header for header in reply.getheaders() if header[0] != "Transfer-Encoding"]
            if reply.chunked:
                headers.append(("Content-Length", str(len(content))))
            self.answer(reply.status, headers, content[: len(content) // 2] if fault else content)
            self.close_connection |= fault == CUT

        @contextlib.contextmanager
        def counted(self) -> Iterator[Transfer]:
            """It ends before the answer leaves, so the request that follows never overlaps it."""
            key = self.path.partition("?")[0]
            with lock:
                in_flight[self.command] += 1
                transfer = Transfer(self.command, key, self.headers["Range"], in_flight[self.command])
            try:
                if self.command in ("GET", "PUT") and "list-type" not in self.path:
                    proxy.transfers.append(transfer)
                    proxy.hold(transfer)
                yield transfer
            finally:
                with lock:
                    in_flight[self.command] -= 1

        def answer(self, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(content)

        do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 1024

        def handle_error(self, request: Any, client_address: Any) -> None:
            """Stoker hangs up on requests that it no longer needs."""

    with Server((address, port), Handler) as server:
        proxy.url = f"http://{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield proxy
        finally:
            server.shutdown()
