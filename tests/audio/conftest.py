import shutil
import subprocess

import pytest

from running import tenuto
from tenuto_features.formats.audio import read_sound
from tenuto_features.formats.files import File


@pytest.fixture(scope="session", autouse=True)
def installed():
    assert tenuto("transcribe", "--install", "--model", "openai/whisper-tiny") == {"model": "openai/whisper-tiny"}


@pytest.fixture(scope="session")
def speak():
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")

    def speak(text, voice="en-us", pitch=50):
        command = ["espeak-ng", "--stdout", "-v", voice, "-p", str(pitch), "-s", "150", text]
        wav = subprocess.run(command, capture_output=True, check=True).stdout
        return 0.5 * read_sound(File.of("spoken.wav", wav))[0].astype(float)

    return speak
