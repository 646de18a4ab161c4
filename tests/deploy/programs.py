"""Running other programs, and the commands that the manifests give their containers."""

import json
import os
import subprocess
from contextlib import contextmanager

from fleet import ROOT

DEPLOY = ROOT / "deploy"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}


def attempt(*words, **options):
    return subprocess.run(
        list(map(str, words)), capture_output=True, text=True, check=False, **options
    )


def output(*words, **options):
    result = attempt(*words, **options)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


@contextmanager
def running(*words, log, **options):
    with log.open("ab") as file:
        process = subprocess.Popen(list(map(str, words)), stdout=file, stderr=file, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def container(folder, name):
    """That container, of all that kubectl makes from a folder in deploy/."""
    found = []

    def notice(item):
        if item.get("name") == name and "image" in item:
            found.append(item)
        return item

    # This needs no server, and turns YAML into JSON.
    convert = ["kubectl", "--kubeconfig=/dev/null", "label", "--local", "-o=json", "-f-", "a=b"]
    text = output(*convert, input=output("kubectl", "kustomize", DEPLOY / folder))
    json.loads("[" + text.replace("}\n{", "},{") + "]", object_hook=notice)
    return found[0]


def start_job(fleet, job, **variables):
    """Runs a Job's container's command, as a client of the fleet."""
    for item in job["env"]:
        variables[item["name"]] = item["value"].replace("/credentials", str(fleet.keys))
    variables |= {"QBOUND_SERVER": fleet.address, "PATH": os.environ["PATH"]}
    return subprocess.Popen(["busybox", *job["command"], *job["args"]], env=variables, **PIPES)


def finish(process):
    text = process.communicate(timeout=1800)[0]
    assert process.returncode == 0, text
    return text
