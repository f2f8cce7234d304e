"""Builds the layer and the functions' code from the installed packages, with no Docker.

Each folder is named for a hash of all that went into it, which is also its CDK asset hash.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path

from captcha_pipeline_cdk.settings_file import as_deployed

BUILD = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "captcha-pipeline"
LIBRARY = Path(str(resources.files("captcha_pipeline")))
FUNCTIONS = Path(str(resources.files("captcha_pipeline_functions")))
LOCKED_REQUIREMENTS = Path(__file__).with_name("layer-requirements.txt")  # exported from uv.lock

# Relative to a function's working directory, which is the root of its code.
SETTINGS_FILE = "pipeline.toml"
DATABASE_CA_FILE = f"{FUNCTIONS.name}/database-ca.pem"  # where no target's ca_file would be

Files = dict[str, bytes]


class BuildError(Exception):
    """A build tool failed; holds what it said."""


@dataclass(frozen=True)
class Runtime:
    python: str
    architecture: str

    @property
    def platform(self) -> str:
        machine = "aarch64" if self.architecture == "arm64" else "x86_64"
        glibc = "2_17" if self.python == "3.11" else "2_28"  # Lambda's 3.11 runs on Amazon Linux 2
        return f"{machine}-manylinux_{glibc}"


def build_layer(runtime: Runtime) -> Path:
    dependencies = _build_dependencies(runtime)
    library = _package_files(LIBRARY)

    def build(folder: Path) -> None:
        _write(folder / "python", library)
        _compile(folder / "python", runtime, "/opt/python")
        shutil.copytree(dependencies, folder / "python", copy_function=os.link, dirs_exist_ok=True)

    return _cached("layer", (dependencies.name, library), build)


def build_functions(runtime: Runtime, settings_file: Path, certificates: Files | None = None) -> Path:
    files = _package_files(FUNCTIONS) | {SETTINGS_FILE: as_deployed(settings_file)} | (certificates or {})

    def build(folder: Path) -> None:
        _write(folder, files)
        _compile(folder, runtime, "/var/task")

    return _cached("functions", (runtime.python, bool(find_python(runtime.python)), files), build)


@cache
def find_python(version: str) -> str | None:
    """That Python on this machine, if it is installed. Only it can write bytecode for the functions."""
    if version == f"{sys.version_info.major}.{sys.version_info.minor}":
        return sys.executable
    wake_pyenv = {"PYENV_VERSION": version}  # its shims refuse to run a version that is not selected
    try:
        return uv("python", "find", f"cpython@{version}", "--no-project", "--no-python-downloads", **wake_pyenv).strip()
    except BuildError:
        return None


def uv(*arguments: str | Path, **environment: str) -> str:
    return _run(sys.executable, "-m", "uv", *arguments, **environment)


def _build_dependencies(runtime: Runtime) -> Path:
    locked = LOCKED_REQUIREMENTS.read_text()

    def build(folder: Path) -> None:
        requirements = folder / "requirements.txt"
        requirements.write_text(locked)
        uv(
            *("pip", "install", "--requirements", requirements, "--target", folder, "--python", sys.executable),
            *("--python-version", runtime.python, "--python-platform", runtime.platform, "--only-binary=:all:"),
            *("--require-hashes", "--no-deps", "--no-compile-bytecode", "--link-mode=copy"),
        )
        shutil.rmtree(folder / "bin")  # scripts, whose first line names this machine's Python
        _compile(folder, runtime, "/opt/python")

    return _cached("dependencies", (runtime, bool(find_python(runtime.python)), locked), build)


def _compile(folder: Path, runtime: Runtime, deployed_at: str) -> None:
    # Zipping resets file times, which would make ordinary bytecode look stale at every cold start.
    if python := find_python(runtime.python):
        options = ("-q", "-j0", "--invalidation-mode=unchecked-hash")
        _run(python, "-I", "-m", "compileall", *options, "-s", folder, "-p", deployed_at, folder)


def _cached(kind: str, inputs: object, build: Callable[[Path], None]) -> Path:
    recipe = Path(__file__).read_bytes()
    folder = BUILD / f"{kind}-{hashlib.sha256(recipe + repr(inputs).encode()).hexdigest()[:24]}"
    if folder.exists():
        return folder
    BUILD.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:  # so that an interrupted build is never reused
        draft = Path(scratch, kind)
        draft.mkdir()
        build(draft)
        for path in draft.rglob("*"):
            path.chmod(0o755 if path.is_dir() else 0o644)  # Lambda reads them as another user, whatever our umask
        try:
            draft.rename(folder)
        except OSError:
            if not folder.exists():  # else another synth has just built the same
                raise
    return folder


def _package_files(package: Path) -> Files:
    files = {path.relative_to(package.parent): path for path in sorted(package.rglob("*")) if path.is_file()}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in files.items()
        if not any(part == "__pycache__" or part.startswith(".") for part in name.parts)
    }


def _write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _run(*command: str | Path, **environment: str) -> str:
    with tempfile.TemporaryDirectory() as nowhere:  # in the app's folder, uv would apply that project's overrides
        result = subprocess.run(command, cwd=nowhere, env=os.environ | environment, capture_output=True, text=True)
    if result.returncode:
        raise BuildError(f"Could not build the functions' code:\n{result.stdout}{result.stderr}")
    return result.stdout
