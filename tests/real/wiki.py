"""Debian's MediaWiki as a portal: private, with ConfirmEdit's reCAPTCHA on each edit, on PHP's own server."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.real.portal_trial import PASSWORD, USER, serving
from tests.support.postgres import free_port

HOME = Path("/usr/share/mediawiki")
VENDORS_SITEVERIFY = "https://www.recaptcha.net/recaptcha/api/siteverify"
SETTINGS = """
$wgGroupPermissions['*']['edit'] = false;
$wgEnableUploads = true;
$wgUploadDirectory = '{folder}/images';
$wgCacheDirectory = '{folder}/cache';
$wgFileExtensions[] = 'pdf';
$wgEnableEmail = $wgPingback = $wgUseInstantCommons = false;
$wgJobRunRate = 0;
$wgDebugLogGroups['authentication'] = '{folder}/authentication.log';
wfLoadExtension( 'ConfirmEdit', '{home}/extensions-core/ConfirmEdit/extension.json' );
wfLoadExtension( 'ReCaptchaNoCaptcha', '{folder}/ReCaptchaNoCaptcha/extension.json' );
$wgCaptchaClass = 'ReCaptchaNoCaptcha';
$wgReCaptchaSiteKey = 'wiki-site-key';
$wgReCaptchaSecretKey = 'wiki-secret';
$wgCaptchaTriggers['edit'] = $wgCaptchaTriggers['create'] = true;
"""


class Wiki:
    def __init__(self, folder, provider):
        self.folder, self.provider, self.port = folder, provider, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {"MW_CONFIG_FILE": str(folder / "LocalSettings.php")}

    def install(self):
        self.maintain(
            *("install", "--dbtype=sqlite", f"--dbpath={self.folder}", "--dbname=wiki", f"--confpath={self.folder}"),
            *(f"--server={self.url}", "--scriptpath=", "--skins=Vector", "--pass=the administrator's own"),
            *("Filings", "Admin"),
        )
        module = self.folder / "ReCaptchaNoCaptcha"
        shutil.copytree(HOME / "extensions-core/ConfirmEdit/ReCaptchaNoCaptcha", module)
        source = module / "includes/ReCaptchaNoCaptcha.php"
        assert VENDORS_SITEVERIFY in source.read_text(), "ConfirmEdit checks its tokens at another address now"
        source.write_text(source.read_text().replace(VENDORS_SITEVERIFY, f"{self.provider.url}/siteverify"))
        (self.folder / "images").mkdir()
        self.configure(SETTINGS.format(folder=self.folder, home=HOME))
        self.maintain("createAndPromote", USER, PASSWORD)

    def configure(self, php):
        with (self.folder / "LocalSettings.php").open("a") as settings:
            settings.write(php)

    def maintain(self, script, *arguments):
        command = ["php", HOME / f"maintenance/{script}.php", *arguments]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def end_sessions(self):
        self.maintain("invalidateUserSessions", "--user", USER)

    def sign_ins(self):
        """Whether each was accepted."""
        log = self.folder / "authentication.log"
        lines = log.read_text().splitlines() if log.exists() else []
        return ["succeeded" in line for line in lines if "Login for" in line or "Login failed" in line]

    def sql(self, statement):
        with closing(sqlite3.connect(self.folder / "wiki.sqlite", timeout=30)) as database:
            database.text_factory = bytes
            rows = database.execute(statement).fetchall()
        return [tuple(cell.decode() if isinstance(cell, bytes) else cell for cell in row) for row in rows]


@contextmanager
def running_wiki(folder, provider):
    if not (shutil.which("php") and HOME.is_dir()):
        pytest.fail("Needs MediaWiki: apt-get install --no-install-recommends mediawiki php-cli php-cgi php-sqlite3")
    wiki = Wiki(folder, provider)
    wiki.install()
    command = ["php", "-d", "opcache.revalidate_freq=0", "-S", f"127.0.0.1:{wiki.port}", "-t", HOME]
    with (
        (folder / "server.log").open("w") as log,
        serving(command, wiki.port, provider, env=wiki.environment, stderr=log),
    ):
        yield wiki
