"""An application from PyPI, in a virtual environment of its own, so that it need not agree with ours on versions."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Application:
    """`script` is in applications/. It serves the application, and dumps what that has stored as JSON Lines."""

    def __init__(self, folder, script, *requirements):
        uv, environment = shutil.which("uv") or ROOT / ".tools/bin/uv", folder / "environment"
        subprocess.run([uv, "venv", "--quiet", "--no-config", "--python", sys.executable, environment], check=True)
        python = environment / "bin/python"
        subprocess.run([uv, "pip", "install", "--quiet", "--python", python, *requirements], check=True, cwd=folder)
        self._program = [python, Path(__file__).with_name("applications") / script, folder / "data"]

    def serve_command(self, *arguments):
        return [*self._program, "serve", *map(str, arguments)]

    def stored(self):
        dump = subprocess.run([*self._program, "dump"], check=True, capture_output=True, text=True)
        return [json.loads(line) for line in dump.stdout.splitlines()]
