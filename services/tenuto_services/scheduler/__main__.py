"""`python -m tenuto_services.scheduler WORKSPACE`: one of the scheduler's runs."""

import sys
from contextlib import suppress

from tenuto_core import process
from tenuto_core.workspace import Workspace
from tenuto_services.keeper import stop_with_parent

if __name__ == "__main__":
    with suppress(KeyboardInterrupt), process.owning_children():
        stop_with_parent()
        process.yield_the_cpu()
        from tenuto_services.scheduler.cycle import retrain

        retrain(Workspace.open(sys.argv[1]), asked=False)
