"""A closer look at a required control that is empty: a person may never see it. It is too slow for every control."""

import re

from captcha_pipeline.sites.forms.controls import Control
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.html.document import ancestors
from captcha_pipeline.sites.html.hidden_elements import hidden_elements
from captcha_pipeline.sites.html.visibility import classes_of

# Each plug-in has its own name for a branch that its style sheet hides, and for a box that its widget's script fills.
_HIDING_CLASS = re.compile(r"(?!.*(?:overflow|label|visually))[\w-]+[-_](?:hidden|hide)")


def out_of_sight(page: Page, controls: list[Control]) -> list[Control]:
    hidden = hidden_elements(page.document.root) if controls else {}

    def is_out_of_sight(control: Control) -> bool:
        for node in (control.node, *ancestors(control.node)):
            if node.tag in ("form", "body"):
                break
            if node.mem_id in hidden or any(map(_HIDING_CLASS.fullmatch, classes_of(node))):
                return True
        return False

    return list(filter(is_out_of_sight, controls))
