"""The channel to a server, and the calls of proto/ on it."""

import importlib
import itertools
import os
import pkgutil
import queue
import re
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

import qbound.v1

Reply = TypeVar("Reply", bound=Message)
File = str | os.PathLike[str]

RETRY_PAUSE = 0.02

_REDIRECTS = 3

_METHODS = {
    method.output_type.full_name: method
    for module in pkgutil.iter_modules(qbound.v1.__path__, "qbound.v1.")
    for service in importlib.import_module(module.name).DESCRIPTOR.services_by_name.values()
    for method in service.methods
}

_CHANNEL_OPTIONS = {
    "grpc.max_receive_message_length": 64 << 20,
    # gRPC would obey http_proxy even for loopback.
    "grpc.enable_http_proxy": 0,
    # Its own backoff grows to two minutes, and is shared by all channels to an address.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.use_local_subchannel_pool": 1,
    # Pings find a server that vanished without closing. The server must permit this rate.
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.http2.max_pings_without_data": 0,
}


class Error(Exception):
    """A failed call. `code` is the name of its gRPC status, such as "NOT_FOUND"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    @property
    def transient(self) -> bool:
        """Whether the same request can succeed later: the server is away, busy or out of disk."""
        return self.code in ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED", "ABORTED")


def _from_grpc(error: Any) -> Error:
    # How a proxy ends a call whose shard has gone.
    if error.code().name == "INTERNAL" and "RST_STREAM" in error.details():
        return Error("UNAVAILABLE", f"the call was cut off: {error.details()}")
    return Error(error.code().name, error.details())


def timed_out(what: str, cause: Error | None) -> Error:
    return Error("DEADLINE_EXCEEDED", f"{what}: {cause}" if cause else what)


def _read(path: File | None) -> bytes | None:
    return None if path is None else Path(path).read_bytes()


def credentials_from_environment() -> dict[str, str]:
    """Those that the qbound command reads, such as $QBOUND_CLIENT_TLS_CA for tls_ca."""
    names = ("tls_ca", "tls_cert", "tls_key", "tls_name", "token_file")
    values = {name: os.environ.get(f"QBOUND_CLIENT_{name.upper()}") for name in names}
    return {name: value for name, value in values.items() if value}


def _path(method: Any) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"


def _store_of(method: Any, request: bytes) -> str:
    """The store that a request or one of its parts names, if any."""
    fields = method.input_type.fields_by_name
    if "store" in fields and fields["store"].number == 1:
        # It is encoded first, as a tag, a length and the name, so a large batch needs no parsing.
        store = request[2 : 2 + request[1]].decode("latin-1") if request[:1] == b"\n" else ""
    else:
        message: Any = GetMessageClass(method.input_type).FromString(request)
        parts = [message, *(part for _, part in message.ListFields())]
        store = max(getattr(part, "store", "") for part in parts)
    # A name that no header can carry is no store's, and any shard will say so.
    return store if re.fullmatch(r"[!-~]{1,63}", store) else ""


class Connection:
    """Thread-safe. A call is named by the type of its reply, and takes an encoded request."""

    def __init__(
        self,
        address: str,
        *,
        tls_ca: File | None = None,
        tls_cert: File | None = None,
        tls_key: File | None = None,
        tls_name: str | None = None,
        token: str | None = None,
        token_file: File | None = None,
    ) -> None:
        if (tls_cert is None) != (tls_key is None):
            raise ValueError("tls_cert and tls_key: give both or neither")
        if tls_ca is None and (tls_cert or tls_name):
            raise ValueError("tls_ca: TLS needs the certificate to trust the server by")
        token = (Path(token_file).read_text() if token_file else token or "").strip()
        if not all("!" <= character <= "~" for character in token):
            raise ValueError("token: give the token alone, as one word of printable ASCII")
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        self._redirects: dict[str, str] = {}  # shards, by store

        options: list[tuple[str, int | str]] = list(_CHANNEL_OPTIONS.items())
        if tls_name:
            options.append(("grpc.ssl_target_name_override", tls_name))
        if tls_ca is None:
            self._channel = grpc.insecure_channel(address, options)
        else:
            tls = grpc.ssl_channel_credentials(_read(tls_ca), _read(tls_key), _read(tls_cert))
            self._channel = grpc.secure_channel(address, tls, options)

    def close(self) -> None:
        self._channel.close()

    def unary(self, reply: type[Reply], request: bytes, timeout: float, repeatable: bool) -> bytes:
        """Waits for a server that is down. If `repeatable`, also rides out its restart."""
        deadline = time.monotonic() + timeout
        method = _METHODS[reply.DESCRIPTOR.full_name]
        call = self._channel.unary_unary(_path(method))
        store = _store_of(method, request)
        redirects = 0
        while True:
            try:
                # Failing and trying again keeps the reason, which gRPC's own waiting hides.
                answer: bytes = call(
                    request,
                    timeout=deadline - time.monotonic(),
                    metadata=self._headers(store),
                    wait_for_ready=not repeatable,
                )
                return answer
            except grpc.RpcError as failure:
                error = _from_grpc(failure)
                if self._redirect(store, failure) and (redirects := redirects + 1) <= _REDIRECTS:
                    continue
            late = time.monotonic() + 2 * RETRY_PAUSE > deadline
            if late or not repeatable or error.code != "UNAVAILABLE":
                raise error
            time.sleep(RETRY_PAUSE)

    def open(
        self, reply: type[Reply], requests: Iterator[bytes], timeout: float | None = None
    ) -> Any:
        """gRPC's own call object, for any kind of stream. It yields encoded replies.

        It waits for the first request, which says where the stream goes.
        """
        method = _METHODS[reply.DESCRIPTOR.full_name]
        first = list(itertools.islice(requests, 1))
        store = _store_of(method, b"".join(first))
        call = self._channel.stream_stream(_path(method))(
            itertools.chain(first, requests),
            timeout=timeout,
            metadata=self._headers(store),
            wait_for_ready=timeout is not None,
        )
        call.add_done_callback(lambda ended: self._redirect(store, ended))
        return call

    def stream(
        self, reply: type[Reply], requests: Iterator[bytes], timeout: float
    ) -> Iterator[bytes]:
        try:
            yield from self.open(reply, requests, timeout)
        except grpc.RpcError as failure:
            raise _from_grpc(failure) from None

    def _headers(self, store: str) -> list[tuple[str, str]]:
        """A fleet's proxy routes by these."""
        routing = {"qbound-store": store, "qbound-shard": self._redirects.get(store)}
        return self._metadata + [(name, value) for name, value in routing.items() if value]

    def _redirect(self, store: str, ended: Any) -> bool:
        """True if a shard refused the call and named another, where it may be sent again.

        Calls about the store then go there, until that shard is unavailable too.
        """
        if ended.code().name != "UNAVAILABLE":
            return False
        home = dict(ended.trailing_metadata() or ()).get("qbound-home")
        if home is None:
            self._redirects.pop(store, None)
        else:
            self._redirects[store] = home
        return home is not None


