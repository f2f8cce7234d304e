"""Drawn sites, through the real pipeline: no second filing, and no end that the site's own record contradicts."""

from collections import Counter
from html import escape
from random import Random

from captcha_pipeline.config import Settings
from tests.forms.site import reply, reset
from tests.promises.stage import Stage

SITES = 120
NOTE = "Was it successful? Try again if not. Please review"  # the job's own value, which sites repeat
BEFORE_ANY_APPLICATION = (401, 405, 411, 413, 414, 415, 431)
STATUSES = (
    *[200] * 10,
    *[302] * 6,
    201,
    204,
    301,
    303,
    307,
    400,
    400,
    403,
    404,
    406,
    409,
    419,
    422,
    422,
    500,
    502,
    503,
)
# What any page may have, whether or not the post was stored.
NOISE = (
    "<p>An unsuccessful booking is not charged.</p>",
    "<p class=done style='display:none'>It was successful.</p>",
    "<p class=bad hidden>Try again.</p>",
    f"<p>You wrote: {escape(NOTE)}</p>",
    "<p>Please review our terms.</p>",
    "<h1>Error</h1>",
    "{form}",
    "<p>Please review the copy that we mailed.</p>{form}",
)


class DrawnSite:
    """It never lies outright: only a stored post gets the words of success, and only another those of a refusal."""

    def __init__(self, number, server):
        chance = Random(number)
        self.server, self.home, self.filings = server, f"/s{number}", 0
        self.stores, self.steps = chance.random() < 0.55, chance.choice([0, 0, 1, 2])
        self.step_status = chance.choice([200, 422])
        self.status = chance.choice(STATUSES + ((429,) if self.stores else BEFORE_ANY_APPLICATION[::2]))
        own = ["/orders", "/orders/17"] * 2 if self.stores else []
        self.location = chance.choice(["/orders/new", "/orders/login", "/elsewhere", "/missing", *own])
        parts = chance.sample(NOISE, chance.randint(0, 3))
        if self.stores and self.status in (400, 422, 429):  # with the form, these are a refusal
            parts = [part.replace("{form}", "") for part in parts]
        if chance.random() < 0.6:
            parts.append("<p class=done>It was successful.</p>" if self.stores else "<p class=bad>Try again.</p>")
        self.page, self.is_cut_off, self.has_flash = "".join(parts), chance.random() < 0.05, False
        success = [{"text": "successful"}, {"selector": ".done"}, {"redirect": f"{self.home}/orders"}, {"status": 200}]
        refusals = [{}, {"failure": {"text": "Try again"}}, {"invalid": {"selector": ".bad"}}]
        self.rules = {"success": chance.choice(success), **chance.choice(refusals)}
        if self.steps or chance.random() < 0.3:
            self.rules["next_step"] = {"text": "Please review"}
        pages = {f"/orders{path}": self.show_page for path in ("", "/17")} | {"/elsewhere": self.show_page}
        pages |= {"/orders/new": self.show_form, "/orders/login": reply("<input type=password>"), "/send": self.take}
        server.routes |= {self.home + path: answer for path, answer in pages.items()}

    def form(self, step=0):
        controls = f"<input type=hidden name=step value={step}><input name={f'more{step}' if step else 'note'}>"
        csrf = f"<input type=hidden name=csrf value=c{len(self.server.requests)}>"
        return f"<form method=post action={self.home}/send>{csrf}{controls}</form>"

    def show_form(self, handler):
        flash, self.has_flash = self.page.replace("{form}", "") if self.has_flash else "", False
        reply(flash + self.form())(handler)

    def show_page(self, handler, status=200):
        reply(f"<title>Shop</title>{self.page}".replace("{form}", self.form()) * (status != 204), status)(handler)

    def take(self, handler):
        step = int(dict(self.server.requests[-1].fields)["step"])
        if step < self.steps:
            reply(f"<h1>Please review part {step + 1}</h1>{self.form(step + 1)}", self.step_status)(handler)
            return
        self.filings += self.stores
        if self.is_cut_off:
            reset(handler)
        elif 300 <= self.status < 400:
            self.has_flash = self.location == "/orders/new"
            reply(status=self.status, Location=self.home + self.location)(handler)
        else:
            self.show_page(handler, self.status)


def test_no_drawn_site_is_filed_at_twice_or_judged_against_its_record(make_rig, site):
    drawn = {f"s{number}": DrawnSite(number, site) for number in range(SITES)}
    common = {"origins": [site.origin], "authorization": "A test's own server", "max_per_minute": 60_000}
    rig = make_rig(provider={"max_attempts": 2})
    rig.table["targets"] = {name: common | one.rules | {"paths": [f"/{name}/"]} for name, one in drawn.items()}
    rig.settings = Settings.model_validate(rig.table)
    job = {"type": "none", "fields": {"note": NOTE}}
    stage = Stage(rig)
    for name in drawn:
        stage.send(job | {"job_id": name, "pageurl": f"{site.origin}/{name}/orders/new"})
        stage.drain()
    stage.finish()

    states = dict(rig.sql("SELECT job_id, state FROM captcha_jobs"))
    allowed = {"succeeded": (1,), "failed": (0,), "unknown": (0, 1)}
    wrong = {name: (states[name], vars(one)) for name, one in drawn.items() if one.filings not in allowed[states[name]]}
    assert wrong == {}
    assert min(Counter(states.values())[state] for state in allowed) >= SITES // 20  # doubting all would pass too
