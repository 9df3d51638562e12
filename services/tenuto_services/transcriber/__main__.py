"""`python -m tenuto_services.transcriber WORKSPACE`, as `up` runs it."""

import sys
from contextlib import suppress

from tenuto_core import process
from tenuto_core.workspace import Workspace
from tenuto_services.keeper import stop_with_parent
from tenuto_services.transcriber.service import serve

if __name__ == "__main__":
    with suppress(KeyboardInterrupt), process.owning_children():
        stop_with_parent()
        serve(Workspace.open(sys.argv[1]))