class Link(Generic[Reply]):
    """A stream with one reply a request, which opens again after it has failed."""

    def __init__(self, connection: Connection, reply: type[Reply]) -> None:
        self._connection = connection
        self._reply = reply
        self._lock = threading.Lock()  # guards the three below
        self._cancelled = False
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._call: Any = None

    def exchange(self, request: bytes) -> Reply | Error:
        """Blocks. For one thread."""
        try:
            with self._lock:
                if self._cancelled:
                    return Error("CANCELLED", "closed")
                if self._call is None:
                    self._requests = queue.SimpleQueue()
                self._requests.put(request)
                if self._call is None:
                    self._call = self._connection.open(self._reply, iter(self._requests.get, None))
            return self._reply.FromString(next(self._call))
        except StopIteration:
            error = Error("UNAVAILABLE", "the server ended the stream")
        except grpc.RpcError as failure:
            error = _from_grpc(failure)
        except ValueError:  # how gRPC reports a closed channel
            error = Error("FAILED_PRECONDITION", "the client is closed")
        with self._lock:
            self._requests.put(None)
            self._call = None
        return error

    def cancel(self) -> None:
        """Fails the present exchange and all later ones. For any thread."""
        with self._lock:
            self._cancelled = True
            self._requests.put(None)
            if self._call is not None:
                self._call.cancel()
