"""The server's settings, and repair through the command."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
from fleet import LINE, eventually

import qbound


def store_limit(flags):
    with qbound.LocalServer(flags=flags) as server, qbound.Client(server.address) as client:
        with pytest.raises(qbound.Error, match="--max-stores"):
            for k in range(5):
                client.create_store(f"s{k}", LINE)
        return len(client.list_stores())


def test_a_flag_comes_before_a_variable_and_that_before_the_file(tmp_path, monkeypatch):
    config = tmp_path / "qbound.conf"
    config.write_bytes(b'\xef\xbb\xbf# limits\r\n\r\nMax_Stores = "1"  # few\r\ninsecure = false')
    assert store_limit(["--config", str(config)]) == 1
    monkeypatch.setenv("QBOUND_CONFIG", str(config))
    assert store_limit([]) == 1
    monkeypatch.setenv("QBOUND_MAX_STORES", "2")
    assert store_limit([]) == 2
    assert store_limit(["--max-stores", "3"]) == 3


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"max-store = 1", "no flag called max-store"),
        (b"max-stores = many", "--max-stores"),
        (b"token-file =", "has no value"),
        (b"shard = 1", "--shard requires --proxy"),
        (b"tls-name = a, b", "--tls-name requires --credentials"),
        (b"backup-dir = my backups", "quote"),
        ("max-stores = 1".encode("utf-16"), "UTF-8"),
        (None, "does not exist"),
    ],
)
def test_a_bad_file_of_settings_is_refused_by_name(tmp_path, content, complaint):
    if content:
        (tmp_path / "settings").write_bytes(content)
    with pytest.raises(RuntimeError, match=complaint):
        qbound.LocalServer(flags=["--config", str(tmp_path / "settings")])


def test_the_probe_works_with_the_servers_variables_and_without_its_flags(tmp_path, monkeypatch):
    monkeypatch.setenv("QBOUND_TLS_NAME", "qbound")
    probe = ["qbound-server", "--probe", "--data-dir", tmp_path]
    with qbound.LocalServer(tmp_path, ["--credentials", str(tmp_path / "keys")]):
        eventually(lambda: subprocess.call(probe) == 0)


def test_salvage_takes_a_spec_in_place_of_a_damaged_one(tmp_path, line_steps):
    with qbound.LocalServer(tmp_path) as server, qbound.Client(server.address) as client:

        def command(*words):
            words = ["qbound", "--server", server.address, *words]
            return subprocess.run(words, capture_output=True, text=True, check=False)

        client.create_store("line", LINE).submit(*line_steps(10))
        (tmp_path / "spec.json").write_text(command("spec", "line").stdout)
        server.stop()
        with closing(sqlite3.connect(tmp_path / "catalogue.db")) as catalogue, catalogue:
            catalogue.execute("UPDATE stores SET record = x'00'")
        server.start()
        assert "not in the backup: line" in command("backup", "partial").stderr
        assert "spec: is needed" in command("salvage", "line").stderr
        assert command("salvage", "line", "--spec", tmp_path / "spec.json").returncode == 0
        status = client.store("line").status()
        assert (status.transitions, status.spec) == (10, LINE)
