from dataclasses import replace

import pytest

from tenuto_core.errors import NotReadyError
from tenuto_core.interview import Interview
from tenuto_serving.champion import Champion
from tenuto_training.registry import CHAMPION, Registry


def test_it_follows_the_alias_and_keeps_the_old_version_over_a_corrupt_one(workspace, risk_bundle):
    registry, champion = Registry(workspace), Champion(workspace, "risk")
    champion.refresh()
    with pytest.raises(NotReadyError, match="no champion"):
        champion.predict(Interview())

    served = []
    for number in (1, 2, 3):
        replace(risk_bundle, lineage={"run_id": str(number)}).save(workspace.bundle("risk"))
        version, _ = registry.register(workspace.bundle("risk"))
        if number == 2:
            next(workspace.private("artifacts").glob(f"{version.run_id}/**/*.safetensors")).write_bytes(b"")
        registry.set_alias(version, CHAMPION)
        champion.refresh()
        served.append(champion.predict(Interview())[0])
    assert served == [1, 1, 3]
