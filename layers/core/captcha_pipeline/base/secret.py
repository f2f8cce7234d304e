"""A credential that can change under a running worker."""

from collections.abc import Callable


class Secret:
    """Fetched on first use, and again after a refusal. An empty value means "not set", and is not kept."""

    def __init__(self, source: str | Callable[[], str]) -> None:
        self._fetch = source if callable(source) else lambda: source
        self._value = ""

    def get(self) -> str:
        return self._value or self.refresh()

    def refresh(self) -> str:
        self._value = value = self._fetch()
        return value
