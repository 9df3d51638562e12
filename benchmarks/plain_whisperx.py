"""WhisperX as its README runs it, at Tenuto's model, precision and batch size. Run it in WhisperX's environment.

For each path on standard input, it prints the seconds taken and the number of words. It needs ffmpeg.
"""

import logging
import sys
import time

import torch
import whisperx
from nltk.tokenize import PunktSentenceTokenizer
from whisperx import alignment


def main(model: str, aligner: str) -> None:
    logging.disable(logging.WARNING)
    alignment.nltk_load = lambda _: PunktSentenceTokenizer()  # which spares a download
    device, precision = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", "int8")
    whisper = whisperx.load_model(model, device, compute_type=precision, threads=torch.get_num_threads())
    aligning = whisperx.load_align_model("en", device, aligner)
    for line in sys.stdin:
        started = time.perf_counter()
        audio = whisperx.load_audio(line.strip())
        result = whisperx.align(whisper.transcribe(audio, batch_size=8)["segments"], *aligning, audio, device)
        print(time.perf_counter() - started, len(result["word_segments"]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
