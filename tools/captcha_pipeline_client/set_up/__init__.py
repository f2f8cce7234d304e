"""The steps of setting up a form. The settings file is all that one step leaves for the next, and none prompts.

`declare` comes first, since no site is contacted until it stands in the settings with its authorization. Then
`read_form` says whether `sign_in` is needed. Each step raises UserError or ConfigError, and can be repeated.
"""

from captcha_pipeline_client.set_up.declaration import Declaration, Suggestion, declarable_page, declare, suggest
from captcha_pipeline_client.set_up.extras import KEEPING_VALUES, NewCheck, add_check, keep_values
from captcha_pipeline_client.set_up.form_reading import Account, FormReading, read_form, read_with_account, sign_in

__all__ = [
    "KEEPING_VALUES",
    "Account",
    "Declaration",
    "FormReading",
    "NewCheck",
    "Suggestion",
    "add_check",
    "declarable_page",
    "declare",
    "keep_values",
    "read_form",
    "read_with_account",
    "sign_in",
    "suggest",
]
