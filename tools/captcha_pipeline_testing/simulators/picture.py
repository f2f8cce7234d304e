"""The image CAPTCHA: a PNG of noise, which the simulated provider "reads" by knowing the file."""

import random
import re
import struct
import zlib
from urllib.parse import quote, unquote

_WIDTH, _HEIGHT = 80, 24  # noise does not compress, so about 2 kB
_LABEL = re.compile(rb"tEXtjob\x00([!-~]+) ")


def draw(seed: str, job_id: str | None) -> bytes:
    """The same file for the same seed. A text chunk names the job, so that the provider's records can too."""
    noise = random.Random(seed)
    rows = b"".join(b"\x00" + noise.randbytes(_WIDTH) for _ in range(_HEIGHT))
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", _WIDTH, _HEIGHT, 8, 0, 0, 0, 0),
        f"tEXtjob\x00{quote(job_id or '')} ".encode(),
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def job_id_in(image: bytes) -> str | None:
    label = _LABEL.search(image)
    return unquote(label[1].decode()) if label else None
