"""Weeks of seeded office edits. OFFICE_SEEDS=200 tries more of them."""

import csv
import os
import random
import re
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from tests.batches.office import rows_in

WEEKS = 7


class Clerk:
    """A row's name stays with it for good, and its message is what gets edited."""

    def __init__(self, office, folders, root, seed):
        self.office, self.folders, self.root, self.random = office, folders, root, random.Random(seed)
        self.rows, self.results, self.state = [], None, ()
        self.numbers = count()
        self.new_folder()

    def add(self, gap=0):
        for _ in range(self.random.randint(1, 3)):
            job_id = max((int(row["job_id"]) for row in self.rows), default=0) + 1 + gap
            self.rows.append({"job_id": f"{job_id:03}", "name": f"client {next(self.numbers)}", "message": "first"})

    def sort(self):
        self.random.shuffle(self.rows)

    def renumber(self):
        self.sort()
        for number, row in enumerate(self.rows, 1):
            row["job_id"] = f"{number:03}"

    def lose_zeros(self):
        for row in self.rows:
            row["job_id"] = row["job_id"].lstrip("0")

    def edit(self):
        self.random.choice(self.rows)["message"] = f"edit {next(self.numbers)}"

    def delete(self):
        if len(self.rows) > 1:
            self.rows.remove(self.random.choice(self.rows))

    def new_folder(self):
        (folder := self.root / f"folder-{next(self.numbers)}").mkdir()
        os.chdir(folder)
        self.state = ()

    def copy_the_folder(self):
        os.chdir(self.folders.copy(Path.cwd(), self.root / f"copy-{next(self.numbers)}"))
        self.state = ()

    def go_back_to_an_old_folder(self):
        os.chdir(self.random.choice(sorted(self.root.iterdir())))
        self.state = ()

    def take_the_results(self):
        self.rows = self.results or self.rows

    def file(self, *flags):
        """Does what a stop says, short of --allow-repeats."""
        for _ in range(len(self.rows) + 2):
            result = self._run(flags)
            if result.exit_code != 2:
                self.results = rows_in()
                return
            if named := re.search(r"To go on with that record, add --state (\S+)", result.stderr):
                self.state = ("--state", named[1])
                continue
            repeats = re.findall(r": job (\d+) (?:has the same content|differs only)", result.stderr)
            assert repeats, result.stderr
            self.rows = [row for row in self.rows if row["job_id"] not in repeats]
            self.add(gap=next(self.numbers))
        raise AssertionError("the stops did not end")

    def _run(self, flags):
        Path("out.csv").unlink(missing_ok=True)
        with Path("jobs.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in self.rows for key in row)))
            writer.writeheader()
            writer.writerows(self.rows)
        return self.office.file(None, *self.state, *flags)


@pytest.mark.parametrize("seed", range(int(os.environ.get("OFFICE_SEEDS", "2"))))
def test_no_row_is_filed_twice_and_no_unfiled_row_is_called_succeeded(make_office, folders, tmp_path, seed):
    office = make_office("default")
    clerk, site = Clerk(office, folders, tmp_path, seed), office.rig.site
    edits = [clerk.sort, clerk.renumber, clerk.renumber, clerk.lose_zeros, clerk.edit, clerk.delete]
    moves = [clerk.new_folder, clerk.copy_the_folder, clerk.go_back_to_an_old_folder]
    for _ in range(WEEKS):
        if clerk.random.random() < 0.4:
            clerk.take_the_results()
        clerk.add()
        for slip in [*clerk.random.sample(edits, 2), *clerk.random.sample(moves, clerk.random.randint(0, 1))]:
            slip()
        clerk.file(*(["--limit", "1"] if clerk.random.random() < 0.2 else []))

        posts = site.accepted()
        assert max(Counter((post.value("name"), post.value("message")) for post in posts).values(), default=0) <= 1
        receipts = {(post.value("name"), site.reference(post.job_id)) for post in posts}
        for row in clerk.results:
            if row["result.state"] == "succeeded":
                assert (row["name"], row["result.receipt"]) in receipts
            else:
                assert row["result.receipt"] == ""
    assert site.accepted()
