"""A folder with settings and a sheet, a site with no CAPTCHA, and the command line on a real database."""

from itertools import count
from pathlib import Path

import psycopg

from tests.cli.terminal import command, json_lines
from tests.forms.site import reply

FORM = """<form method=post action=/send enctype=multipart/form-data><input type=hidden name=csrf value=a-hidden-value>
<label>Amount <input name=f1></label>
<label>Kind <select name=f2><option value=7>Flood<option value=8>Fire</select></label>
<label>Note <textarea name=f3></textarea></label><label>Secret word <input type=password name=f4></label>
<input type=hidden name=f5 value=0><label><input type=checkbox name=f5 value=1> Urgent</label>
<label>Scan <input type=file name=f6></label><button>Send</button></form>"""


class Desk:
    def __init__(self, site, conninfo):
        self.site, self.conninfo = site, conninfo
        self._numbers = count(101)
        self.confirmation = "<h1>We have your claim</h1><p>Its reference is C-{number}.</p>"
        site.routes |= {"/form": reply(FORM), "/send": self._answer}

    def _answer(self, handler):
        reply(self.confirmation.format(number=next(self._numbers)))(handler)

    def declare(self, *keys):
        """`keys` are lines of the target's table."""
        target = f'[targets.claims]\norigins = ["{self.site.origin}"]\nauthorization = "Their letter"\ntype = "none"'
        lines = ["[timing]\nsweep_interval = 0.05\nretry_delay = 0.05", target, "max_per_minute = 60000", *keys, ""]
        Path("pipeline.toml").write_text("\n".join(lines))

    def command(self, *arguments, **options):
        return command(*arguments, "--database-url", self.conninfo, **options)

    def run(self, *rows, flags=(), **options):
        """The first row holds the headings."""
        Path("claims.csv").write_text("\n".join(rows) + "\n")
        return self.command("run", "claims.csv", "--pageurl", f"{self.site.origin}/form", *flags, **options)

    def records(self, *arguments):
        result = self.command("record", *arguments, "--json")
        assert result.exit_code == 0, result.output
        return json_lines(result)

    def ends(self):
        return [(job["state"], job["receipt"]) for job in json_lines(self.command("results", "--json"))]

    def sql(self, statement):
        with psycopg.connect(self.conninfo) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def all_that_is_stored(self):
        tables = self.sql("SELECT tablename FROM pg_tables WHERE tablename ~ '^captcha'")
        return str([self.sql(f"SELECT row::text FROM {table} row") for [table] in tables])
