import re
import subprocess

from prometheus_client import generate_latest

from scraping import INFRA, needs_prometheus
from tenuto_services.metrics import LedgerCollector

RULES, DOCS = (INFRA / "alerts.yml").read_text(), INFRA.parent / "docs"


@needs_prometheus
def test_promtool_passes_the_rules():
    subprocess.run(["promtool", "test", "rules", INFRA / "alerts.test.yml"], check=True)


def test_each_rule_has_a_test_and_an_entry_in_the_runbook():
    names = re.findall(r"- alert: (\w+)", RULES)
    assert re.findall(r"runbook: docs/runbook.md#(\w+)", RULES) == [name.lower() for name in names]
    assert re.findall(r"(?m)^## (\w+)", (DOCS / "runbook.md").read_text()) == names
    assert set(re.findall(r'alertname="(\w+)"', (INFRA / "alerts.test.yml").read_text())) == set(names)


def test_the_rules_use_real_metrics_and_the_docs_list_them_all(clinic):
    exported = set(re.findall(r"# TYPE (\w+)", generate_latest(LedgerCollector(clinic.ledger)).decode()))
    documented = set(re.findall(r"`(tenuto_\w+)[`{]", "".join(page.read_text() for page in DOCS.glob("*.md"))))
    assert set(re.findall(r"tenuto_\w+", RULES)) <= exported <= documented
