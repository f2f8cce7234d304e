"""Numbers, times and names as the pages show them. Times are in this machine's zone, which is the browser's too."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

from markupsafe import Markup

from captcha_pipeline.base.plurals import counted
from captcha_pipeline_console.advice import reworded


def number(value: float) -> str:
    return f"{value:,.0f}"


def percent(value: float | None) -> str:
    """Never rounded up to 100."""
    if value is None:
        return "no runs"
    return "100%" if value == 100 else f"{min(value, 99.99):.2f}%"


def words(name: object) -> str:
    return str(name).replace("_", " ")


def sentence(text: str) -> str:
    """The engine's details start in lower case. A target's name at the start stays as it is."""
    return text[0].upper() + text[1:] if text.startswith(("the ", "a ", "an ", "no ", "its ", "job ")) else text


def advice(text: str) -> Markup:
    """A command that the console has no button for stands in backticks."""
    parts = enumerate(reworded(text).split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in parts)


def duration(length: float | timedelta | None) -> str:
    if length is None:
        return ""
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if hours >= 48:
        return counted(hours // 24, "day")
    if hours:
        return f"{hours} h {minutes % 60} min" if minutes % 60 else f"{hours} h"
    if minutes > 1:
        return f"{minutes} min"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def moment(at: datetime | None) -> Markup:
    """Today's moments need no date."""
    if at is None:
        return Markup()
    local, today = at.astimezone(), datetime.now(UTC).astimezone()
    if local.date() == today.date():
        text = f"{local:%H:%M:%S}"
    else:
        text = f"{local.day} {local:%b, %H:%M}" if local.year == today.year else f"{local.day} {local:%b %Y, %H:%M}"
    whole = f"{local:%Y-%m-%d %H:%M:%S %Z}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(local.isoformat("T", "seconds"), whole, text)


def size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB".replace(".0 ", " ") if count >= 1e6 else f"{max(count / 1e3, 1):.0f} kB"


def as_options(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, name) for name in names]


_FUNCTIONS: list[Callable[..., object]] = [
    advice,
    as_options,
    counted,
    duration,
    moment,
    number,
    percent,
    reworded,
    sentence,
    size,
    words,
]
FILTERS = {function.__name__: function for function in _FUNCTIONS}
