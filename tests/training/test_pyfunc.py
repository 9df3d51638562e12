import json
import shutil
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np

import tenuto
from planted import CHANNELS, text_examples, train_severity, voice
from releasing import register
from tenuto_core.interview import Acoustics, Interview, Utterance
from tenuto_core.workspace import Workspace
from tenuto_training.registry import Registry
from tenuto_training.release.promotion import promote

PLAIN = """
import json, sys
import mlflow, pandas

mlflow.set_tracking_uri(sys.argv[1])
answers = {}
for uri, rows in json.load(sys.stdin).items():
    model = mlflow.pyfunc.load_model(uri)
    assert model.metadata.signature.inputs and model.metadata.signature.outputs
    [example] = model.predict(model.input_example)
    assert example["status"] in ("scored", "abstained")
    answers[uri] = model.predict(pandas.DataFrame(rows))
print(json.dumps(answers))
"""


def test_plain_mlflow_loads_each_model_and_gives_the_same_answers(workspace, risk_bundle, minilm, tmp_path):
    wide = [replace(each, features=np.tile(each.features, 24)) for each in text_examples(60)]
    severity = train_severity(wide)[0]
    register(workspace, replace(severity, config=severity.config | {"encoder": asdict(minilm)}))
    register(workspace, risk_bundle)
    moved = Workspace(shutil.move(workspace.root, tmp_path / "moved"))
    promote(moved, "risk")

    said, rows = "I lie awake for hours and nothing is fun.", voice(np.random.default_rng(0), True)
    rows[3, 2] = np.nan
    talk = [{"speaker": "Dr Lee", "text": "Do you feel hopeless?"}, {"speaker": "Sam", "text": said}]
    asked = {
        "models:/clinic-severity/1": [
            {"utterances": talk, "participant": "Sam", "interviewers": []},
            {"utterances": talk, "interviewers": ["Dr Lee"]},
            {"utterances": [{"text": "Fine."}], "interviewers": []},
        ],
        "models:/clinic-risk@champion": [{"channels": CHANNELS, "rows": rows.tolist()}],
    }
    interviews = {
        "severity": [Interview(utterances=(Utterance(text),)) for text in (said, said, "Fine.")],
        "risk": [Interview(acoustics=Acoustics(CHANNELS, rows))],
    }
    command = [sys.executable, "-c", PLAIN, Registry(moved).store.uri]
    done = subprocess.run(command, input=json.dumps(asked), capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for (model, each), answers in zip(interviews.items(), json.loads(done.stdout).values(), strict=True):
        expected = list(map(tenuto.load(model, "challenger", moved.root).predict, each))
        assert [answer | {"id": "", "model": {"name": model, "version": 1}} for answer in answers] == expected
        assert answers[0]["status"] == "scored"

    files = [path for path in moved.private("artifacts").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {"", ".json", ".safetensors", ".txt"}
    assert not any(str(root).encode() in path.read_bytes() for path in files for root in (tmp_path, sys.prefix))
