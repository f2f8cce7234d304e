"""The first filing teaches the rules: by `learn`, and at a terminal in `run`."""

import json
from pathlib import Path

from captcha_pipeline.config import Rule, load_settings
from captcha_pipeline.operations.actions import operate
from captcha_pipeline_client import learning, records
from captcha_pipeline_client.backends.place import Place
from tests.forms.site import reply
from tests.set_up.desk import FORM

ROWS = ("job_id,Amount", "A,11", "B,22", "C,33")
FILED = [("succeeded", "C-101"), ("succeeded", "C-102"), ("succeeded", "C-103")]


def test_a_target_with_no_rule_posts_one_job_and_learn_lets_the_rest_follow(desk):
    desk.declare("# Ours")
    assert (desk.run(*ROWS).exit_code, len(desk.site.posts)) == (3, 1)
    before = Path("pipeline.toml").read_text()
    assert "captcha-pipeline learn A" in desk.command("show", "A").stdout
    shown = desk.command("learn", "A").stdout
    assert all(text in shown for text in ("| Its reference is C-101.", "learn A --means filed", "--reference C-101"))
    for slip in (["--reference", "C-999"], ["--means", "refused"], ["--means", "filed", "--words", "is C-101"]):
        assert desk.command("learn", "A", *slip).exit_code == 2
    assert (Path("pipeline.toml").read_text(), desk.ends()[0]) == (before, ("unknown", None))

    assert desk.command("learn", "A", "--means", "filed", "--reference", "C-101").exit_code == 0
    assert "# Ours" in Path("pipeline.toml").read_text()
    assert (desk.run(*ROWS).exit_code, sorted(desk.ends()), len(desk.site.posts)) == (0, FILED, 3)


def test_at_a_terminal_run_asks_after_the_first_filing_and_goes_on(desk, at_a_terminal):
    desk.declare()
    result = desk.run(*ROWS, flags=["--out", "filed.csv"], input="1\n\n1\n")
    assert (result.exit_code, sorted(desk.ends()), len(desk.site.posts)) == (0, FILED, 3), result.output
    assert all(receipt in Path("filed.csv").read_text() for _, receipt in FILED)


def test_a_new_reply_joins_the_rule_and_settles_only_the_jobs_that_got_it(desk):
    desk.declare('success = { text = "Thank you" }', "max_concurrent = 1", r"receipt = { pattern = 'is (C-\d+)' }")
    desk.run(*ROWS[:3])
    desk.confirmation = FORM + "<p class=error>That amount is too high"
    desk.run(*ROWS)
    assert "Settled 2 jobs" in desk.command("learn", "B", "--means", "filed").stdout
    assert desk.ends() == [*FILED[:2], ("unknown", None)]
    assert desk.command("learn", "C", "--means", "refused").exit_code == 0
    target = load_settings().targets["claims"]
    assert target.success == (Rule(text="Thank you"), Rule(text="We have your claim"))
    assert (target.invalid, desk.ends()[2]) == (Rule(text="That amount is too high", status=200), ("failed", None))


def test_a_review_page_is_taught_as_a_step_and_the_job_is_filed_once(desk, at_a_terminal):
    desk.declare()
    desk.site.routes["/file"] = reply("<h1>We have your claim</h1>")
    desk.confirmation = "<h1>Please review</h1><form method=post action=/file><button>Confirm</button></form>"
    result = desk.run(*ROWS[:2], input="4\n\n1\n\n2\n")
    assert (result.exit_code, desk.ends()) == (0, [("succeeded", None)]), result.output
    assert [post.path for post in desk.site.posts] == ["/send", "/send", "/file"]


def test_a_filed_job_teaches_the_reference_from_its_kept_confirmation(desk):
    desk.declare('success = { text = "We have your claim" }', "record_days = 1")
    desk.run(*ROWS[:2])
    desk.run(*ROWS[:3])
    assert desk.command("learn", "A", "--reference", "C-101").exit_code == 0
    assert desk.ends() == FILED[:2]


def test_a_checks_run_teaches_its_target_and_stays_as_it_ended(desk):
    desk.declare(f'[checks.claims]\nevery = "1h"\npageurl = "{desk.site.origin}/form"')
    assert desk.command("checks", "--run", "claims").exit_code == 1
    [[run_id]] = desk.sql("SELECT job_id FROM captcha_jobs")
    advice = desk.command("show", run_id).stdout
    assert ("checks claims" in advice, f"learn {run_id}" in advice, "resolve" in advice) == (True, True, False)
    assert desk.command("learn", run_id, "--means", "filed").exit_code == 0
    assert desk.command("checks", "--run", "claims").exit_code == 0


def test_each_step_works_through_the_admin_functions_json(desk):
    class AsOnAStack:
        def perform(self, operation):
            answer = operate(local.pipeline, json.loads(json.dumps(operation.as_event())))
            return operation.read_answer(json.loads(json.dumps(answer)))

    desk.declare("record_days = 1")
    desk.run(*ROWS[:2])
    stack, config = AsOnAStack(), Path("pipeline.toml")
    with Place(database_url=desk.conninfo).open() as local:
        assert learning.lesson(stack, config, "A").references[0].value == "C-101"
        assert learning.teach(stack, config, "A", "filed", reference=0).settled == ["A"]
        [record] = records.read_records(stack, records.find_jobs(stack, file="claims.csv"))
        assert (record.receipt, record.values[0].value, record.settlements[0].decision) == ("C-101", "11", "posted")
        assert records.forget(stack, ["A"]).forgotten == ["A"]


def test_a_wrong_answer_is_put_right_and_its_rule_is_taken_back(desk):
    desk.declare()
    desk.confirmation = FORM + "<h1>That amount is too high</h1>"
    desk.run(*ROWS[:2])
    assert desk.command("learn", "A", "--means", "filed", "--words", "too high").exit_code == 0
    assert "resolve --not-posted" in desk.command("learn", "A", "--means", "refused").stderr
    desk.command("resolve", "A", "--not-posted")
    assert (
        'success = { text = "too high" }'
        in desk.command("learn", "A", "--means", "refused", "--words", "too high").stdout
    )
    assert load_settings().targets["claims"].success is None


def test_a_form_that_comes_back_with_an_invalid_field_cannot_be_taught_as_filed(desk):
    desk.declare()
    desk.confirmation = FORM.replace("name=f1", "name=f1 aria-invalid=true") + "<p>Enter a number."
    desk.run(*ROWS[:2])
    assert "marked as invalid" in desk.command("learn", "A", "--means", "filed", "--words", "Enter a number").stderr
    assert desk.ends() == [("unknown", None)]


def test_a_forgotten_reference_is_taught_afterwards_though_no_values_are_kept(desk):
    desk.declare()
    desk.run(*ROWS)
    desk.command("learn", "A", "--means", "filed")
    assert desk.command("learn", "A", "--reference", "C-101").exit_code == 0
    assert (desk.run(*ROWS).exit_code, sorted(desk.ends())) == (0, FILED)


def test_the_forms_own_default_option_is_not_taught_as_the_sign_of_a_filing(desk):
    desk.declare()
    desk.confirmation = "<p>Flood</p><p>Kept for review</p>"
    desk.run("job_id,Amount", "A,1")
    taught = [desk.command("learn", "A", "--means", "filed", "--words", words) for words in ("Flood", "Kept for")]
    assert [result.exit_code for result in taught] == [2, 0]
    assert load_settings().targets["claims"].success.text == "Kept for"
