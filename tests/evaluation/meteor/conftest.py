"""The Meteor 1.5 jar, as an oracle. Tests that use it skip where there is no Java."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from phrasemill.evaluation.meteor import resources


class Jar:
    """One running jar, in its line-by-line mode."""

    def __init__(self, process):
        self.process = process

    def ask(self, lines, replies):
        def send():
            self.process.stdin.write("".join(f"{line}\n" for line in lines).encode())
            self.process.stdin.flush()

        with ThreadPoolExecutor(1) as pool:
            pool.submit(send)
            return [self.process.stdout.readline().decode() for _ in range(replies)]

    def statistics(self, hypotheses, references):
        pairs = zip(hypotheses, references, strict=True)
        lines = [" ||| ".join(["SCORE", *group, hypothesis]) for hypothesis, group in pairs]
        return np.loadtxt(self.ask(lines, len(lines)), ndmin=2)

    def scores(self, rows):
        """Return the segments' scores and the corpus score, from the jar's own statistics."""
        line = " ||| ".join(["EVAL", *(" ".join(map(str, row)) for row in rows.tolist())])
        *segments, corpus = (100 * float(reply) for reply in self.ask([line], len(rows) + 1))
        return segments, corpus


@pytest.fixture(scope="session")
def java():
    if not shutil.which("java"):
        pytest.skip("the METEOR oracle needs Java")
    options = ["-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-XX:+UseSerialGC"]
    return ["java", *options, "-cp", str(resources.locate(resources.JAR))]


@pytest.fixture(scope="package")
def jar(java):
    command = [*java, "Meteor", "-", "-", "-stdio", "-l", "en", "-norm"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Jar(process)
        process.kill()


@pytest.fixture(scope="session")
def english():
    return resources.read_english()
