import pytest
from typer.testing import CliRunner

from meterline_cli.commands.root import app
from meterline_cli.errors import CommandError
from tests.service import ADMIN_TOKEN


@pytest.fixture
def command(project):
    """Runs a command in this process, and gives what it printed and the error it ended with."""

    def run(*arguments):
        settings = {"URL": project.service.url, "TOKEN": ADMIN_TOKEN, "PROJECT": project.id}
        environment = {f"METERLINE_{name}": value for name, value in settings.items()}
        result = CliRunner().invoke(app, [str(each) for each in arguments], env=environment)
        assert isinstance(result.exception, CommandError | SystemExit | None), result.exception
        return result.output, result.exception and str(result.exception)

    return run
