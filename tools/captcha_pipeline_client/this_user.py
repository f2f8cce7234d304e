"""Who is at this machine, for the record of who started a job or decided about it."""

import os
import pwd
import socket


def this_user() -> str:
    try:
        name = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # a container may run under a number that has no name
        name = f"user {os.getuid()}"
    return f"{name}@{socket.gethostname()}"
