"""A provider that speaks CaptchaAI's in.php and res.php, and solves nothing: its answers are made up."""

import json
import random
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from math import inf
from typing import Literal

from captcha_pipeline_testing.simulators import siteverify, submissions
from captcha_pipeline_testing.simulators.faults import KeepPending, Unsolvable
from captcha_pipeline_testing.simulators.plan import Plan, Task
from captcha_pipeline_testing.simulators.simulator import Simulator
from captcha_pipeline_testing.simulators.wire import Request, Response

SolveTime = float | Callable[[random.Random], float]
WhenFull = Literal["queue", "ERROR_ZERO_BALANCE", "ERROR_NO_SLOT_AVAILABLE"]


class SimulatedProvider(Simulator):
    """The options are also attributes, which may be changed while it runs; `threads` is fixed.

    solve_time   seconds, a callable that draws them from the generator it is given (seeded by `seed`), or a mapping
                 of either by type (other types: 0). With `math.inf`, tasks stay pending until `finish`.
    weights      the threads that a task holds, by type (other types: 1)
    when_full    the code for a submit that does not fit, or "queue" to accept it silently. Only "queue" lets
                 `peak_weight` pass the plan; with a code, also check `turned_away`.
    plain        reply in plain text even to json=1
    integer_ids  give task ids as JSON integers, instead of as text with a leading zero
    read_once    forget a result once it was read
    threadsinfo  whether that action exists
    hcaptcha     whether that type is solved
    answer       makes a task's answer, for a site that is not simulated; the default is a random token
    score        what siteverify says of a reCAPTCHA v3 token

    It also stands in for the widgets' vendors: a site may check a token at any path that ends in /siteverify.
    """

    ENDPOINTS = ("submit", "poll", "threadsinfo", "siteverify", "other")

    def __init__(
        self,
        *,
        threads: int = 5,
        key: str = "51a7ed00c0ffee0051a7ed00c0ffee00",
        solve_time: SolveTime | Mapping[str, SolveTime] = 0,
        seed: int = 0,
        weights: Mapping[str, int] | None = None,
        when_full: WhenFull = "queue",
        plain: bool = False,
        integer_ids: bool = False,
        read_once: bool = False,
        threadsinfo: bool = True,
        hcaptcha: bool = False,
        answer: Callable[[Task], str] = lambda task: f"token-{secrets.token_hex(16)}",
        score: float = 0.9,
        latency: float = 0,
        port: int = 0,
    ) -> None:
        super().__init__(latency, port)
        self.key = key
        self.solve_time = solve_time
        self.weights = weights or {}
        self.when_full = when_full
        self.plain = plain
        self.integer_ids = integer_ids
        self.read_once = read_once
        self.threadsinfo = threadsinfo
        self.hcaptcha = hcaptcha
        self.answer = answer
        self.score = score
        self.turned_away = 0  # submits refused because the plan was full
        self._random = random.Random(seed)
        self._plan = Plan(threads)
        self._tasks: dict[str, Task] = {}
        self._answers: dict[str, Task] = {}
        self._polls: defaultdict[str, list[Request]] = defaultdict(list)

    @property
    def threads(self) -> int:
        return self._plan.threads

    @property
    def peak_weight(self) -> int:
        """The highest weighted sum of live tasks so far, silently queued ones included."""
        return self._plan.peak_weight

    def peak_tasks(self, type: str) -> int:
        """The most tasks of that type that were live at once."""
        return self._plan.peak_tasks[type]

    def submits(self, job_id: str | None = None) -> list[Request]:
        """Calls to in.php, whether or not they bought a task."""
        return self.requests("submit", job_id)

    def polls(self, task_id: str | None = None) -> list[Request]:
        with self._lock:
            return self.requests("poll") if task_id is None else list(self._polls.get(task_id, ()))

    def tasks(self, job_id: str | None = None) -> list[Task]:
        """The tasks bought, in order: all, or those of one job made by `SimulatedSite.job`."""
        with self._lock:
            self._plan.advance()
            if job_id is None:
                return list(self._tasks.values())
            return [self._tasks[submit.task_id] for submit in self.submits(job_id) if submit.task_id]

    def live_tasks(self) -> list[Task]:
        with self._lock:
            self._plan.advance()
            return list(self._plan.live.values())

    def finish(self, task: Task | None = None, *, solvable: bool = True) -> None:
        """Ends that task now, or all live ones."""
        with self._lock:
            self._plan.advance()
            for each in [task] if task else self.live_tasks():
                each.solvable &= solvable
                if each.id in self._plan.live:
                    self._plan.end(each, time.monotonic())
            self._signal()

    def occupy(self, threads: int) -> None:
        """Someone else with the same key now holds that many threads; 0 gives them back."""
        with self._lock:
            self._plan.advance()
            self._plan.foreign = threads
            self._plan.advance()

    def redeem(self, answer: str) -> Task | None:
        """For a site: the task that gave this answer out, the first time that it is shown; otherwise None."""
        with self._lock:
            task = self._answers.get(answer)
            if task is None or task.spent:
                return None
            task.spent = True
            return task

    def _describe(self, request: Request) -> None:
        action = request.value("action") if request.path == "/res.php" else None
        if request.path == "/in.php":
            request.endpoint = "submit"
            request.type, request.job_id = submissions.type_of(request), submissions.job_id_of(request)
        elif action == "get":
            request.endpoint, request.task_id = "poll", request.value("id")
            self._polls[request.task_id].append(request)
            if task := self._tasks.get(request.task_id):
                request.type, request.job_id = task.type, task.job_id
        elif request.path.rstrip("/").endswith("/siteverify"):
            request.endpoint = "siteverify"
        else:
            request.endpoint = "threadsinfo" if action == "threadsinfo" else "other"

    def _respond(self, request: Request) -> Response:
        self._plan.advance()
        if request.endpoint == "siteverify":
            return siteverify.answer(request, self._answers.get(request.value("response")), self.score)
        if request.path not in ("/in.php", "/res.php"):
            return Response(404, "<h1>Not found</h1>")
        if (key := request.value("key")) != self.key:
            return self._reply(request, "ERROR_KEY_DOES_NOT_EXIST" if len(key) == 32 else "ERROR_WRONG_USER_KEY")
        if request.endpoint == "submit":
            return self._submit(request)
        if request.endpoint == "poll":
            return self._poll(request)
        if request.endpoint == "threadsinfo" and self.threadsinfo:
            request.outcome = "OK"
            return Response(200, json.dumps({"threads": str(self.threads), "working_threads": self._plan.working}))
        return self._reply(request, "ERROR_BAD_PARAMETERS")

    def _submit(self, request: Request) -> Response:
        if request.type == "hcaptcha" and not self.hcaptcha:
            return self._reply(request, "ERROR_SERVER_ERROR")
        if flaw := submissions.flaw_in(request):
            return self._reply(request, flaw)
        type = str(request.type)
        weight = self.weights.get(type, 1)
        if self.when_full != "queue" and not self._plan.has_capacity(weight):
            self.turned_away += 1
            return self._reply(request, self.when_full)
        task_id = f"{'' if self.integer_ids else '0'}{1001 + len(self._tasks)}"
        seconds = inf if isinstance(request.fault, KeepPending) else self._draw_solve_time(type)
        parameters = {name: request.value(name) for name in {*request.query, *request.fields} - {"key", "body"}}
        task = Task(task_id, type, request.job_id, weight, seconds, parameters, submissions.image_of(request))
        task.solvable = not isinstance(request.fault, Unsolvable)
        task.answer = self.answer(task)
        self._tasks[task_id] = task
        self._plan.accept(task)
        request.task_id, request.accepted = task_id, True
        return self._reply(request, "OK", int(task_id) if self.integer_ids else task_id)

    def _draw_solve_time(self, type: str) -> float:
        seconds = self.solve_time.get(type, 0) if isinstance(self.solve_time, Mapping) else self.solve_time
        return seconds(self._random) if callable(seconds) else seconds

    def _poll(self, request: Request) -> Response:
        if not request.value("id").isdecimal():
            return self._reply(request, "ERROR_WRONG_ID_FORMAT")
        task = self._tasks.get(request.value("id"))
        if task is None or (self.read_once and task.reads):
            return self._reply(request, "ERROR_WRONG_CAPTCHA_ID")
        if isinstance(request.fault, Unsolvable):
            self.finish(task, solvable=False)
        if task.id in self._plan.live:
            return self._reply(request, "CAPCHA_NOT_READY")
        task.reads += 1
        if not task.solvable:
            return self._reply(request, "ERROR_CAPTCHA_UNSOLVABLE")
        if not task.spent:
            self._answers[task.answer] = task
        return self._reply(request, "OK", task.answer)

    def _reply(self, request: Request, code: str, value: str | int | None = None) -> Response:
        request.outcome = code
        if self.plain or request.value("json") != "1":
            return Response(200, code if value is None else f"OK|{value}")
        data = {"status": 0, "request": code} if value is None else {"status": 1, "request": value}
        return Response(200, json.dumps(data))
