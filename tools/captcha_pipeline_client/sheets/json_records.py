"""Jobs in JSON: objects one after another, or in a list."""

import json
import re
from collections.abc import Iterator
from functools import partial

from captcha_pipeline.base.validation import Problem
from captcha_pipeline.model.job import JSON_DECODER, InvalidJob
from captcha_pipeline_client.sheets.mistakes import Mistake, Record
from captcha_pipeline_client.sheets.source import Source

_NOT_SPACE = re.compile(r"[^ \t\n]|\Z")


def json_records(source: Source) -> Iterator[Record]:
    jobs = _Jobs("".join(iter(source.read, "")))
    while char := jobs.peek():
        if char == "[":
            yield from _listed_records(source, jobs)
        elif isinstance(found := jobs.take(), Record):
            yield found
        else:
            source.note(found)
            jobs.skip_to_next_line_with_an_object()


def _listed_records(source: Source, jobs: "_Jobs") -> Iterator[Record]:
    jobs.at += 1
    while jobs.peek() != "]":
        if isinstance(found := jobs.take(), Mistake):
            source.give_up(found)
        yield found
        if jobs.peek() == ",":
            jobs.at += 1
        elif jobs.peek() != "]":
            source.give_up(
                Mistake(*jobs.place(), "not JSON: a comma or the closing ] is missing. Is the file cut short?")
            )
    jobs.at += 1


class _Jobs:
    """Decodes one job at a time, so that each has its line."""

    def __init__(self, text: str) -> None:
        self._text, self.at = text, 0
        self._line, self._line_start, self._counted_to = 1, 0, 0

    def peek(self) -> str:
        """Moves to the next character that is not white space, and returns it."""
        self.at = next(_NOT_SPACE.finditer(self._text, self.at)).start()
        return self._text[self.at : self.at + 1]

    def place(self) -> tuple[int, int]:
        self._line += self._text.count("\n", self._counted_to, self.at)
        self._line_start = self._text.rfind("\n", self._counted_to, self.at) + 1 or self._line_start
        self._counted_to = self.at
        return self._line, self.at - self._line_start + 1

    def take(self) -> Record | Mistake:
        start = self.place()
        try:
            data, self.at = JSON_DECODER.raw_decode(self._text, self.at)
        except json.JSONDecodeError as error:
            # Without trailing space, or a line that was cut short would be blamed on the next one.
            self.at += len(self._text[self.at : error.pos].rstrip())
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            return Mistake(*self.place(), f"not JSON: {cause}. Check the quotes, commas and brackets here.")
        except InvalidJob as error:
            return Mistake(*start, str(error))
        except (ValueError, RecursionError):
            return Mistake(
                *start, "this job is nested too deeply, or has a number that is too long. Quote long numbers."
            )
        return Record(data, start[0], partial(_at, start))

    def skip_to_next_line_with_an_object(self) -> None:
        self.at = self._text.find("\n{", self.at) + 1 or len(self._text)


def _at(start: tuple[int, int], problem: Problem) -> Mistake:
    return Mistake(*start, str(problem))
