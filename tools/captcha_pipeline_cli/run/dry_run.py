"""--dry-run: shows the plan, and how each row fits its form."""

from collections import defaultdict
from dataclasses import asdict, replace

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.config import Settings
from captcha_pipeline_cli.output.plans import describe, print_plan
from captcha_pipeline_cli.output.printing import print_json, print_table, say
from captcha_pipeline_cli.output.progress import progress
from captcha_pipeline_cli.run.batch import Batch
from captcha_pipeline_cli.run.signals import Signals
from captcha_pipeline_cli.views.passwords import ask_for_passwords
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches import Plan, Review, open_destination, plan, reviews, rows_to_review
from captcha_pipeline_client.batches.review import spare_columns
from captcha_pipeline_client.batches.stops import SpareColumns


def dry_run_file(batch: Batch, place: Place, settings: Settings | None = None) -> int:
    """Returns the exit status: 0 if every job fits its form, else 1. Raises UserError if the plan has a stop."""
    with Signals(), open_destination(place, settings, look_only=True) as destination:
        the_plan = plan(batch.jobs, destination, replace(batch.choices, compare_forms=False))
        if batch.may_ask:
            ask_for_passwords(destination.settings, the_plan.origins)
        if batch.has_a_saved_mapping and (spare := spare_columns(the_plan)):
            raise SpareColumns(batch.jobs.no_such_fields(batch.jobs.mapping.pageurl or "", dict.fromkeys(spare)), spare)
        describe(the_plan, batch.next_commands)
        all_fit = _print_lines(the_plan) if batch.as_json else _print_tables(the_plan)
    the_plan.raise_stops()
    return int(not all_fit)


def _print_lines(the_plan: Plan) -> bool:
    reviewed, found = {row.job_id for row in rows_to_review(the_plan)}, reviews(the_plan)
    all_fit, has_sample = True, False
    for row in the_plan.rows:
        if row.job_id not in reviewed and the_plan.choices.limit:
            continue
        review = next(found) if row.job_id in reviewed else Review(row.job_id)
        line = {"job_id": row.job_id, "plan": row.kind, "fits": not review.problems()} | asdict(review)
        print_json(line | {"sent": None} if has_sample else line)
        all_fit, has_sample = all_fit and not review.problems(), has_sample or bool(review.sent)
    return all_fit


def _print_tables(the_plan: Plan) -> bool:
    print_plan(the_plan)
    jobs_with: defaultdict[str, list[str]] = defaultdict(list)
    total, unfit, sample = len(rows_to_review(the_plan)), 0, None
    with progress("Compared", total) as show_progress:
        for done, review in enumerate(reviews(the_plan), 1):
            sample = sample or (review if review.sent else None)
            unfit += bool(problems := review.problems())
            for problem in problems:
                jobs_with[problem].append(review.job_id)
            show_progress(done)
    if sample and sample.sent:
        say(f"{sample.job_id} would send:")
        print_table(((one["label"], one["name"], one["value"]) for one in sample.sent), ("label", "field", "value"))
        say()
    if jobs_with:
        print_table(((len(ids), ids[0], text) for text, ids in jobs_with.items()), ("jobs", "first", "problem"))
        say()
    say(f"Fit their forms: {total - unfit:,} of {counted(total, 'job')}. Nothing was bought or posted.")
    return not unfit
