"""The versions of a store's policy."""

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from qbound.arrays import vector
from qbound.v1 import version_pb2 as api

if TYPE_CHECKING:
    from qbound.client import Client


class Versions:
    """What `Store.versions` gives. A version is a pin's name or id, or "latest"."""

    def __init__(self, client: "Client", store: str) -> None:
        self._client = client
        self._store = store

    def pin(self, name: str = "", expected_id: str = "") -> api.Version:
        """Keeps the latest version. If that is the live one, it stays live from now on."""
        request = api.PinVersionRequest(store=self._store, name=name, version=expected_id)
        timeout = self._client.long_timeout
        return self._client.call(request, api.PinVersionResponse, timeout=timeout).version

    def list(self) -> list[api.Version]:
        request = api.ListVersionsRequest(store=self._store)
        return list(self._client.call(request, api.ListVersionsResponse, repeatable=True).versions)

    def compare(
        self, candidate: str = "latest", base: str = "", parameters: ArrayLike = ()
    ) -> api.CompareVersionsResponse:
        """How the candidate differs from the base, by default the live version."""
        request = api.CompareVersionsRequest(
            store=self._store, base=base, candidate=candidate, parameters=vector(parameters)
        )
        return self._client.call(request, api.CompareVersionsResponse, repeatable=True)

    def promote(self, version: str) -> api.Version:
        request = api.PromoteVersionRequest(store=self._store, version=version)
        timeout = self._client.long_timeout
        return self._client.call(request, api.PromoteVersionResponse, timeout=timeout).live

    def roll_back(self) -> api.Version:
        """Makes the pin live that was so before."""
        request = api.RollBackVersionRequest(store=self._store)
        return self._client.call(request, api.RollBackVersionResponse).live

    def unpin(self, version: str) -> None:
        """Deletes a pin that is not live."""
        if not version:
            raise ValueError("version: name a pin, or call follow_latest")
        request = api.UnpinVersionRequest(store=self._store, version=version)
        self._client.call(request, api.UnpinVersionResponse)

    def follow_latest(self) -> None:
        """Lets the live policy change with learning again. The pins are kept."""
        request = api.UnpinVersionRequest(store=self._store)
        self._client.call(request, api.UnpinVersionResponse, repeatable=True)
