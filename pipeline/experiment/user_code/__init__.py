"""Which code a result comes from, and running users' code so that it stays that code.

syntax       what the text of one module tells
sources      which of the user's definitions a name reaches, and their digest
format1      the narrower digest that the first release stored
imports      importing modules from the text that was read when the sweep began
data_files   which files the code reads
values       what the code has computed outside its runs
process      what the code may change in its process, and putting that back
session      the user's code in this process; it joins the above
"""

from pipeline.experiment.user_code.session import (
    Snapshot,
    adopt,
    digests,
    forget,
    importing,
    is_importing,
    leaving_no_trace,
    matches,
    require,
    running,
    snapshot_for,
)

__all__ = [
    "Snapshot",
    "adopt",
    "digests",
    "forget",
    "importing",
    "is_importing",
    "leaving_no_trace",
    "matches",
    "require",
    "running",
    "snapshot_for",
]
