import subprocess
import sys

CHECK = """
import sys
from pathlib import Path
import numpy as np
from numba.core import event
from starlette.datastructures import FormData, UploadFile
from tenuto.demo.corpus import write_corpus
from tenuto_core.interview import Acoustics, Interview
from tenuto_serving.uploads import read_upload, warm_up
from tenuto_training.bundle import Bundle
from tenuto_training.scoring import load_scorer

folder = Path(sys.argv[1])
write_corpus(folder, people=1)
bundle = Bundle.load(folder / "bundle")
scorer, channels = load_scorer(bundle), tuple(bundle.config["channels"])
warm_up()
with event.install_recorder("numba:compiler_lock") as compilations:  # it is held to load from the cache too
    files = {"transcript": "9001_TRANSCRIPT.csv", "acoustics": "9001_COVAREP.csv"}
    uploads = [(k, UploadFile((folder / "9001_P" / name).open("rb"), filename=name)) for k, name in files.items()]
    read_upload("risk", FormData(uploads))
    for kind in (np.float32, np.float64):
        scorer.predict(Interview(acoustics=Acoustics(channels, np.random.random((6, 30)).astype(kind).T)))
assert not compilations.buffer
"""


def test_no_request_waits_for_compilation(risk_bundle, tmp_path):
    """In a new process, where nothing has been compiled."""
    risk_bundle.save(tmp_path / "bundle")
    subprocess.run([sys.executable, "-c", CHECK, tmp_path], check=True)
