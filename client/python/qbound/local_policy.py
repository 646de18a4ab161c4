import threading

from qbound.connection import Connection, Error
from qbound.frozen import FrozenPolicy
from qbound.v1.spec_pb2 import Spec
from qbound.v1.version_pb2 import GetPolicyRequest, GetPolicyResponse


def _axis_names(spec: Spec) -> list[list[str]]:
    return [[axis.name for axis in axes] for axes in (spec.state, spec.parameters, spec.action)]


class LocalPolicy:
    """A store's policy, held in this process and refreshed by a thread of its own. Thread-safe.

    `current` never waits for the network. While the server is away the last policy stays, as it
    does if the store's axes change; `problem` says why the last refresh failed.
    """

    def __init__(
        self, connection: Connection, request: GetPolicyRequest, period: float, timeout: float
    ) -> None:
        if not period > 0:
            raise ValueError("period: give a positive number of seconds")
        self._connection = connection
        self._request = request
        self._timeout = timeout
        self.current = FrozenPolicy(self._fetch())
        self.problem: Error | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._run, args=[period], name="qbound", daemon=True).start()

    def close(self) -> None:
        """Stops the refreshing. `current` goes on working."""
        self._closed.set()

    def __enter__(self) -> "LocalPolicy":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fetch(self) -> GetPolicyResponse:
        encoded = self._request.SerializeToString()
        reply = self._connection.unary(GetPolicyResponse, encoded, self._timeout, repeatable=True)
        return GetPolicyResponse.FromString(reply)

    def _refresh(self) -> None:
        self._request.held_version = self.current.version
        reply = self._fetch()
        if reply.version == self.current.version or self._closed.is_set():
            return
        if _axis_names(reply.spec) != _axis_names(self.current.spec):
            raise ValueError("the store's axes have changed; open its policy again")
        self.current = FrozenPolicy(reply)

    def _run(self, period: float) -> None:
        while not self._closed.wait(period):
            try:
                self._refresh()
                self.problem = None
            except Error as error:
                self.problem = error
            except ValueError as error:  # also how gRPC reports a closed channel
                self.problem = Error("FAILED_PRECONDITION", str(error))
