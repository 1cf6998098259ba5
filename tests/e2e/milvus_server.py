"""Milvus Lite on loopback, and a gateway that gives it what only a full Milvus has."""

import base64
import concurrent.futures
import contextlib
import dataclasses
import socket
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc
from loopback import Certificates, free_port, serving

UNLIMITED = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]


@contextlib.contextmanager
def running_milvus(folder: Path) -> Iterator[int]:
    """Gives the port."""
    port = free_port()

    def ready() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [sys.executable, "-m", "milvus_lite", "server", "--data-dir", str(folder / "data")]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with serving(command, {"HOME": str(folder), "OMP_NUM_THREADS": "1"}, folder / "milvus.log", ready):
        yield port


@dataclasses.dataclass
class Gateway:
    port: int = 0
    # By method: given the request's bytes, returns a reply in the server's place, or None to pass it on.
    answers: dict[str, Callable[[bytes], Any]] = dataclasses.field(default_factory=dict)
    calls: list[tuple[str, bytes]] = dataclasses.field(default_factory=list)
    replies: list[bytes] = dataclasses.field(default_factory=list)
    # Given the method and gRPC's context, returns the bytes of any call's reply. The server hears nothing.
    stand_in: Callable[[str, Any], bytes] | None = None
    searchers: set[str] = dataclasses.field(default_factory=set)
    stop: Callable[[], object] = lambda: None


@contextlib.contextmanager
def running_gateway(milvus_port: int, token: str = "", tls: Certificates | None = None) -> Iterator[Gateway]:
    gateway = Gateway()
    milvus = grpc.insecure_channel(f"127.0.0.1:{milvus_port}", UNLIMITED)

    def relay(path: str, request: bytes, context: Any) -> Any:
        given = dict(context.invocation_metadata()).get("authorization", "")
        if base64.b64decode(given).decode() != token:
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "auth check failure")
        method = path.rpartition("/")[2]
        gateway.calls.append((method, request))
        if gateway.stand_in:
            return gateway.stand_in(method, context)
        if method == "Search":
            gateway.searchers.add(context.peer())
        reply = gateway.answers.get(method, lambda request: None)(request)
        encoded = milvus.unary_unary(path)(request) if reply is None else reply.SerializeToString()
        gateway.replies.append(encoded)
        return encoded

    class Handler(grpc.GenericRpcHandler):  # type: ignore[misc,unused-ignore]
        def service(self, details: Any) -> Any:
            return grpc.unary_unary_rpc_method_handler(lambda *call: relay(details.method, *call))

    server = grpc.server(concurrent.futures.ThreadPoolExecutor(8), [Handler()], options=UNLIMITED)
    if tls:
        pair = (tls.key.read_bytes(), tls.certificate.read_bytes())
        gateway.port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([pair]))
    else:
        gateway.port = server.add_insecure_port("127.0.0.1:0")
    gateway.stop = lambda: server.stop(None)
    server.start()
    try:
        yield gateway
    finally:
        gateway.stop()
        milvus.close()
