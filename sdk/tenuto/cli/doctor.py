"""`tenuto doctor`."""

from argparse import Namespace
from dataclasses import asdict

from tenuto.cli.display import Json, show
from tenuto_core.errors import TenutoError, listed


def doctor(arguments: Namespace) -> None:
    from tenuto_services.doctor import examine

    findings = examine(arguments.workspace)
    show(arguments, list(map(asdict, findings)), _examined)
    if failed := [finding.check for finding in findings if finding.state == "error"]:
        raise TenutoError(f"these checks failed: {listed(failed)}")


def _examined(findings: list[Json]) -> str:
    return "\n".join(f"{each['state']:8} {each['check']:12} {each['problem'] or ''}".rstrip() for each in findings)
