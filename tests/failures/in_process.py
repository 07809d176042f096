"""The `meterline` command, run inside the test's process."""

from typer.testing import CliRunner

from meterline_cli.commands.root import app
from meterline_cli.errors import CommandError
from tests.service import ADMIN_TOKEN


def run(project, *arguments, typed=None):
    """What the command printed, and the error that it ended with."""
    settings = {"URL": project.service.url, "TOKEN": ADMIN_TOKEN, "PROJECT": project.id}
    environment = {f"METERLINE_{name}": value for name, value in settings.items()}
    result = CliRunner().invoke(app, [str(each) for each in arguments], typed, environment)
    assert isinstance(result.exception, CommandError | SystemExit | None), result.exception
    return result.output, result.exception and str(result.exception)
