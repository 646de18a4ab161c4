"""A server of one's own, for scripts and tests."""

import shutil
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from qbound.connection import File

_GREETING = "listening on "


class LocalServer:
    """qbound-server, from PATH, on a free loopback port. It is stopped when Python exits.

    Without `data_dir` its stores are temporary.
    """

    def __init__(self, data_dir: File | None = None, flags: Sequence[str] = ()) -> None:
        program = shutil.which("qbound-server")
        if program is None:
            raise FileNotFoundError(
                "qbound-server is not on PATH: run ./run build in the checkout and add its"
                " build/bin to PATH, or name a server that is running"
            )
        self._scratch = tempfile.TemporaryDirectory(prefix="qbound-")
        self._log = Path(self._scratch.name, "log")
        self._command = [
            program,
            "--data-dir",
            str(data_dir or self._log.with_name("data")),
            *flags,
        ]
        self.address = "127.0.0.1:0"
        self.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def start(self) -> None:
        """Starts a stopped server again, on the same port and data."""
        with self._log.open("ab") as log:
            command = [*self._command, "--listen", self.address]
            self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        self._at_exit = weakref.finalize(self, _stop, self._process, signal.SIGTERM)
        assert self._process.stdout
        greeting = self._process.stdout.readline()
        if not greeting.startswith(_GREETING):
            self.stop()
            raise RuntimeError(f"qbound-server did not start:\n{self._log.read_text()}")
        self.address = greeting.removeprefix(_GREETING).strip()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if self._at_exit.detach():
            _stop(self._process, how)

    def close(self) -> None:
        self.stop()
        self._scratch.cleanup()

    def __enter__(self) -> "LocalServer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _stop(process: "subprocess.Popen[str]", how: signal.Signals) -> None:
    process.send_signal(how)
    process.communicate()
