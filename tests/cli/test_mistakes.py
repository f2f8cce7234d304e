"""Ordinary mistakes, and `init`."""

import pytest

from captcha_pipeline.config import load_settings
from tests.cli.terminal import command


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("status", "holds no state"),
        ("status --config absent.toml", "absent.toml: no such file"),
        ("doctor", "captcha-pipeline init"),
        ("status --stack A --state b", "only one of"),
        ("status --stack=", "--stack is empty"),
        ("pause --region eu-west-1", "Add --stack"),
        ("doctor --stack A --config b.toml", "Remove --config"),
        ("results --state failed", "results --only failed"),
        ("results --csv --json", "not both"),
        ("show a --database-url nonsense", "cannot be read"),
        ("resolve a", "one of --posted, --retry and --not-posted"),
        ("resolve a --posted --retry", "one of --posted, --retry and --not-posted"),
        ("cancel", "either the jobs' ids or --target"),
        ("send jobs.csv --state here", "captcha-pipeline run"),
        ("run jobs.csv --set agree", "write it as NAME=VALUE"),
        ("run jobs.csv --map a=b --map a=c", "given twice"),
        ("run jobs.csv --date-format dd/mm/yyyy", "such as %d/%m/%Y"),
        ("run jobs.csv --date-format %d/%M/%Y", "The month is %m"),
        ("set-key", "export CAPTCHAAI_API_KEY"),
        ("redrive", "--retry-failed"),
        ("init", "Give the answer as a flag"),
        ("init --url http://app.example.test/", "must use https"),
        ("init --offline --url https://a.test --authorization a --success b --threads 99999", "provider.threads"),
        ("init --offline --url https://a.test --authorization a --success b --config absent/b.toml", "Cannot write"),
    ],
)
def test_a_mistake_gets_advice_and_status_2_and_leaves_nothing_behind(line, advice, tmp_path):
    result = command(*line.split())
    assert advice in result.stderr
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])


def test_init_asks_until_it_has_a_target_and_keeps_the_answers_as_text():
    basis = 'Letter "§ 4" from Zoë \\ {threads} 🙂'
    answers = ["portal.example.test", "https://Portal.example.test:8443/file?x=1", " ", basis]
    assert command("init", "--offline", "--max-per-minute", "6", input="\n".join(answers)).exit_code == 0
    target = load_settings().targets["portal-example"]
    assert (target.origins, target.paths) == (("https://portal.example.test:8443",), ("/file",))
    assert (target.authorization, target.max_per_minute) == (basis, 6)


def test_init_refuses_a_file_that_holds_no_settings_before_it_asks_anything(tmp_path):
    (tmp_path / "pipeline.toml").write_text("mine")
    result = command("init")
    assert (result.exit_code, result.stdout, (tmp_path / "pipeline.toml").read_text()) == (2, "", "mine")
