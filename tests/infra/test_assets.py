"""The layer and the functions' code, as built for Lambda."""

import re
import shutil
import struct
import sys
import tomllib

import pytest

from captcha_pipeline_cdk import assets
from captcha_pipeline_cdk.assets import Runtime, build_functions, build_layer, find_python, uv
from tests.infra.host import ROOT

DEFAULT = Runtime("3.13", "arm64")
ELF_AARCH64 = 183
LAMBDA_GLIBC = 34  # 2.34, on Amazon Linux 2023


@pytest.fixture(scope="module")
def layer(sample):
    return sample.asset(*sample.ids("LayerVersion"))


def test_every_native_file_is_for_the_functions_processor_python_and_libc(layer):
    native = {path: path.read_bytes() for path in layer.rglob("*") if re.search(r"\.(so|pyd|dylib|dll)\b", path.name)}
    packages = {path.relative_to(layer / "python").parts[0] for path in native}
    assert packages >= {"psycopg_binary", "pydantic_core"}
    for path, content in native.items():
        assert (content[:4], *struct.unpack_from("<H", content, 18)) == (b"\x7fELF", ELF_AARCH64), path
        assert max(map(int, re.findall(rb"GLIBC_2\.(\d+)", content)), default=0) <= LAMBDA_GLIBC, path
        if not path.parent.name.endswith(".libs"):
            assert path.name.endswith((".cpython-313-aarch64-linux-gnu.so", ".abi3.so")), path


def test_the_layer_holds_locked_versions_and_no_development_tools(layer):
    locked = {(each["name"], each.get("version")) for each in tomllib.loads((ROOT / "uv.lock").read_text())["package"]}
    held = dict(path.stem.split("-") for path in layer.glob("python/*.dist-info"))
    assert {(name.replace("_", "-"), version) for name, version in held.items()} <= locked
    assert held.keys() >= {"aws_lambda_powertools", "boto3", "psycopg", "pydantic", "requests"}
    assert held.keys().isdisjoint({"aws_cdk_lib", "click", "pytest", "rich"})


def test_the_requirements_that_the_package_ships_are_those_of_the_lock_file():
    shipped = assets.LOCKED_REQUIREMENTS.read_text()
    _, command, requirements = shipped.split("\n", 2)
    arguments = [word for word in command.split()[2:] if not word.startswith("--output-file")]
    assert uv(*arguments, "--no-header", "--project", ROOT) == requirements, f"Run {command.lstrip('# ')}"


def test_the_layer_fits_lambdas_limit_and_anyone_may_read_it(layer):
    files = [path.stat() for path in layer.rglob("*") if path.is_file()]
    assert sum(each.st_size for each in files) < 240 * 2**20
    assert all(each.st_mode & 0o004 for each in files)


@pytest.mark.skipif(not find_python("3.13"), reason="bytecode needs Python 3.13 on this machine")
def test_every_module_has_bytecode_that_does_not_depend_on_file_times(layer):
    sources = list(layer.rglob("*.py"))
    assert layer / "python/captcha_pipeline/model/job.py" in sources
    for source in sources:
        with (source.parent / "__pycache__" / f"{source.stem}.cpython-313.pyc").open("rb") as bytecode:
            assert bytecode.read(8)[4:] == b"\x01\0\0\0", source  # hash-based and unchecked


def test_a_python_that_is_not_at_hand_means_no_bytecode_and_no_error(monkeypatch, tmp_path):
    monkeypatch.setattr(assets, "BUILD", tmp_path)
    code = build_functions(Runtime("3.99", "arm64"), ROOT / "pipeline.toml")
    assert (code / "captcha_pipeline_functions/secrets.py").exists()
    assert list(code.rglob("*.pyc")) == []


def test_the_hash_changes_with_the_source_and_with_nothing_else(monkeypatch, tmp_path):
    def build_copy(place, extra_file):
        copy = shutil.copytree(source, tmp_path / place / source.name, copy_function=shutil.copy)
        (copy / extra_file).parent.mkdir(exist_ok=True)
        (copy / extra_file).write_text("select 1")
        monkeypatch.setattr(assets, "LIBRARY", copy)
        return build_layer(DEFAULT)

    source = shutil.copytree(assets.LIBRARY, tmp_path / assets.LIBRARY.name)
    original = build_copy("first", "__pycache__/stray.pyc")
    assert build_copy("moved", ".DS_Store") == original
    edited = build_copy("edited", "migrations/9999_more.sql")
    assert edited != original
    assert (edited / "python/captcha_pipeline/migrations/9999_more.sql").read_text() == "select 1"
    shutil.rmtree(edited)


def test_a_failed_build_says_why_and_leaves_nothing_to_reuse(monkeypatch, tmp_path):
    package = tmp_path / "broken"
    package.mkdir()
    (package / "worker.py").write_text("def handler(:")
    monkeypatch.setattr(assets, "FUNCTIONS", package)
    monkeypatch.setattr(assets, "BUILD", tmp_path / "build")
    here = "{}.{}".format(*sys.version_info)
    with pytest.raises(assets.BuildError, match=r"(?s)worker\.py.*SyntaxError"):
        build_functions(Runtime(here, "x86_64"), ROOT / "pipeline.toml")
    assert list((tmp_path / "build").iterdir()) == []
