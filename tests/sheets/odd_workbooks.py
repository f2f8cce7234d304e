"""Workbooks as other programs save them, made by changing those that we can write."""

import re
import struct
from io import BytesIO
from zipfile import ZipFile

from tests.sheets.workbooks import SAVED_BY_LIBREOFFICE

_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {
        "office": "office",
        "table": "table",
        "text": "text",
        "style": "style",
        "number": "datastyle",
    }.items()
)
_EXCELS_STYLES = """
<number:number-style style:name="N0"><number:number number:min-integer-digits="1"/></number:number-style>
<number:number-style style:name="N2"><number:number number:decimal-places="2"/></number:number-style>
<style:style style:name="general" style:data-style-name="N0"/>
<style:style style:name="amount" style:data-style-name="N2"/>
"""


def ods_number(value, shown, style="general"):
    attributes = f'office:value-type="float" office:value="{value}" table:style-name="{style}"'
    return f"<table:table-cell {attributes}><text:p>{shown}</text:p></table:table-cell>"


def ods_as_excel_saves_it(rows):
    """A cell is a text, or its markup."""

    def cell(text):
        plain = f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
        return text if text.startswith("<") else plain

    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    styles = f"<office:automatic-styles>{_EXCELS_STYLES}</office:automatic-styles>"
    body = f'{styles}<table:table table:name="Filings">{table}</table:table>'
    with ZipFile(content := BytesIO(), "w") as archive:
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {_NAMESPACES}>{body}</office:document-content>")
    return content.getvalue()


def xls_without_a_saved_value():
    """The office's workbook, whose formula in E5 has the empty result that a library saves."""
    content = (SAVED_BY_LIBREOFFICE / "office.xls").read_bytes()
    formula = re.compile(b"(\x06\x00..\x04\x00\x04\x00..)" + re.escape(struct.pack("<d", 3)), re.DOTALL)
    changed, count = formula.subn(lambda found: found[1] + b"\x03\0\0\0\0\0\xff\xff", content)
    assert count == 1
    return changed


def xls_that_nothing_has_calculated():
    """The same from another program than Calc, with 0 as the result of each of its formulas."""
    content = (SAVED_BY_LIBREOFFICE / "office.xls").read_bytes().replace(b"Calc", b"xlwt")
    content = content.replace(b"\xc1\x01\x08\x00", b"\xff\x0f\x08\x00")  # the record of a calculation
    formula = re.compile(
        b"(\x06\x00.\x00[\x00-\x08]\x00[\x02-\x0c]\x00.\x00).{8}(?=[\x00-\x03]\x00\0\0\0\0)", re.DOTALL
    )
    return formula.sub(lambda found: found[1] + bytes(8), content)


def with_parts_renamed(content, rename):
    """A part whose new name is None is left out."""
    with ZipFile(BytesIO(content)) as old, ZipFile(packed := BytesIO(), "w") as new:
        for name in filter(rename, old.namelist()):
            new.writestr(rename(name), old.read(name))
    return packed.getvalue()
