"""Voices from two clinics, in which different channels tell of the label."""

import numpy as np

from planted import CHANNELS, voice, write


def voices(count, seed, moved=False):
    """Each one's label and voice. Once `moved`, the interviews are longer, and other channels carry the sign."""
    random, made = np.random.default_rng(seed), []
    for label in (random.random(count) < 0.45).astype(int).tolist():
        rows = voice(random, label != (random.random() < 0.05), int(random.integers(30, 40)) + 20 * moved)
        made.append((label, np.roll(rows, 2 * moved, axis=1)))
    return made


def voice_request(rows, **fields):
    return {"acoustics": {"channels": CHANNELS, "rows": rows.tolist()}, **fields}


def write_voices(folder, people, prefix="own-", **columns):
    """Their ids count from 0. Each column is a function of that number."""
    labels, acoustics = [["id", "label", *columns]], [["id", *CHANNELS]]
    for i, (label, rows) in enumerate(people):
        labels.append([f"{prefix}{i}", label, *(column(i) for column in columns.values())])
        acoustics += [[f"{prefix}{i}", *row] for row in rows.tolist()]
    tables = {"labels.csv": labels, "acoustics.csv": acoustics}
    return write(folder, {name: "\n".join(",".join(map(str, row)) for row in rows) for name, rows in tables.items()})
