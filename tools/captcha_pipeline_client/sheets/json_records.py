"""Jobs in JSON: objects one after another, or in a list. Only a window of the file is ever in memory."""

import json
import re
from collections.abc import Iterator
from functools import partial

from captcha_pipeline.base.validation import Problem
from captcha_pipeline.model.job import JSON_DECODER, InvalidJob
from captcha_pipeline_client.sheets.mistakes import Mistake, Record
from captcha_pipeline_client.sheets.source import MAX_RECORD, TOO_LONG, Source

_SPACE = re.compile(r"[ \t\n]*")
_BETWEEN_MEMBERS = re.compile(r"[ \t\n,:]*")


def json_records(source: Source) -> Iterator[Record]:
    window = _Window(source)
    while char := window.peek():
        if char == "[":
            yield from _listed_records(source, window)
        elif isinstance(found := window.take_record(), Record):
            yield found
        else:
            source.note(found)
            window.skip_to_next_object()


def _listed_records(source: Source, window: "_Window") -> Iterator[Record]:
    window.advance(1)
    while window.peek() != "]":
        found = window.take_record()
        if isinstance(found, Mistake):
            source.give_up(found)
        yield found
        if window.peek() == ",":
            window.advance(1)
        elif window.peek() != "]":
            source.give_up(window.mistake("not JSON: a comma or the closing ] is missing. Is the file cut short?"))
    window.advance(1)


class _Window:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._text = ""
        self._at = 0
        self._place = (1, 1)
        self._ended = False

    def peek(self) -> str:
        """Moves to the next character that is not white space, and returns it."""
        while True:
            self._fill()
            if (char := self._text[self._at : self._at + 1]) not in (" ", "\t", "\n"):
                return char
            self.advance(_skip(_SPACE, self._text, self._at) - self._at)

    def advance(self, length: int) -> None:
        self._place = _after(self._place, self._text[self._at : self._at + length])
        self._at += length

    def take_record(self) -> Record | Mistake:
        try:
            data, end = JSON_DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            return self._syntax_mistake(error)
        except InvalidJob as error:
            return self.mistake(str(error))
        except (ValueError, RecursionError):
            return self.mistake("this job is nested too deeply, or has a number that is too long. Quote long numbers.")
        if end - self._at > MAX_RECORD:
            self._source.give_up(self.mistake(TOO_LONG))
        record = Record(data, self._place[0], partial(_locate, self._place, self._text[self._at : end]))
        self.advance(end - self._at)
        return record

    def skip_to_next_object(self) -> None:
        """To one that starts a line, as each does in JSON Lines."""
        while (found := self._text.find("\n{", self._at)) < 0 and not self._ended:
            self.advance(len(self._text) - self._at - 1)
            self._fill()
        self.advance((len(self._text) if found < 0 else found) - self._at)

    def mistake(self, text: str) -> Mistake:
        return Mistake(*self._place, text)

    def _syntax_mistake(self, error: json.JSONDecodeError) -> Mistake:
        cut_by_the_window = error.msg.startswith("Unterminated string") and not self._ended
        if cut_by_the_window or error.pos - self._at > MAX_RECORD:
            self._source.give_up(self.mistake(TOO_LONG))
        # Without trailing space, or a line that was cut short would be blamed on the next one.
        before = self._text[self._at : error.pos].rstrip()
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return Mistake(*_after(self._place, before), f"not JSON: {cause}. Check the quotes, commas and brackets here.")

    def _fill(self) -> None:
        """Keeps more than one record's limit ahead."""
        if self._ended or (ahead := len(self._text) - self._at) > MAX_RECORD:
            return
        pieces = [self._text[self._at :]]
        while ahead <= 2 * MAX_RECORD and not self._ended:
            pieces.append(self._source.read())
            ahead += len(pieces[-1])
            self._ended = not pieces[-1]
        self._text, self._at = "".join(pieces), 0


def _locate(start: tuple[int, int], text: str, problem: Problem) -> Mistake:
    """Points at the problem's key, or at the nearest thing that holds it."""
    key_at = value_at = 0
    for wanted in problem.path:
        member = next((member for key, member in _members(text, value_at) if key == wanted), None)
        if not member:
            break
        key_at, value_at = member
    return Mistake(*_after(start, text[:key_at]), str(problem))


def _members(text: str, at: int) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each key of the object at this offset, with the offsets of the key and of its value."""
    if text[at] != "{":
        return
    at += 1
    while text[key_at := _skip(_BETWEEN_MEMBERS, text, at)] != "}":
        key, at = JSON_DECODER.raw_decode(text, key_at)
        value_at = _skip(_BETWEEN_MEMBERS, text, at)
        yield key, (key_at, value_at)
        _, at = JSON_DECODER.raw_decode(text, value_at)


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    return match.end() if (match := pattern.match(text, at)) else at


def _after(place: tuple[int, int], text: str) -> tuple[int, int]:
    line, column = place
    breaks = text.count("\n")
    return (line + breaks, len(text) - text.rfind("\n")) if breaks else (line, column + len(text))
