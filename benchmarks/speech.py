"""Transcription and the voice extractor: how right, and how fast.

    python benchmarks/speech.py FOLDER words [--models NAME ...]
    python benchmarks/speech.py FOLDER pitch
    python benchmarks/speech.py FOLDER extractor
    python benchmarks/speech.py FOLDER service --workspace DIR

FOLDER holds folders of English clips, with each one's text, if it has any, in a `.txt` or `.lab` file beside it. DIR is
a workspace with a champion, such as the demo's.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import httpx
import jiwer
import librosa
import numpy as np
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

import tenuto
from serving import server
from tenuto.speech import transcriber_for, transcripts
from tenuto_core import process
from tenuto_core.ledger import keys, open_ledger
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.sounds import is_sound
from tenuto_features.formats.audio import RATE, read_sound
from tenuto_features.formats.files import File
from tenuto_features.speech import environment
from tenuto_features.speech.pitch import HIGHEST, LOWEST

TEXT = {"utterances": [{"text": f"On day {day} I slept badly and had little energy."} for day in range(30)]}
PEAK = "import tenuto, sys; tenuto.voice_frames(sys.argv[1]); print(open('/proc/self/status').read())"


def clips(folder: Path) -> list[Path]:
    return list(filter(is_sound, sorted(folder.glob("*/*"))))


def interview(folder: Path, path: Path, seconds: int, channels: int = 1, rate: int = RATE) -> Path:
    """The clips end to end, over and over. With two channels they take turns, and each bleeds into the other."""
    sounds = [read_sound(File.at(clip))[0].astype(np.float32) for clip in clips(folder)]
    tracks, at = np.zeros((channels, seconds * RATE), np.float32), 0
    for sound, channel in zip(cycle(sounds), cycle([0, channels - 1, 0])):
        if at >= tracks.shape[1]:
            break
        tracks[channel, at : at + len(sound)] = (0.03 * sound / sound.std())[: tracks.shape[1] - at]
        at += len(sound) + RATE // 2
    tracks += 0.1 * tracks[::-1]
    wavfile.write(path, rate, (resample_poly(tracks, rate, RATE, axis=1).T.clip(-1, 1) * 32_767).astype(np.int16))
    return path


def timed(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def with_librosa(path: Path) -> np.ndarray:
    sound, _ = librosa.load(path, sr=RATE)
    librosa.feature.mfcc(y=sound, sr=RATE, n_mfcc=13, n_fft=512, hop_length=160, n_mels=24)
    return librosa.pyin(sound, fmin=LOWEST, fmax=HIGHEST, sr=RATE, frame_length=1024, hop_length=160)[0]


def words(folder: Path, models: list[str]) -> None:
    normal = EnglishTextNormalizer({})
    texts = {
        clip: file.read_text()
        for clip in clips(folder)
        for file in map(clip.with_suffix, (".txt", ".lab"))
        if file.exists()
    }
    groups = sorted({clip.parent.name for clip in texts})
    print(f"{sum(len(normal(text).split()) for text in texts.values())} words\n| Model | {' | '.join(groups)} | All |")
    for model in models:
        with transcriber_for(".", model=model) as transcriber:
            made = transcripts(folder, Reading(single_speaker=True, audio="alone"), transcriber, None)
            said = {each["id"]: " ".join(utterance["text"] for utterance in each["utterances"]) for each in made}
        parts = [[clip for clip in texts if clip.parent.name == group] for group in groups] + [list(texts)]
        rates = (jiwer.wer([normal(texts[c]) for c in part], [normal(said[c.stem]) for c in part]) for part in parts)
        print(f"| {model} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


def pitch(folder: Path) -> None:
    pairs = [(tenuto.voice_frames(clip)["pitch"].to_numpy(), with_librosa(clip)) for clip in clips(folder)]
    ours, theirs = np.concatenate([(own, other[: len(own)]) for own, other in pairs], axis=1)
    errors = np.abs(ours / theirs - 1)[np.isfinite(ours * theirs)]
    print(f"{len(ours)} frames, of which {np.mean(np.isnan(ours) == np.isnan(theirs)):.1%} agree on voicing")
    print(
        f"{len(errors)} voiced in both: median {np.median(errors):.2%}, "
        f"over 5% {np.mean(errors > 0.05):.1%}, over 20% {np.mean(errors > 0.2):.2%}"
    )


def extractor(folder: Path, scratch: Path) -> None:
    for seconds in (2, 10, 60, 300):  # the first compiles both
        path, rounds = interview(folder, scratch / "a.wav", seconds), 3 if seconds < 300 else 1
        plain, ours = np.median(
            [(timed(with_librosa, path), timed(tenuto.voice_frames, path)) for _ in range(rounds)], 0
        )
        print(f"| {seconds} s | {plain:.2f} s | {ours:.3f} s | {plain / ours:.0f}x |", flush=True)
    for channels, rate in (1, RATE), (2, 48_000):
        path, started = interview(folder, scratch / "a.wav", 3_600, channels, rate), time.perf_counter()
        status = subprocess.run([sys.executable, "-c", PEAK, path], capture_output=True, text=True, check=True).stdout
        peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
        print(f"60 minutes, {channels} x {rate} Hz: {time.perf_counter() - started:.1f} s, {peak:.2f} GB", flush=True)


def service(folder: Path, scratch: Path, workspace: Workspace) -> None:
    settings, ledger, name = workspace.settings.transcriber, open_ledger(workspace), f"benchmark-{time.time()}"
    with transcriber_for(workspace.root) as transcriber:
        transcriber.install()
    model = next((environment.folder() / "models").glob(f"{Path(settings.model).name}-*/"))
    plain_whisperx = [environment.folder() / "bin/python", "-I", Path(__file__).with_name("plain_whisperx.py")]
    headers = {"Authorization": f"Bearer {keys.create_key(ledger, name, ['predict'])}"}
    with (
        server("-m", "tenuto", "-C", workspace.root, "up", "--port", 0, "--json") as line,
        httpx.Client(base_url=json.loads(line)["api"], headers=headers, timeout=120) as api,
        subprocess.Popen(
            [*plain_whisperx, model, settings.aligners["en"]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as bare,
    ):

        def plain(path: Path) -> float:
            print(path, file=bare.stdin, flush=True)
            return float(bare.stdout.readline().split()[0])

        def job(path: Path, whose: dict[str, str], meanwhile: Callable[[], object] = lambda: time.sleep(0.25)) -> None:
            sent = api.post("/v1/recordings", files={"audio": path.read_bytes()}, data=whose | {"monitored": "false"})
            while (found := api.get(sent.raise_for_status().headers["location"]).json())["state"] != "done":
                if found["state"] == "failed":
                    raise SystemExit(found["error"])
                meanwhile()

        def text() -> float:
            time.sleep(0.3)
            return timed(lambda: api.post("/v1/severity", json=TEXT | {"monitored": False}).raise_for_status())

        alone = {"single_speaker": "true"}
        plain(path := interview(folder, scratch / "a.wav", 5))
        print(f"loading WhisperX adds {timed(job, path, alone) - timed(job, path, alone):.0f} s")
        for seconds, channels, rounds in (30, 1, 5), (240, 1, 2), (240, 2, 1):
            path, whose = (
                interview(folder, scratch / "a.wav", seconds, channels),
                alone if channels == 1 else {"channel": "left"},
            )
            theirs, ours = np.median([(plain(path), timed(job, path, whose)) for _ in range(rounds)], axis=0)
            print(
                f"| {seconds} s | {channels} | {theirs:.1f} s | {ours:.1f} s | {ours / theirs - 1:+.1%} |", flush=True
            )
        idle, busy = [text() for _ in range(40)], []
        job(interview(folder, scratch / "a.wav", 60), alone, lambda: busy.append(text()))
        for state, taken in ("idle", idle), ("during a job", busy):
            print(f"text, {state}: median {statistics.median(taken):.3f} s, 95% {np.percentile(taken, 95):.3f} s")
    keys.revoke_key(ledger, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("what", choices=("words", "pitch", "extractor", "service"))
    parser.add_argument(
        "--models", nargs="+", default=[f"openai/whisper-{size}" for size in ("tiny", "small", "large-v3-turbo")]
    )
    parser.add_argument("--workspace", type=Path, default=Path("tenuto-demo"))
    arguments = parser.parse_args()
    process.prepare()
    with tempfile.TemporaryDirectory() as scratch:
        {
            "words": lambda: words(arguments.folder, arguments.models),
            "pitch": lambda: pitch(arguments.folder),
            "extractor": lambda: extractor(arguments.folder, Path(scratch)),
            "service": lambda: service(arguments.folder, Path(scratch), Workspace.open(arguments.workspace)),
        }[arguments.what]()


if __name__ == "__main__":
    main()
