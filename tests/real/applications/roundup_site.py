"""Roundup's classic tracker. It runs in an environment of its own.

Arguments: FOLDER serve PORT USER PASSWORD, or FOLDER dump.
"""

import json
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from wsgiref.simple_server import make_server

from roundup import instance
from roundup.cgi.wsgi_handler import RequestDispatcher


def admin(home, *arguments):
    subprocess.run([Path(sys.executable).with_name("roundup-admin"), "-i", home, *arguments], check=True)


def serve(home, port, user, password):
    options = [
        f"tracker_web=http://127.0.0.1:{port}/",
        "tracker_name=Supplier desk",
        "mail_domain=example.test",
        "mail_host=127.0.0.1",
        f"mail_debug={home}/mail.log",  # so no mail is sent
    ]
    admin(home, "install", "classic", "sqlite", ",".join(options))
    admin(home, "initialise", "an unused password")
    admin(home, "create", "user", f"username={user}", f"password={password}", "roles=User")
    make_server("127.0.0.1", int(port), RequestDispatcher(home)).serve_forever()


def dump(home):
    db = instance.open(home).open("admin")
    for number in db.issue.list():
        issue = db.issue.getnode(number)
        files = [db.file.getnode(file) for file in issue.files]
        stored = {
            "reference": number,
            "account": db.user.get(issue.creator, "username"),
            "values": {
                "title": issue.title,
                "priority": issue.priority,
                "@note": db.msg.get(issue.messages[0], "content"),
            },
            "files": [[file.name, sha256(file.binary_content).hexdigest()] for file in files],
        }
        print(json.dumps(stored))


if __name__ == "__main__":
    {"serve": serve, "dump": dump}[sys.argv[2]](sys.argv[1], *sys.argv[3:])
