"""Who owns a control that a misnested form does not hold, as in <table><form><tr><td><input>.

A browser's parser gives it to the form whose end tag is still to come. The tree does not show where that tag was.
"""

import re

from captcha_pipeline.sites.html.document import Document, Node

_FORMS_AND_CONTROLS = re.compile(r"<(/?form|input|button|select|textarea)[\s/>]", re.IGNORECASE)
_OWNED = ("form", "input", "button", "select", "textarea", "img", "script", "div", "span")
_TAGS = re.compile(rf"<(?:/form|{'|'.join(_OWNED)})(?=[\s/>])", re.IGNORECASE)


def controls_between_form_tags(html: str) -> int:
    """A quick count, which takes in those in scripts and comments. If the tree's forms hold as many, all is well."""
    count, is_open = 0, False
    for name in map(str.lower, _FORMS_AND_CONTROLS.findall(html)):
        if name.endswith("form"):
            is_open = name == "form"
        else:
            count += is_open
    return count


def owners_by_source(document: Document) -> dict[int, int]:
    """The `mem_id` of each element between a form's two tags, and that of the form.

    It parses a copy of the page in which each tag says where it stands.
    """
    copy, selector = Document(_TAGS.sub(_with_place, document.html)), ", ".join(_OWNED)
    in_source: list[tuple[int, Node | None]] = [(_place(end), None) for end in copy.select("template[source-place]")]
    in_source += zip(map(_place, copy.select(selector)), document.select(selector), strict=False)
    owners, open_form = {}, None
    for _, element in sorted(in_source, key=lambda pair: pair[0]):
        if element is None:
            open_form = None
        elif element.tag == "form":
            open_form = element
        elif open_form is not None:
            owners[element.mem_id] = open_form.mem_id
    return owners


def _with_place(tag: re.Match[str]) -> str:
    place = f" source-place={tag.start()} "
    # An end tag leaves no element, and a template may stand anywhere.
    return f"<template{place}></template>{tag[0]}" if tag[0].startswith("</") else tag[0] + place


def _place(element: Node) -> int:
    place = element.attributes.get("source-place") or ""
    return int(place) if place.isdecimal() else 0
