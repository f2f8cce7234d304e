"""Tells a row of totals from a job, in any language: its numbers add up those above, and it looks unlike them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import sqrt

from captcha_pipeline_client.sheets.amounts import readings

_WORDS = (
    "(?:grand |sub|sous-)?totals?|sum|totaux|totale?|totali|totaal|totalt|(?:gesamt|zwischen|end)?summe|gesamt|"
    "insgesamt|(?:gesamt|teil)?ergebnis|somme|somma|suma|summa|soma|razem|celkem|összesen|yhteensä|toplam|"
    "итого|всего|σύνολο|合計|合计|总计|總計|小計|小计|総計|합계|총계|المجموع|الإجمالي"
)
_IS_A_TOTALS_WORD = re.compile(f"(?:{_WORDS}) ?:?", re.IGNORECASE)
_HAS_A_TOTALS_WORD = re.compile(rf"\b(?:{_WORDS})\b", re.IGNORECASE)
_DURATION = re.compile(r"([0-9]{1,9}):([0-5][0-9])(?::([0-5][0-9]))?")
_TEXTS_BEFORE_GIVING_UP = 50  # on a column that has shown no number


def is_a_totals_word(text: str) -> bool:
    return bool(_IS_A_TOTALS_WORD.fullmatch(text))


class _Sum:
    """Under both readings of 1.234, since a CSV file does not say which it means."""

    def __init__(self) -> None:
        self.count, self._with_point, self._with_comma = 0, 0.0, 0.0

    def add(self, number: tuple[float, float]) -> None:
        self.count += any(number)
        self._with_point += number[0]
        self._with_comma += number[1]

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
        self._texts_seen: Counter[int] = Counter()
        self._id_lengths: set[int] = set()
        self._ids_have_digits = True
        self._rows = 0

    def add(self, texts: Sequence[str]) -> bool:
        """True if the row would be the totals, should it be the last."""
        numbers = self._numbers(texts)
        is_no_chance = any(self._sums[at].count > 2 and self._sums[at].equals(one) for at, one in numbers.items())
        is_totals = is_no_chance or (self._adds_up(numbers) and self._is_unlike_a_job(texts))
        for at, number in numbers.items():
            self._sums[at].add(number)
            self._group_sums[at].add(number)
        job_id = texts[self._id_index].strip()
        self._always_filled -= {at for at in self._always_filled if not texts[at].strip()}
        self._id_lengths.add(len(job_id))
        self._ids_have_digits &= _has_digits(job_id)
        self._rows += 1
        return is_totals

    def is_plainly_totals(self, texts: Sequence[str]) -> bool:
        """Wherever it stands. A job whose id was forgotten must not pass for one."""
        labels = self._labels(texts)
        job_id = texts[self._id_index].strip()
        if len(labels) > 1 or not self._adds_up(self._numbers(texts)):
            return False
        if job_id:
            return not labels and bool(_HAS_A_TOTALS_WORD.search(job_id)) and self._has_a_gap(texts)
        if not labels:
            return self._has_a_gap(texts) or self._rows > 1
        return bool(_HAS_A_TOTALS_WORD.search(labels[0])) or (self._has_a_gap(texts) and self._rows > 1)

    def start_a_group(self) -> None:
        self._group_sums = {at: _Sum() for at in self._sums}

    def _numbers(self, texts: Sequence[str]) -> dict[int, tuple[float, float]]:
        numbers = {}
        for at in list(self._sums):
            if number := _number(texts[at]):
                numbers[at] = number
            elif texts[at] and not self._sums[at].count:
                self._texts_seen[at] += 1
                if self._texts_seen[at] > _TEXTS_BEFORE_GIVING_UP:
                    del self._sums[at]
        return numbers

    def _adds_up(self, numbers: dict[int, tuple[float, float]]) -> bool:
        return any(self._sums[at].equals(one) or self._group_sums[at].equals(one) for at, one in numbers.items())

    def _is_unlike_a_job(self, texts: Sequence[str]) -> bool:
        """Amounts of 10, 20 and 30 add up by chance, so a short sheet needs more than that."""
        job_id, labels = texts[self._id_index].strip(), self._labels(texts)
        if any(is_a_totals_word(label.strip()) for label in labels):
            return True
        if self._ids_have_digits and _has_digits(job_id):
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
    with_point, with_comma = readings(text)
    if with_point or with_comma:
        return float(with_point or with_comma or 0), float(with_comma or with_point or 0)
    if ":" in text and (duration := _DURATION.fullmatch(text)):
        seconds = sum(int(part or 0) * unit for part, unit in zip(duration.groups(), (3600, 60, 1), strict=True))
        return seconds, seconds
    return None


def _has_digits(text: str) -> bool:
    return any(map(str.isdigit, text))
