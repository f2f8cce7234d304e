"""A sign-in and one form, whose pages a test replaces. It is visited with no database."""

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.model.verdict import Verdict
from captcha_pipeline.sites.visits import Visits
from tests.forms.site import redirect, reply
from tests.portals.portal import PASSWORD

SIGN_IN_FORM = "<form method=post action=/session><input name=user><input type=password name=secret></form>"


class SmallPortal:
    def __init__(self, site):
        self.site, self.sign_ins = site, 0
        self.form = lambda handler: "<form method=post action=/send><input name=note></form>"
        site.routes |= {"/login": reply(SIGN_IN_FORM), "/session": self.start_session, "/form": self._show_form}
        self.declare()

    def target(self, **keys):
        account = {"pageurl": f"{self.site.origin}/login", "user": "clerk", "signed_in": {"text": "Sign out"}}
        table = {"origins": [self.site.origin], "authorization": "A test's own server", "max_per_minute": 60_000}
        return table | {"success": {"text": "Thank you"}, "sign_in": account} | keys

    def declare(self, password=PASSWORD, ledger=None, **keys):
        settings = Settings.model_validate({"targets": {"portal": self.target(**keys)}})
        self.visits = Visits(settings, ledger, passwords=lambda _: password)

    @property
    def filings(self):
        return [post for post in self.site.posts if post.path == "/send"]

    def start_session(self, handler):
        self.sign_ins += 1
        redirect("/form", Set_Cookie=f"sid=s{self.sign_ins}")(handler)

    def file(self, **fields):
        job = parse_job({"job_id": "a", "pageurl": f"{self.site.origin}/form", "type": "none", "fields": fields})
        with self.visits.start(job, "portal") as visit:
            while True:
                visit.open(Deadline.after(60))
                if (result := visit.post(None, Deadline.after(60))).verdict is not Verdict.NEXT_STEP:
                    return result

    def _show_form(self, handler):
        is_signed_in = "sid=" in handler.headers.get("Cookie", "")
        (reply(f"<a>Sign out</a>{self.form(handler)}") if is_signed_in else redirect("/login"))(handler)
