"""`make screenshots`: a picture of every page, light, dark and narrow. pytest runs it, for the sake of its fixtures."""

import shutil
from pathlib import Path

import pytest

from tests.console.tour import bad_morning, tour

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "screenshots"


@pytest.mark.timeout(600)
def test_take_them(page, rig, moto_url, tmp_path):
    with bad_morning(rig, tmp_path, moto_url, days=8, jobs=30_000) as desk:
        for name in tour(page, desk, rig, tmp_path):
            for look, scheme, width in (("dark", "dark", 1280), ("narrow", "light", 400), ("light", "light", 1280)):
                page.emulate_media(color_scheme=scheme)
                page.set_viewport_size({"width": width, "height": 800})
                page.screenshot(path=FOLDER / f"{name}-{look}.png", full_page=True)
    shutil.copy(FOLDER / "overview-light.png", ROOT / "docs/console.png")
    assert len(list(FOLDER.glob("*.png"))) >= 63
