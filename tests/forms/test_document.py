"""The parsed page: its limit on nesting, its selectors, and what it hides."""

import pytest

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.sites.html.document import Document
from captcha_pipeline.sites.html.visibility import hiding_elements, is_hidden

TOO_DEEP = {
    "never closed": "<div>" * 100_000,
    "closed in the end": "<div>" * 50_000 + "</div>" * 50_000,
    "between stray end tags": "<div></span>" * 100_000,
    "after much ordinary markup": "<p>Words</p>" * 20_000 + "<ul><li>" * 50_000,
    "in a template": "<template>" + "<div>" * 100_000,
    "between a table's rows": "<table>" + "<div>" * 100_000,
    "in tables": "<table><tr><td>" * 30_000,
    "deep and very long": "<div>" * 4000 + "<p>" * 1_000_000,
}
TOO_MUCH = {
    "elements": "<p>A" * 500_000,
    "attributes": f"<p {' '.join(f'a{number}' for number in range(100))}>" * 4500,
    "attributes of one tag": f"<p {' '.join(f'a{number}=1' for number in range(200_000))}>",
    "copies of open formatting": "".join(f"<p><b id={number}>A" for number in range(2400)),
}
LONG = {
    "rows with no end tags": "<table>" + "<tr><td><font size=1>A<td><b>B" * 6000 + "</table>",
    "cells whose fonts differ": "<table>" + "".join(f"<tr><td><font id={n}>A" for n in range(500)) + "</table>",
    "options with no end tags": "<select>" + "<option>A" * 12_000 + "</select>",
    "tags in a script": "<script>" + "'<div>'," * 12_000 + "</script>",
    "a list that forgets one end tag a row": "<div><span>A</span>" * 3000,
}


@pytest.mark.parametrize("name", TOO_DEEP)
def test_a_page_that_is_nested_too_deeply_is_refused(name):
    with pytest.raises(Permanent, match="5,000 levels"):
        Document(TOO_DEEP[name]).select("p")


@pytest.mark.parametrize("name", TOO_MUCH)
def test_a_page_that_would_not_fit_in_memory_is_refused(name):
    with pytest.raises(Permanent, match=r"more than (250,000 elements and|5,000) attributes"):
        Document(TOO_MUCH[name]).select("p")


@pytest.mark.parametrize("name", LONG)
def test_a_long_untidy_page_is_read_to_its_end(name):
    assert [node.text() for node in Document(f"{LONG[name]}<p id=last>End").select("#last")] == ["End"]


def test_a_list_of_selectors_gives_each_element_once_and_in_order():
    found = Document("<p class=a>1</p><b>2</b><p class=a>1</p>").select("b, p, .a")
    assert [node.text() for node in found] == ["1", "2", "1"]


@pytest.mark.parametrize(
    ("around", "by_class", "hidden"),
    [
        ("div hidden", False, True),
        ("div style='color: red; DISPLAY : none !important'", False, True),
        ("div style='visibility:hidden'", False, True),
        ("dialog", False, True),
        ("dialog open", False, False),
        ("div style='overflow: hidden; border: none; border-collapse: collapse'", False, False),
        ("div class='row d-none'", False, False),
        ("div class='row d-none'", True, True),
    ],
)
def test_an_element_is_hidden_with_its_ancestor(around, by_class, hidden):
    document = Document(f"<{around}><p><b>Words</b>")
    assert is_hidden(document.select("b")[0], hiding_elements(document.root, by_class=by_class)) is hidden
