"""Writes one runner's results, as a line of JSON for each entry."""
import os
from json import dumps
from os import getpid, write  # by name, since tests replace what modules hold
from typing import Optional

from muster_listen.hooks import FOLDER, KIT, listening

KEPT = 2000  # characters of each end of an output


class Record:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.process = getpid()
        self.lenient = os.path.isdir(os.path.join(KIT, "lenient"))

    def write(self, **entry: object) -> None:
        try:
            if getpid() == self.process:
                write(self.descriptor, (dumps(entry) + "\n").encode())
        except OSError:  # the run then counts as unfinished
            pass

    def test(self, suite: str, file: str, name: str, title: str, result: str, output: str) -> None:
        if len(output) > 2 * KEPT:
            output = output[:KEPT] + output[-KEPT:]
        self.write(suite=suite, file=file, name=name[:1000], title=title[:1000], result=result, output=output)


def begin(runner: str) -> Optional[Record]:
    """Starts the record of the outermost runner, and gives its tests the environment that they would have had."""
    if not listening():
        return None
    del os.environ["MUSTER_TESTS"]
    forget("PATH", os.path.join(KIT, "bin"), os.pathsep)
    forget("PYTHONPATH", FOLDER, os.pathsep)
    forget("NODE_OPTIONS", '--require "%s/node/preload.cjs"' % KIT, " ")
    name = os.path.join(KIT, "records", "%s.%s" % (runner, os.urandom(6).hex()))
    try:
        return Record(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
    except OSError:
        return None


def forget(variable: str, part: str, separator: str) -> None:
    value = os.environ.get(variable, "")
    if value == part:
        del os.environ[variable]
    elif part in value:
        os.environ[variable] = value.replace(part + separator, "").replace(separator + part, "")
