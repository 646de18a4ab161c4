"""Generates qbound.v1 from proto/, which is the one source of the API."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from setuptools import setup

HERE = Path(__file__).resolve().parent
PROTO = HERE.parents[1] / "proto"

protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO}"]
sources = sorted(PROTO.glob("qbound/v1/*.proto"))
subprocess.run([*protoc, f"--python_out={HERE}", f"--pyi_out={HERE}", *sources], check=True)
(HERE / "qbound/v1/__init__.py").touch()

# Generated code refuses a protobuf that is older than its generator.
setup(install_requires=["grpcio>=1.71", "numpy>=1.24", f"protobuf>={version('protobuf')}"])
