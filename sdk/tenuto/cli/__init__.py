"""The `tenuto` command: exit 0 on success, 1 with a one-line cause, and 2 for wrong usage."""

import os
import sys
from collections import ChainMap
from collections.abc import Sequence

from tenuto.cli.parser import parse


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(argv)
    arguments.stdout = sys.stdout  # kept, since it is redirected while Ray runs

    from tenuto.cli import care, cluster, commands, display, doctor, monitoring, releases, retraining
    from tenuto_core import process
    from tenuto_core.errors import TenutoError

    process.prepare()
    os.umask(0o077)  # most of what a command writes is about patients
    functions = ChainMap(*map(vars, (care, cluster, doctor, monitoring, releases, retraining, commands)))
    try:
        with process.owning_children():
            functions[arguments.command](arguments)
    except (TenutoError, OSError) as error:
        print(process.FAILURE + display.printable(" ".join(str(error).split())), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        process.progress("interrupted")
        return 130
    return 0
