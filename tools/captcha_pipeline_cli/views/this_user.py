"""The name under which this user's decisions and batches are recorded."""

import getpass
import os
import socket

from captcha_pipeline.base.validation import printable


def this_user() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = str(os.getuid())
    return printable(f"{user}@{socket.gethostname()}")
