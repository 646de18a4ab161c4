"""Completion, as each shell runs it."""

import subprocess

import pytest

# Each prints the candidates for the line in $1. Outside its editor zsh has no _describe.
SHELLS = {
    "bash": """source <(qbound completion bash)
        COMP_LINE=$1 COMP_POINT=${#1} _qbound qbound; printf '%s\\n' "${COMPREPLY[@]}" """,
    "zsh": """compdef() { :; }; _describe() { print -l -- ${${(P)2}%%:*}; }
        source <(qbound completion zsh)
        words=("${(@s: :)1}"); CURRENT=$#words; _qbound""",
    "fish": """qbound completion fish | source
        complete -C $argv[-1] | cut -f 1""",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_commands_flags_choices_and_stores(shell, server, line, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    def complete(words):
        command = [shell, "-c", SHELLS[shell], shell, f"qbound --server {server.address} {words}"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert complete("sugg") == ["suggest", "suggest-slopes"]
    assert complete("act line --sta") == ["--state"]
    assert complete("act line --js") == ["--json"]
    assert complete("completion ") == ["bash", "fish", "zsh"]
    assert complete("--json status ") == ["line"]
