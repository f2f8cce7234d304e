"""What CSV files and workbooks share: a header, then one row a job, among rows that are none."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.config.sheet_mapping import SheetMapping
from captcha_pipeline.model.job import InvalidJob
from captcha_pipeline_client.sheets.columns import Columns
from captcha_pipeline_client.sheets.formulas import unescape_formulas
from captcha_pipeline_client.sheets.header import Row, header_among, looks_like_a_job, no_header
from captcha_pipeline_client.sheets.mistakes import HiddenRows, Mistake, Mistakes, Record
from captcha_pipeline_client.sheets.result_columns import HIDDEN_MARK, TITLE_MARK, TOTALS_MARK, Result
from captcha_pipeline_client.sheets.row_messages import RowMessages
from captcha_pipeline_client.sheets.totals import Totals, is_a_totals_word

_LINES_SHOWN = 5
_REMOVE_THE_TOTALS = "Remove the row, or empty this cell so that it is left out."


class Role(Enum):
    TITLE = auto()
    HEADER = auto()
    SUBTITLE = auto()
    TOTALS = auto()
    HIDDEN = auto()


Keep = Callable[[int, Sequence[str], Role | str], None]  # a row's index, its texts, and its role or its job's id


class SheetRow(NamedTuple):
    """It is not empty, and reaches the last heading. Only a workbook can give more than its texts."""

    position: int
    line: int
    texts: list[str]
    plain: Mapping[int, str | None] = {}
    problems: Mapping[int, str] = {}  # by column, in words that follow "this cell"
    is_hidden: bool = False
    is_a_tables_totals: bool = False
    has_a_sum_formula: bool = False
    former_id: str | None = None


class Table:
    """`header` and `columns` are known once `records` has begun, and `notes` once it has ended."""

    header: Row
    columns: Columns
    separator = ","
    no_heading = "this cell has no heading. Name or remove its column."

    def __init__(self, mistakes: Mistakes, mapping: SheetMapping, keep: Keep) -> None:
        self.mistakes, self.mapping, self.keep = mistakes, mapping, keep
        self.name = mapping.sheet or "Jobs"
        self.notes: list[str] = []
        self._hidden_lines: list[int] = []
        self._totals_lines: list[int] = []
        self._last_job_line: int | None = None

    def records(self) -> Iterator[Record]:
        yield from self._records()
        if (line := self._last_job_line) and self._totals.last_row_is_totals():
            text = f"this last row adds up those above, like a row of totals. {_REMOVE_THE_TOTALS}"
            self.mistakes.note(Mistake(line, self.columns.id_index + 1, f"{text} If it is a job, move it up."))
        self.mistakes.raise_mistakes()
        if self._totals_lines:
            self.notes.append(f"Left out as totals: {self._listed(self._totals_lines)}.")
        if self._hidden_lines:
            self._account_for_hidden_rows()

    def _records(self) -> Iterator[Record]:
        raise NotImplementedError

    def find_header(self, rows: Sequence[Row]) -> None:
        if not (header := header_among(rows, self.mapping)):
            self.mistakes.give_up(Mistake(1, 1, no_header(rows, self.mapping, self.mistakes.line_word)))
        self.header = header
        self.columns = columns = Columns(header.cells, header.line, self.mapping, self.mistakes)
        self._folded_header = _folded(header.cells)
        self._messages = RowMessages(columns, self.mapping)
        self._totals = Totals(columns.id_index, {*columns.named} - {*columns.keys.values(), *columns.results.values()})
        if self.mapping.pageurl is None and "pageurl" not in columns.keys:
            text = "there is no column pageurl. Add it, or give one for all with --pageurl."
            self.mistakes.note(Mistake(header.line, 1, text))

    def refuse_jobs_above(self, head: list[Row]) -> None:
        """Ends the reading if the header or the rows above it hold a mistake."""
        below = [row for row in head if row.line > self.header.line]
        for row in head:
            if row.line < self.header.line and looks_like_a_job(row, self.columns, below):
                text = f"looks like a job, above the header on {self.mistakes.line_word} {self.header.line}."
                self.mistakes.note(Mistake(row.line, 1, f"{text} Move or remove it."))
        self.mistakes.raise_mistakes()

    def unescaped(self, texts: list[str]) -> list[str]:
        """A file from --out gives the jobs that it was made from."""
        return [unescape_formulas(text) for text in texts] if self.columns.results else texts

    def record(self, row: SheetRow) -> Record | None:
        columns, job_id = self.columns, row.texts[self.columns.id_index].strip()
        earlier = columns.result_in(row.texts) if columns.results else None
        role = self._role(row, job_id, earlier or Result())
        for at in row.problems if role is Role.HIDDEN else ():  # so that a copy in CSV is refused in its turn
            row.texts[at] = "#VALUE!"
        self.keep(row.position, row.texts, role or job_id)
        if role in (Role.HEADER, Role.TITLE):
            self._has_only_named_cells(row)
        if role or not (self._has_only_named_cells(row) and self._is_no_totals(row, job_id) and self._is_sound(row)):
            return None
        try:
            message = self._messages.message(row.texts, row.plain)
        except InvalidJob as error:
            for problem in error.problems:
                self.mistakes.note(columns.locate(row.line, problem))
            return None
        return Record(message, row.line, partial(columns.locate, row.line), earlier, row.former_id)

    def _role(self, row: SheetRow, job_id: str, earlier: Result) -> Role | None:
        """None for a row that should be a job."""
        if row.line == self.header.line or job_id.casefold() == self._folded_header[self.columns.id_index]:
            if row.line != self.header.line and _folded(row.texts) != self._folded_header:  # else joined files
                text = "is a second header, with other columns. Keep one table a file."
                self.mistakes.give_up(Mistake(row.line, 1, text))
            self._note_cells(row.line, row.problems)
            return Role.HEADER
        if earlier.state == TITLE_MARK:
            return Role.SUBTITLE
        is_marked = row.is_a_tables_totals or earlier.state == TOTALS_MARK
        if is_marked or (not job_id and (row.has_a_sum_formula or self._totals.is_plainly_totals(row.texts))):
            self._totals_lines.append(row.line)
            self._totals.start_a_group()
            return Role.TOTALS
        if not (job_id or row.problems or any(row.texts[at].strip() for at in self.columns.used)):
            return Role.TITLE  # only a note, or an old result
        if row.is_hidden or earlier.state == HIDDEN_MARK:
            self._hidden_lines.append(row.line)
            return None if self.mapping.hidden_rows == "include" else Role.HIDDEN
        return None

    def _has_only_named_cells(self, row: SheetRow) -> bool:
        columns = self.columns
        for at, text in enumerate(row.texts) if len(row.texts) > len(columns.named) else ():
            if text.strip() and (at > columns.named[-1] or not columns.headings[at]):
                self.mistakes.note(Mistake(row.line, at + 1, self.no_heading))
                return False
        return True

    def _is_no_totals(self, row: SheetRow, job_id: str) -> bool:
        may_be_subtotal = " " in job_id and self._totals.is_plainly_totals(row.texts)
        if not (row.has_a_sum_formula or may_be_subtotal or is_a_totals_word(job_id)):
            if job_id:
                self._totals.add(row.texts)
                self._last_job_line = row.line
            return True
        self._last_job_line = None
        self._totals.start_a_group()
        what = "has a formula that adds up those above, like" if row.has_a_sum_formula else "looks like"
        text = f"this row {what} a row of totals. {_REMOVE_THE_TOTALS}"
        self.mistakes.note(Mistake(row.line, self.columns.id_index + 1, text))
        return False

    def _is_sound(self, row: SheetRow) -> bool:
        self._note_cells(row.line, problems := {**self._messages.problems(row.texts), **row.problems})
        return not problems

    def _note_cells(self, line: int, problems: Mapping[int, str]) -> None:
        for at, why in problems.items():
            self.mistakes.note(Mistake(line, at + 1, f"this cell {why}"))

    def _account_for_hidden_rows(self) -> None:
        rows = f"{counted(len(self._hidden_lines), 'hidden or filtered row')} ({self._listed(self._hidden_lines)})"
        if self.mapping.hidden_rows is None:
            raise HiddenRows(
                f"{self.mistakes.file_name} has {rows}. "
                "Give --hidden-rows include to file such rows, or --hidden-rows skip to leave them out."
            )
        self.notes.append(f"{'Included' if self.mapping.hidden_rows == 'include' else 'Left out'}: {rows}.")

    def _listed(self, lines: list[int]) -> str:
        numbers = [*map(str, lines[:_LINES_SHOWN]), *["..."] * (len(lines) > _LINES_SHOWN)]
        return f"{self.mistakes.line_word}{'s' * (len(lines) > 1)} {', '.join(numbers)}"


def _folded(cells: Sequence[str]) -> list[str]:
    folded = [cell.strip().casefold() for cell in cells]
    while not folded[-1]:
        folded.pop()
    return folded
