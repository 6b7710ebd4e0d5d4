from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from frailty_sym.cli import commands

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=15, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        return Run(commands.run([str(argument) for argument in arguments]), *capsys.readouterr())

    return run
