"""The `tenuto` command: exit 0 on success, 1 with a one-line cause, and 2 for wrong usage."""

import sys
from collections.abc import Sequence

from tenuto.cli.parser import parse


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(argv)
    arguments.stdout = sys.stdout  # kept, since it is redirected while Ray runs

    from tenuto.cli import care, commands, display, monitoring, releases, retraining
    from tenuto_core import process
    from tenuto_core.errors import TenutoError

    process.prepare()
    try:
        with process.owning_children():
            functions = vars(commands) | vars(releases) | vars(monitoring) | vars(retraining) | vars(care)
            functions[arguments.command](arguments)
    except (TenutoError, OSError) as error:
        print(process.FAILURE + display.printable(" ".join(str(error).split())), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        process.progress("interrupted")
        return 130
    return 0
