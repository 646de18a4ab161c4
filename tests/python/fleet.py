"""Real shards behind the real proxy, with the configuration in deploy/proxy, on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import numpy as np

import qbound

ROOT = Path(__file__).resolve().parents[2]
LINE = qbound.spec(
    [qbound.axis("x", -1, 1)], [qbound.axis("a", -1, 1)], 0.8, slopes=[5, 0.5], value_range=(-5, 2)
)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def eventually(condition, seconds=120):
    """Returns the first true result. A call that fails counts as false."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
            failure = None
        except (qbound.Error, OSError) as error:
            failure = error
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held") from failure
        time.sleep(0.05)


def line_step(x, a):
    after = np.clip(x + 0.1 * a, -1, 1)
    return x, a, -np.abs(after[..., 0]), after


class Fleet:
    """`client` and `command` use the proxy's address and nothing else."""

    def __init__(self, folder, flags=()):
        self.folder = folder
        self.keys = folder / "keys"
        self.address = free_address()
        self.shards = []
        self.proxy = None
        self._flags = ["--credentials", str(self.keys), "--proxy", self.address, *flags]
        self.credentials = {
            "tls_ca": self.keys / "cert.pem",
            "token_file": self.keys / "read-write.token",
        }
        subprocess.run(
            ["qbound-server", "--credentials", self.keys, "--make-credentials"], check=True
        )
        self.client = qbound.Client(self.address, timeout=120, **self.credentials)

    def data_dir(self, shard):
        return self.folder / f"shard-{shard}"

    def add_shard(self, *flags):
        number = len(self.shards)
        flags = [*self._flags, "--shard", str(number), *flags]
        self.shards.append(qbound.LocalServer(self.data_dir(number), flags))

    def start_proxy(self, addresses=None, **settings):
        """Starts it, or starts it again, before all the shards that there are."""
        self.stop_proxy()
        (self.folder / "proxy").mkdir(exist_ok=True)
        settings |= {"CREDENTIALS": self.keys, "LISTEN": self.address}
        settings |= {"RUNTIME": self.folder / "proxy", "PATH": os.environ["PATH"] + ":/usr/sbin"}
        addresses = addresses or [shard.address for shard in self.shards]
        self.proxy = subprocess.Popen([ROOT / "deploy/proxy/start", *addresses], env=settings)
        self.await_shards()

    def stop_proxy(self):
        if self.proxy:
            self.proxy.terminate()
            self.proxy.wait()

    def await_shards(self):
        def answers(number):
            assert self.proxy.poll() is None, "the proxy has ended"
            output = self.command("--json", "--shard", number, "status", "-", check=False).stderr
            return "INVALID_ARGUMENT" in output

        for number in range(len(self.shards)):
            eventually(lambda number=number: answers(number))

    def grow(self, count):
        while len(self.shards) < count:
            self.add_shard()
        self.start_proxy()

    def words(self, *words):
        flags = [f"--{name.replace('_', '-')}={path}" for name, path in self.credentials.items()]
        return ["qbound", "--server", self.address, *flags, *map(str, words)]

    def command(self, *words, check=True):
        result = subprocess.run(self.words(*words), capture_output=True, text=True, timeout=300)
        assert result.returncode == 0 or not check, result.stderr
        return result

    def stores_of(self, shard):
        listing = json.loads(self.command("--json", "--shard", shard, "list").stdout)
        return [store["name"] for store in listing.get("stores", [])]

    def direct(self, shard):
        """A client that goes past the proxy."""
        return qbound.Client(self.shards[shard].address, timeout=1, **self.credentials)

    def lose_disk(self, shard):
        self.shards[shard].stop(signal.SIGKILL)
        shutil.rmtree(self.data_dir(shard))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.stop_proxy()
        for shard in self.shards:
            shard.stop(signal.SIGKILL)
            shard.close()


class Load:
    """A plant on each store, by turns with Submit, a writer and a controller, until `check`."""

    def __init__(self, client, names, pause):
        self.sent = {name: [] for name in names}
        self._stores = [client.create_store(name, LINE) for name in names]
        self._failures = []
        self._pause = pause
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._run, args=item, daemon=True)
            for item in enumerate(self._stores)
        ]
        for thread in self._threads:
            thread.start()

    def await_progress(self, names=None, steps=5):
        """Waits until each of these stores has that many more transitions on disk."""
        goals = {name: len(self.sent[name]) + steps for name in names or self.sent}
        for store in self._stores:
            eventually(
                lambda store=store: (
                    self._failures
                    or store.name not in goals
                    or store.status().transitions >= goals[store.name]
                )
            )
        assert not self._failures

    def check(self):
        """Stops, and returns the total if each log is exactly what its plant sent, in order."""
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        assert not self._failures
        for store in self._stores:
            assert store.transitions().states[:, 0].tolist() == self.sent[store.name]
        return sum(map(len, self.sent.values()))

    def _steps(self, seed, name):
        random = np.random.default_rng(seed)
        while not self._stopping.wait(self._pause):
            x, a = random.uniform(-1, 1, (2, 1))
            self.sent[name].append(x[0])
            yield line_step(x, a)

    def _run(self, number, store):
        steps = self._steps(number, store.name)
        try:
            if number % 3 == 0:
                for step in steps:
                    store.submit(*step)
            elif number % 3 == 1:
                with store.writer() as writer:
                    for step in steps:
                        writer.write(*step)
            else:
                with store.controller() as controller:
                    for step in steps:
                        error = controller.act(step[0], [0], 1, "explore").error
                        assert not error or error.code == "DEADLINE_EXCEEDED", error
                        controller.record(*step)
        except Exception as failure:
            self._failures.append((store.name, failure))
