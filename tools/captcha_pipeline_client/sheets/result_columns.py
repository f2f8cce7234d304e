"""The columns that a results file adds to a sheet."""

from typing import NamedTuple


class Result(NamedTuple):
    state: str = ""
    reason: str = ""
    receipt: str = ""
    site_message: str = ""
    filed_at: str = ""

    @property
    def may_be_filed(self) -> bool:
        return self.state in ("succeeded", "unknown", "changed")


RESULT_HEADINGS = tuple(f"result.{name}" for name in Result._fields)
# As result.state, these say what a CSV file cannot show: that a row was a merged title, a table's totals, or hidden.
TITLE_MARK, TOTALS_MARK, HIDDEN_MARK = "title", "totals", "hidden"
