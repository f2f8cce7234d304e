"""What the tests that run the built assets on this machine have in common."""

import json
import platform
import re
import sys
from pathlib import Path

from captcha_pipeline_cdk.assets import Runtime, find_python
from tests.support.rig import to_toml

ROOT = Path(__file__).parents[2]
_VERSION = "3.13" if find_python("3.13") else "{}.{}".format(*sys.version_info)
PYTHON = find_python(_VERSION)
HOST = Runtime(_VERSION, "arm64" if platform.machine() == "aarch64" else "x86_64")


def write_settings(path, provider, site, tables=None, **aws):
    settings = {
        "provider": {"base_url": provider.url, "threads": provider.threads, "max_attempts": 1},
        "timing": {"first_wait": 0, "poll_interval": 0.1},
        "targets": {"site": site.target()},
        "aws": {"python": HOST.python, "architecture": HOST.architecture, **aws},
    }
    path.write_text(to_toml(settings | (tables or {})))
    return path


def documented_app():
    """The app on the deployment page. Its stack is Shop, and its pipeline Forms."""
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/how-to/deployment.md").read_text(), re.DOTALL)
    return code


def database_secret(server, user):
    """Makes a login on a PrivatePostgres. Returns its conninfo, and the same as a secret's text."""
    login = {"host": "127.0.0.1", "port": server.settings["port"], "username": user, "password": "pw", "dbname": user}
    return server.add_login(user, login["password"]), json.dumps(login)


def write_documented_files(folder, *names):
    """Those examples of the page for programs."""
    page = (ROOT / "docs/how-to/programs.md").read_text()
    examples = dict(re.findall(r"This is `(\w+\.py)`:\s*```python\n(.*?)```", page, re.DOTALL))
    for name in names:
        (folder / name).write_text(examples[name])
