"""The real server, in a process of its own."""

import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import httpx

TOKEN = "a-secret-of-enough-length"


@contextmanager
def serving(*arguments):
    """A client of it, with the server's `process` and `log`."""
    log = Path(f"server-{uuid4()}.log").absolute()
    command = [sys.executable, "-m", "dedup_cli", "serve", "--port", "0", *map(str, arguments)]
    with log.open("wb") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file)
    try:
        while not (address := re.search(r"http://\S+/", log.read_text("utf-8"))):
            assert process.poll() is None, log.read_text("utf-8")
            time.sleep(0.05)
        with httpx.Client(base_url=address[0], timeout=60, trust_env=False) as client:
            client.process, client.log = process, log
            yield client
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(30)
    assert "Traceback" not in log.read_text("utf-8")


def settled(client, path, **parameters):
    while "progress" in (page := client.get(path, params=parameters).raise_for_status().json()):
        pass
    return page
