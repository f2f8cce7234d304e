import pytest

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.sheets import JobFile, SheetMapping


@pytest.fixture
def read(tmp_path):
    """The jobs in a file of this content. In text, URL stands for a page's address."""

    def read(content, name="jobs.csv", **options):
        if isinstance(content, str):
            content = content.replace("URL", "https://app.example.test/contact").encode()
        (tmp_path / name).write_bytes(content)
        with JobFile(tmp_path / name, SheetMapping(**options)) as jobs:
            return list(jobs)

    return read


@pytest.fixture
def refusal(read, tmp_path):
    """The error for such a file, without its folder."""

    def refusal(*arguments, **options):
        with pytest.raises(UserError) as caught:
            read(*arguments, **options)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refusal
