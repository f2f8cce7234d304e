"""Trouble at single targets while the others go on, and the operator who deals with holds."""

from captcha_pipeline.operations.actions import operate
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_testing.simulators import Status
from tests.chaos.workload import target_of

HANDFUL = 20  # breakers.target_misses, and what can be in flight at the mistyped target
HELD = "SELECT substr(key, 6) FROM captcha_gates WHERE key LIKE 'hold:%'"
FAILED_BY_OUTAGE = """
    SELECT DISTINCT job_id FROM captcha_history
    WHERE job_id LIKE 'down-%' AND state = 'failed' AND detail LIKE '%503%'"""


class Troubles:
    """`mistyped` has a wrong success rule, which is fixed only once every other target's jobs have ended.

    `down` gets its jobs as an outage begins, which lasts for a third of the other targets' jobs.
    """

    def __init__(self, storm, sites, jobs, database, query, fixed_settings):
        self._storm, self._sites, self._jobs, self._query = storm, sites, jobs, query
        self._fixed_settings = fixed_settings
        self._operator = Pipeline(fixed_settings, database, "", send_wakes=None)
        self._outage = None
        self._spoiled = None
        self._script = [(0.1, self._send_mistyped), (0.25, self._begin_outage), (0.6, self._end_outage)]
        self._script.append((1, self._fix_rule))
        self.jobs_sent = 0

    def go_on(self, share_ended):
        """`share_ended` leaves the mistyped target out. May raise what a database outage does, and is called again."""
        while self._script and share_ended >= self._script[0][0]:
            self._script.pop(0)[1]()
        is_fixed = not self._script and self._storm.is_up_to_date
        for (target,) in self._query(HELD):
            if target != "mistyped" or is_fixed:  # the storm can cause a hold too
                operate(self._operator, {"action": "resume", "target": target})
                self._storm.counts["holds lifted"] += 1

    def findings(self):
        return {
            f"spoiled by a wrong rule, beyond {HANDFUL}": set(self.spoiled[HANDFUL:]),
            "failed by their target's outage": {job_id for (job_id,) in self._query(FAILED_BY_OUTAGE)},
        }

    @property
    def spoiled(self):
        """The jobs that were posted under the wrong rule."""
        return self._mistyped_posts() if self._spoiled is None else self._spoiled

    def _mistyped_posts(self):
        return [post.job_id for post in self._sites["mistyped"].posts()]

    def _send(self, target):
        bodies = [body for job_id, body in self._jobs.items() if target_of(job_id) == target]
        self._storm.queue.send(bodies)
        self.jobs_sent += len(bodies)

    def _send_mistyped(self):
        self._send("mistyped")

    def _begin_outage(self):
        self._outage = self._sites["down"].inject("page", Status(503), times=None)
        self._send("down")

    def _end_outage(self):
        self._sites["down"].clear(self._outage)

    def _fix_rule(self):
        self._spoiled = self._mistyped_posts()
        self._storm.settings = self._fixed_settings
