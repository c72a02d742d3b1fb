"""Run the real command in a new process."""

import json
import subprocess
import sys

DECIBAN = [sys.executable, "-m", "deciban"]


def deciban(*arguments, stdin=b"", code=0):
    done = subprocess.run([*DECIBAN, *map(str, arguments)], input=stdin, capture_output=True)
    assert done.returncode == code, done.stderr.decode()
    assert b"Traceback" not in done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]
