"""The pytest plugin. It imports nothing of the pipeline until a test asks for its fixture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from captcha_pipeline_testing.databases import Databases
    from captcha_pipeline_testing.running import RunningPipeline


@pytest.fixture(scope="session")
def _captcha_pipeline_databases(tmp_path_factory: pytest.TempPathFactory) -> Iterator["Databases"]:
    from captcha_pipeline_testing.databases import temporary_postgres

    with temporary_postgres(tmp_path_factory.mktemp("captcha-pipeline-postgres")) as databases:
        yield databases


@pytest.fixture
def captcha_pipeline(
    _captcha_pipeline_databases: "Databases", tmp_path_factory: pytest.TempPathFactory
) -> Iterator["RunningPipeline"]:
    """A running pipeline with an empty database, a simulated site and provider, and a `client` for it."""
    from captcha_pipeline_testing.running import running_pipeline

    folder = tmp_path_factory.mktemp("captcha-pipeline")
    with _captcha_pipeline_databases.new() as database_url, running_pipeline(database_url, folder) as pipeline:
        yield pipeline
