"""What CSV files and workbooks share: a header, then one row a job."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import partial

from captcha_pipeline.model.job import InvalidJob
from captcha_pipeline_client.sheets.columns import RESULT_HEADINGS, Columns
from captcha_pipeline_client.sheets.formulas import unescape_formulas
from captcha_pipeline_client.sheets.header import Row, header_among, looks_like_a_job, no_header
from captcha_pipeline_client.sheets.layout import Layout
from captcha_pipeline_client.sheets.mistakes import Mistake, Mistakes, Record
from captcha_pipeline_client.sheets.workbooks.sheet import Area, Cell

TITLE_MARK = "title"  # as result.state: CSV cannot show that a title among the jobs was a merged cell


class Role(Enum):
    TITLE = auto()
    HEADER = auto()
    SUBTITLE = auto()


Keep = Callable[[int, Sequence[Cell], Role | str], None]  # a row's index, its cells, and its role or its job's id


class Table:
    """`header` and `columns` are known once `records` has begun, and `notes` once it has ended."""

    header: Row
    columns: Columns
    name = "Jobs"
    separator = ","
    merged: Sequence[Area] = ()
    no_heading = "this cell has no heading. Name or remove its column."

    def __init__(self, mistakes: Mistakes, layout: Layout, keep: Keep) -> None:
        self.mistakes, self.keep = mistakes, keep
        self.notes: list[str] = []
        self._layout = layout

    def records(self) -> Iterator[Record]:
        raise NotImplementedError

    def find_header(self, rows: Iterable[Row]) -> None:
        if not (header := header_among(rows, self._layout)):
            self.mistakes.give_up(Mistake(1, 1, no_header(self._layout, self.mistakes.line_word)))
        self.header = header
        self.columns = Columns(header.cells, header.line, self._layout, self.mistakes)
        self._folded_header = _folded(header.cells)
        if self._layout.needs_pageurl and "pageurl" not in self.columns.keys:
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

    def record(self, index: int, line: int, texts: list[str], cells: Sequence[Cell]) -> Record | None:
        """For a row that is not empty, and reaches the last heading."""
        columns, id_index = self.columns, self.columns.keys["job_id"]
        job_id = texts[id_index].strip()
        if len(texts) > len(columns.named):
            for at, text in enumerate(texts):
                if text.strip() and (at > columns.named[-1] or not columns.headings[at]):
                    self.mistakes.note(Mistake(line, at + 1, self.no_heading))
                    return None
        if line == self.header.line or job_id.casefold() == self._folded_header[id_index]:  # again, in joined files
            if line != self.header.line and _folded(texts) != self._folded_header:
                text = "is a second header, with other columns. Keep one table a file."
                self.mistakes.give_up(Mistake(line, 1, text))
            self.keep(index, cells, Role.HEADER)
        elif (state_at := columns.results.get(RESULT_HEADINGS[0])) is not None and texts[state_at] == TITLE_MARK:
            self.keep(index, cells, Role.SUBTITLE)
        elif not job_id and not any(texts[at].strip() for at in columns.used):  # only a note, or an old result
            self.keep(index, cells, Role.TITLE)
        else:
            self.keep(index, cells, job_id)
            try:
                return Record(columns.message(texts), line, partial(columns.locate, line))
            except InvalidJob as error:
                for problem in error.problems:
                    self.mistakes.note(columns.locate(line, problem))
        return None


def _folded(cells: Sequence[str]) -> list[str]:
    folded = [cell.strip().casefold() for cell in cells]
    while not folded[-1]:
        folded.pop()
    return folded
