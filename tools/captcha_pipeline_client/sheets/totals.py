"""Tells a row of totals from a job, in any language: its numbers add up those above, and it looks unlike them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import sqrt

from captcha_pipeline_client.sheets.amounts import may_be_a_number, readings

_WORDS = (
    "(?:grand |sub|sous-)?totals?|sum|totaux|totale?|totali|totaal|totalt|(?:gesamt|zwischen|end)?summe|gesamt|"
    "insgesamt|(?:gesamt|teil)?ergebnis|somme|somma|suma|summa|soma|razem|celkem|összesen|yhteensä|toplam|"
    "итого|всего|σύνολο|合計|合计|总计|總計|小計|小计|総計|합계|총계|المجموع|الإجمالي"
)
_IS_A_TOTALS_WORD = re.compile(f"(?:{_WORDS}) ?:?", re.IGNORECASE)
_HAS_A_TOTALS_WORD = re.compile(rf"\b(?:{_WORDS})\b", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_DURATION = re.compile(r"([0-9]{1,9}):([0-5][0-9])(?::([0-5][0-9]))?")
_ROWS_AT_A_TIME = 1000  # a column of them is added up far faster than each row


def is_a_totals_word(text: str) -> bool:
    return bool(_IS_A_TOTALS_WORD.fullmatch(text))


class _Sum:
    """Under both readings of 1.234, since a CSV file does not say which it means."""

    def __init__(self) -> None:
        self.count, self._with_point, self._with_comma = 0, 0.0, 0.0

    def add(self, number: tuple[float, float], times: int) -> None:
        self.count += times * any(number)
        self._with_point += times * number[0]
        self._with_comma += times * number[1]

    def equals(self, number: tuple[float, float]) -> bool:
        slack = 0.01 * sqrt(self.count) if number[0] % 1 and number[1] % 1 else 1e-6  # each cell is shown rounded
        is_near = abs(number[0] - self._with_point) <= slack or abs(number[1] - self._with_comma) <= slack
        return is_near and bool(number[0] and self.count)


class Totals:
    """Is given each job's row in turn."""

    def __init__(self, id_index: int, other_columns: Iterable[int]) -> None:
        self._id_index, self._columns = id_index, list(other_columns)
        self._always_filled = set(self._columns)
        self._sums = {at: _Sum() for at in self._columns}
        self._group_sums = {at: _Sum() for at in self._columns}  # since the last subtotal
        self._id_lengths: set[int] = set()
        self._ids_have_digits = True
        self._rows = 0
        self._waiting: list[Sequence[str]] = []
        self._last_adds_up = False

    def add(self, texts: Sequence[str]) -> None:
        self._waiting.append(texts)
        if len(self._waiting) >= _ROWS_AT_A_TIME:
            self._catch_up()

    def last_row_is_totals(self) -> bool:
        self._catch_up()
        return self._last_adds_up

    def is_plainly_totals(self, texts: Sequence[str]) -> bool:
        """Wherever it stands. A job whose id was forgotten must not pass for one."""
        job_id = texts[self._id_index].strip()
        if job_id and not _HAS_A_TOTALS_WORD.search(job_id):
            return False
        self._catch_up()
        labels, numbers = self._labels(texts), self._numbers(texts)
        if not job_id and len(labels) == 1 and is_a_totals_word(labels[0].strip()) and self._has_a_gap(texts):
            return bool(numbers)  # it need not add up: a filter may have left some rows out of it
        if len(labels) > 1 or not self._adds_up(numbers):
            return False
        if job_id:
            return not labels and self._has_a_gap(texts)
        if not labels:
            return self._has_a_gap(texts) or self._rows > 1
        is_no_chance = self._is_no_chance(numbers) or (self._has_a_gap(texts) and self._rows > 1)
        return is_no_chance or bool(_HAS_A_TOTALS_WORD.search(labels[0]))

    def start_a_group(self) -> None:
        self._catch_up()
        self._group_sums = {at: _Sum() for at in self._sums}

    def _catch_up(self) -> None:
        if not self._waiting:
            return
        (*others, last), self._waiting = self._waiting, []
        self._add_up(others)
        numbers = self._numbers(last)
        self._last_adds_up = self._adds_up(numbers) and (self._is_no_chance(numbers) or self._is_unlike_a_job(last))
        self._add_up([last])

    def _add_up(self, rows: list[Sequence[str]]) -> None:
        for at in self._columns:
            texts = Counter([row[at] for row in rows])
            if "" in texts:
                self._always_filled.discard(at)
            for text, times in texts.items():
                if number := _number(text):
                    self._sums[at].add(number, times)
                    self._group_sums[at].add(number, times)
        ids = [row[self._id_index].strip() for row in rows]
        self._id_lengths.update(map(len, ids))
        self._ids_have_digits = self._ids_have_digits and all(map(_DIGIT.search, ids))
        self._rows += len(rows)

    def _numbers(self, texts: Sequence[str]) -> dict[int, tuple[float, float]]:
        return {at: number for at in self._columns if (number := _number(texts[at]))}

    def _adds_up(self, numbers: dict[int, tuple[float, float]]) -> bool:
        return any(self._sums[at].equals(one) or self._group_sums[at].equals(one) for at, one in numbers.items())

    def _is_no_chance(self, numbers: dict[int, tuple[float, float]]) -> bool:
        return any(self._sums[at].count > 2 and self._sums[at].equals(one) for at, one in numbers.items())

    def _is_unlike_a_job(self, texts: Sequence[str]) -> bool:
        """Amounts of 10, 20 and 30 add up by chance, so a short sheet needs more than that."""
        job_id, labels = texts[self._id_index].strip(), self._labels(texts)
        if any(is_a_totals_word(label.strip()) for label in labels):
            return True
        if self._ids_have_digits and _DIGIT.search(job_id):
            return self._has_a_gap(texts) and len(labels) <= 1 and self._rows > 1
        if self._ids_have_digits:
            return self._has_a_gap(texts) or self._rows > 1
        is_odd_id = len(job_id) not in self._id_lengths
        if self._rows == 1:
            return self._has_a_gap(texts) and is_odd_id and not labels
        return not labels and (self._has_a_gap(texts) or is_odd_id)

    def _labels(self, texts: Sequence[str]) -> list[str]:
        return [texts[at] for at in self._columns if any(map(str.isalpha, texts[at])) and not _number(texts[at])]

    def _has_a_gap(self, texts: Sequence[str]) -> bool:
        return any(not texts[at].strip() for at in self._always_filled)


def _number(text: str) -> tuple[float, float] | None:
    if not may_be_a_number(text):
        return None
    with_point, with_comma = readings(text)
    if with_point or with_comma:
        return float(with_point or with_comma or 0), float(with_comma or with_point or 0)
    if ":" in text and (duration := _DURATION.fullmatch(text)):
        seconds = sum(int(part or 0) * unit for part, unit in zip(duration.groups(), (3600, 60, 1), strict=True))
        return seconds, seconds
    return None
