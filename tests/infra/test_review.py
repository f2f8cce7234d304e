"""What AWS's own checkers make of every variant."""

import json
import re

from tests.infra.template import cfn_lint


def findings(folder):
    reports = json.loads((folder / "validation-report.json").read_text())["pluginReports"]
    return [violation["ruleName"] for report in reports for violation in report["violations"]]


def test_cdk_nag_finds_nothing_that_lacks_a_stated_reason(synthesized, templates):
    assert any("SQS3" in rule for rule in findings(synthesized / "careless"))
    assert {name: findings(template.folder) for name, template in templates.items()} == {name: [] for name in templates}


def test_synth_warns_only_of_alarms_and_notices_that_would_reach_nobody(templates):
    for name, template in templates.items():
        [metadata] = template.folder.glob("*.metadata.json")
        warnings = set(re.findall(r'"aws:cdk:warning",\s*"data": "(.{21})', metadata.read_text()))
        assert warnings == {"notify_url is a crede" if name == "tuned" else "No alarm_email is set"}


def test_synth_warns_of_old_rds_roots(synthesized):
    [metadata] = (synthesized / "edited_sql_and_old_roots").glob("*.metadata.json")
    assert re.search(r'"aws:cdk:warning",\s*"data": "The RDS root certificates .* date from', metadata.read_text())


def test_cfn_lint_passes(templates):
    assert cfn_lint(*templates.values()) == ""
