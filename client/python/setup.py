"""Generates qbound.v1 from proto/, and builds qbound._frozen on server/frozen."""

import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from setuptools import Extension, setup

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROTO = ROOT / "proto"

protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO}"]
sources = sorted(PROTO.glob("qbound/v1/*.proto"))
subprocess.run([*protoc, f"--python_out={HERE}", f"--pyi_out={HERE}", *sources], check=True)
(HERE / "qbound/v1/__init__.py").touch()

# setuptools takes sources from below this folder only.
FROZEN = HERE / "build/c/server/frozen"
shutil.rmtree(FROZEN, ignore_errors=True)
shutil.copytree(ROOT / "server/frozen", FROZEN)


def frozen_files(pattern: str) -> list[str]:
    return sorted(path.relative_to(HERE).as_posix() for path in FROZEN.glob(pattern))


frozen = Extension(
    "qbound._frozen",
    ["qbound/_frozen.c", *frozen_files("*.c")],
    depends=frozen_files("*.h"),
    include_dirs=["build/c"],
    # Fused multiply-adds would round otherwise than the server does.
    extra_compile_args=["-O2", "-ffp-contract=off", "-fvisibility=hidden"],
    py_limited_api=True,
)

setup(
    # Generated code refuses a protobuf that is older than its generator.
    install_requires=["grpcio>=1.71", "numpy>=1.24", f"protobuf>={version('protobuf')}"],
    ext_modules=[frozen],
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
