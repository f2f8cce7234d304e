"""What a cell's formula refers to, in Excel's notation or OpenDocument's. Nothing here calculates."""

import re
from collections.abc import Mapping

from captcha_pipeline_client.sheets.workbooks.sheet import column_index

# SUM(C2:C9), OpenDocument's SUM([.C2:.C9]), or SUM(Orders[Amount]), which may be rounded.
_SUM = re.compile(
    r"(?:\w+:)?[=+\s]*(?:ROUND\()?(?:SUM\(|SUBTOTAL\([\d.]+[,;]|[\w.]*AGGREGATE\(\d+[,;]\d+[,;])\s*"
    r"(?:\[?\.?\$?(?P<column>[A-Z]{1,3})\$?\d+:\.?\$?[A-Z]{1,3}\$?(?P<last>\d+)|\w*\[[^][@#.]+\]\)$)",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"\b([A-Z]{1,3})(?:(?:\$?\d+)?:\.?\$?([A-Z]{1,3})|\$?\d+(?![\d(]))")
_INDIRECT = re.compile(r"\[(?![.$])|INDIRECT|OFFSET|\d:\$?\d")  # a table's column, a computed address, whole rows


def has_a_sum_of_the_cells_above(formulas: Mapping[int, str], row: int) -> bool:
    """`formulas` are one row's, by column."""
    sums = ((column, found) for column, formula in formulas.items() if (found := _SUM.match(formula)))
    return any(
        not found["column"] or (column_index(found["column"]) == column and int(found["last"]) <= row)
        for column, found in sums
    )


def may_read(formula: str, column: int) -> bool:
    if not formula or _INDIRECT.search(formula):
        return True
    return any(
        column_index(left) <= column <= column_index(right or left) for left, right in _REFERENCE.findall(formula)
    )
