"""`python -m tenuto_services.scheduler WORKSPACE`, as `up` runs it. With `run` after that, it is one of its runs."""

import sys
from contextlib import suppress

from tenuto_core import process
from tenuto_core.workspace import Workspace
from tenuto_services.keeper import stop_with_parent

if __name__ == "__main__":
    with suppress(KeyboardInterrupt), process.owning_children():
        stop_with_parent()
        if sys.argv[2:] == ["run"]:
            process.yield_the_cpu()
            from tenuto_services.scheduler.cycle import retrain

            retrain(Workspace.open(sys.argv[1]), asked=False)
        else:
            from tenuto_services.scheduler.service import serve

            serve(Workspace.open(sys.argv[1]))
