"""Sound files, decoded to 16 kHz. The content decides the format, not the name."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from tenuto_core.errors import InputError
from tenuto_features.formats.files import File

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

RATE = 16_000
MAX_HOURS = 3
SUFFIXES = (".wav", ".flac", ".mp3", ".m4a", ".mp4", ".mov", ".ogg", ".opus", ".webm")
# A playlist, which FFmpeg also reads, could name other files or addresses.
CONTAINERS = {"format_whitelist": "wav,flac,mp3,mov,ogg,matroska", "protocol_whitelist": "none"}
UNKNOWN_SIZE = 0x7FFF_0000  # and above: what a WAV header says when it was written to a pipe
SLACK = 0.25  # seconds, by which encoders' padding may change a length
MAX_BAD_PACKETS = 4  # a tag in an MP3 looks like one

Samples = NDArray[np.float16]  # half the memory, and finer than 16-bit integers where a recording is quiet


def count_channels(file: File) -> int:
    """From the header alone, which is checked: 1, or 2 for stereo."""
    with _opened(file) as stream:
        return _channels(stream)


def read_sound(file: File) -> list[Samples]:
    """Left and right if it is stereo, or else one channel."""
    import av

    with _opened(file) as stream:
        channels = [bytearray(2 * round(_lead(stream) * RATE)) for _ in range(_channels(stream))]
        resampler = av.AudioResampler("fltp", stream.cctx.layout if len(channels) == 2 else "mono", RATE, 10 * RATE)
        for frame in _frames(stream):
            for block in resampler.resample(frame):
                if not np.abs(values := block.to_ndarray()).max() < np.finfo(np.float16).max:
                    raise ValueError("some samples are not sound")
                for channel, samples in zip(channels, values.astype(np.float16), strict=True):
                    channel += samples.data
                _check_length(file, len(channels[0]) / 2 / RATE)
        seconds, stated = len(channels[0]) / 2 / RATE, _stated_seconds(stream)
    if seconds < stated - SLACK:
        raise InputError(
            f"{file.name} is cut short or damaged, with {seconds:.1f} of its {stated:.1f} s: copy it again"
        )
    if not seconds:
        raise InputError(f"{file.name} is not audio, or is empty: it has no samples")
    return [np.frombuffer(channel, np.float16) for channel in channels]


def mixed(tracks: Sequence[Samples]) -> Samples:
    if len(tracks) == 1:
        return tracks[0]
    mix = np.zeros(max(map(len, tracks)), np.float16)
    for track in tracks:
        mix[: len(track)] += track / len(tracks)
    return mix


@contextmanager
def _opened(file: File) -> Iterator[AudioStream]:
    import av

    is_open = False
    try:
        with file.open() as raw:
            _check_size(file, raw)
            with av.open(raw, "r", container_options=CONTAINERS) as container:
                is_open = True
                if not container.streams.audio or not container.streams.audio[0].cctx:
                    raise InputError(f"{file.name} has no sound track that can be read")
                _check_length(file, _stated_seconds(stream := container.streams.audio[0]))
                yield stream
    except av.FFmpegError, ValueError:
        cause = "is damaged" if is_open else "is not audio, or is cut short"
        raise InputError(f"{file.name} {cause}: give a whole WAV, FLAC, MP3, M4A or MP4 file") from None
    except OSError as error:
        raise InputError(f"{file.name}: {error.strerror}") from None


def _frames(stream: AudioStream) -> Iterator[AudioFrame | None]:
    """Ending in None, which flushes a resampler."""
    import av

    bad = 0
    for packet in cast("InputContainer", stream.container).demux(stream):
        try:
            yield from stream.decode(packet)
        except av.InvalidDataError:
            if (bad := bad + 1) > MAX_BAD_PACKETS:
                raise
    yield None


def _channels(stream: AudioStream) -> int:
    return 2 if stream.cctx.layout.nb_channels == 2 else 1


def _stated_seconds(stream: AudioStream) -> float:
    """0 where the file does not say. FFmpeg guesses at an MP3 with no length header, and such a one starts at 0."""
    if stream.container.format.name == "mp3" and not stream.start_time:
        return 0
    return _lead(stream) + float((stream.duration or 0) * (stream.time_base or 0))


def _lead(stream: AudioStream) -> float:
    """Seconds from a video's start to its sound's. A transcript's times count from the first."""
    starts = [
        float((each.start_time or 0) * (each.time_base or 0)) for each in (stream, *stream.container.streams.video)
    ]
    return starts[0] - min(starts) if stream.container.format.name != "mp3" else 0  # whose picture is its cover


def _check_length(file: File, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"{file.name} is over the limit of {MAX_HOURS} hours: cut it to the interview")


def _check_size(file: File, raw: BinaryIO) -> None:
    """FFmpeg reads a WAV file that has lost its end as a shorter one."""
    size, _, head = raw.seek(0, io.SEEK_END), raw.seek(0), raw.read(8)
    raw.seek(0)
    if not size:
        raise InputError(f"{file.name} is not audio: it is empty")
    if head.startswith(b"RIFF") and size + 100 < (stated := int.from_bytes(head[4:], "little")) < UNKNOWN_SIZE:
        raise InputError(f"{file.name} is cut short, with {size:,} of its {stated + 8:,} bytes: copy it again")
