"""Work for the tests of jobs, in a module that a job's process can import."""

import os
import time

from core.errors import InputError


def add(report, first, second):
    report("Adding", 0.5, {"first": first})
    return first + second


def spin(report):
    report("Spinning", live=os.getpid())
    time.sleep(120)


def refuse(report):
    raise InputError("The box is empty.")
