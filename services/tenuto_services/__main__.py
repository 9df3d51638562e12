"""`python -m tenuto_services NAME WORKSPACE [ARGUMENT]`, as `up` runs a service."""

import sys
from contextlib import suppress

from tenuto_core import process
from tenuto_core.workspace import Workspace
from tenuto_services.keeper import stop_with_parent
from tenuto_services.running import Pulse, keep_turning

if __name__ == "__main__":
    with suppress(KeyboardInterrupt), process.owning_children():
        stop_with_parent()
        name, folder, *arguments = sys.argv[1:]
        keep_turning(Workspace.open(folder), name, Pulse(), *arguments)
