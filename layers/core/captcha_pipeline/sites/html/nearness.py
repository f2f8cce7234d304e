"""How close each of a page's buttons lies to one element."""

from bisect import bisect_right

from captcha_pipeline.sites.html.markup import Tag
from captcha_pipeline.sites.html.nesting import walk


def shared_depths(html: str, anchor: int) -> dict[int, int]:
    """For each input and button, by position, how many ancestors it shares with the element at `anchor`."""
    listener = _Ancestors(anchor)
    walk(html, listener)
    return listener.shared


class _Ancestors:
    def __init__(self, anchor: int) -> None:
        self.shared: dict[int, int] = {}
        self._anchor = anchor
        self._path: list[int] = []  # the positions of the open elements
        self._position = 0
        self._still_open = 0  # of the anchor's ancestors

    def start(self, tag: Tag, unended_form: int | None) -> None:
        if tag.position == self._anchor:
            self._still_open = len(self._path)
            self.shared = {position: bisect_right(self._path, position) for position in self.shared}
        if tag.name in ("button", "input"):
            self.shared[tag.position] = self._still_open
        self._position = max(self._position, tag.position)  # an implied tbody has none of its own
        self._path.append(self._position)

    def end(self, name: str) -> None:
        self._path.pop()
        self._still_open = min(self._still_open, len(self._path))

    def text(self, source: str) -> None:
        pass
