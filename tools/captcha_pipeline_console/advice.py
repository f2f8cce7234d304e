"""The application layer's advice names flags and commands. The console has a button or a page for each of these."""

import re

_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_RESUME = r"`resume[^`\n]*`"
_IN_THE_CONSOLE = {
    # Holds and pauses
    rf"`set-password`, a new `run` or {_RESUME} lifts the hold": "choose Resume",
    rf"(?:`set-key`, )?a new `run` or {_RESUME} lifts the (?:hold|pause)": "choose Resume",
    rf"only {_RESUME} lifts the hold": "choose Resume",
    rf"{_RESUME} lifts the pause": "Choose Resume to go on",
    r"Look at the last job with `show`, and fix the rule": "Open the last job, and teach or fix the rule",
    r"(?<=no success rule yet): captcha-pipeline learn .*": ". Under To settle, choose Teach the rule.",
    # Jobs and dead letters
    r"Read the site's words with `show`": "Read the site's words on the job's page",
    r"`dlq` lists the dead letters, and `dlq redrive` sends them again": "Redrive them under Dead letters",
    r"`retry` gives a failed job": "Retry gives a failed job",
    r"(settle (?:it|the job)) with `resolve`": r"\1 under To settle",
    r"Correct it with `resolve --[a-z-]+` first": "Correct it on the job's page first",
    # The plan
    r"add --allow-repeats": "choose Allow repeats",
    r"(?m)^(To go on with that record|To use this folder's own record all the same), add (--state .*)": (
        r"\1, start the console with `\2`"
    ),
    r" --dry-run compares all\.": "",
    # Columns
    rf"Leave the column out with --ignore {_QUOTED}, or name its field with --map {_QUOTED}": (
        "Match the columns, and choose its field or Do not send"
    ),
    rf"With --ignore {_QUOTED}, the column still gives the ids, and is not posted": (
        "Match the columns, and choose Do not send. The column still gives the ids"
    ),
    rf"With --ignore {_QUOTED}, --set still uses the column": (
        "Match the columns, and choose Do not send. A fixed value still uses the column"
    ),
    r"--map COLUMN=NAME gives a column its field's name": "Match the columns, and choose a field for each",
    r"Correct it in --set, or in the column fields": "Match the columns, and correct the fixed values",
    r"\n?To list the form's fields: captcha-pipeline check URL": "",
    r"\s*This target has strict = false\. To post such columns all the same, add --yes\.": "",
    r"included, unless you --ignore it": "included, unless you match it with Do not send",
    r"--(?:ignore|map|set|value|number-format) (?=names )": "The mapping ",
    r"Check --id-column against the header": "Match the columns, and choose the one that identifies a row",
    r"or add a --value": "or add it to the saved mapping's values",
    # The file
    r" Give --hidden-rows include to file such rows, or --hidden-rows skip to leave them out\.": "",
    r"Choose one with --sheet": "Match the columns, and choose the sheet there",
    r"name its encoding with --encoding, such as cp1252 or utf-16": "choose its character set as you upload it",
    r"Give --encoding utf-8": "Upload it again, as UTF-8",
}
_PATTERNS = [(re.compile(pattern), words) for pattern, words in _IN_THE_CONSOLE.items()]


def reworded(text: str) -> str:
    for pattern, words in _PATTERNS:
        text = pattern.sub(words, text)
    return text
