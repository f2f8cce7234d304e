"""Filing a file of jobs, alike on a state folder, a database and a stack.

with open_destination(place, settings) as destination:
    filing = start(plan(jobs, destination))
    filing.wait()
    write_results(results_file, filing.outcomes())
"""

from captcha_pipeline_client.batches.choices import Choices
from captcha_pipeline_client.batches.destination import Destination
from captcha_pipeline_client.batches.filing import Filing, Progress, start
from captcha_pipeline_client.batches.obstacles import Obstacle
from captcha_pipeline_client.batches.opening import open_destination
from captcha_pipeline_client.batches.planning import Plan, plan
from captcha_pipeline_client.batches.results import write_results
from captcha_pipeline_client.batches.review import Review, preview, reviews, rows_to_review
from captcha_pipeline_client.batches.rows import CHANGED, Kind, PlannedRow, RowOutcome
from captcha_pipeline_client.batches.stops import Stop

__all__ = [
    "CHANGED",
    "Choices",
    "Destination",
    "Filing",
    "Kind",
    "Obstacle",
    "Plan",
    "PlannedRow",
    "Progress",
    "Review",
    "RowOutcome",
    "Stop",
    "open_destination",
    "plan",
    "preview",
    "reviews",
    "rows_to_review",
    "start",
    "write_results",
]
