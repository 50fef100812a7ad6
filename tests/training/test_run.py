"""A worker's memory, between training and fitting the traffic."""

import os
import platform
import subprocess
import sys

import pytest

from phrasemill.training import launcher

PROGRAM = """
import numpy, psutil
from phrasemill.training import run

numpy.ones(2**29, numpy.uint8)
held = psutil.Process().memory_info().rss
run._release_memory()
print(held - psutil.Process().memory_info().rss)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told to keep its heap")
def test_the_heap_that_training_freed_is_returned():
    released = subprocess.check_output([sys.executable, "-c", PROGRAM], env=os.environ | launcher.TUNING)
    assert int(released) > 2**28
