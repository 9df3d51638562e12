from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenuto_core.errors import TenutoError
from tenuto_core.settings import EncoderSettings
from tenuto_features.text.backends import openvino_encoder, torch_encoder
from tenuto_features.text.encoder import batches
from tenuto_features.text.grams import character_grams
from tenuto_features.text.language import count_words, tokens, uncovered_language
from tenuto_features.text.source import resolve

TEXTS = ["No.", "I have not slept properly since the spring, and it shows.", "No.", "Work is fine, " * 20, "Café?"]


@pytest.fixture(scope="module", params=["openvino", "torch"])
def encoder(request, minilm):
    return openvino_encoder(minilm) if request.param == "openvino" else torch_encoder(minilm, "cpu")


def test_the_encoder_is_pinned_and_its_languages_known(minilm):
    assert (minilm.name, len(minilm.revision), minilm.languages) == (
        "sentence-transformers/all-MiniLM-L6-v2",
        40,
        ("en",),
    )


def test_vectors_match_sentence_transformers(encoder, minilm):
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(minilm.name, revision=minilm.revision).encode(TEXTS)
    assert (encoder.embed(TEXTS) * expected).sum(1).min() > 0.9995


def test_no_vector_depends_on_its_batch_mates(encoder):
    texts = [" ".join(TEXTS[1].split()[:count]) for count in range(1, 12)] + TEXTS
    np.testing.assert_allclose(encoder.embed(texts), [encoder.embed([text])[0] for text in texts], atol=1e-5)


def test_a_vector_that_is_not_numbers_is_an_error(encoder):
    overflowing = replace(encoder, run=lambda made: [block * np.nan for block in encoder.run(made)])
    with pytest.raises(TenutoError, match="no numbers"):
        overflowing.embed(TEXTS)


def test_weights_stored_in_half_precision_run_in_full(minilm, tmp_path):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(minilm.name, revision=minilm.revision, device="cpu").bfloat16()
    model.save(str(tmp_path), create_model_card=False)
    source = resolve(EncoderSettings(name=str(tmp_path), revision="main", pooling="mean", languages=[]))
    np.testing.assert_allclose(torch_encoder(source, "cpu").embed(TEXTS), model.float().encode(TEXTS), atol=1e-5)


def test_cls_pooling_gives_the_first_tokens_vector():
    import torch
    from transformers import AutoModel, AutoTokenizer

    source = resolve(
        EncoderSettings(name="google-bert/bert-base-uncased", revision="main", pooling="cls", languages=[])
    )
    batch = AutoTokenizer.from_pretrained(source.name)(TEXTS, padding=True, return_tensors="pt")
    with torch.inference_mode():
        expected = AutoModel.from_pretrained(source.name)(**batch).last_hidden_state[:, 0].numpy()
    errors = np.linalg.norm(openvino_encoder(source).embed(TEXTS) - expected, axis=1)
    assert (errors < 0.03 * np.linalg.norm(expected, axis=1)).all()


@given(st.lists(st.text("ab 睡É.", max_size=12), min_size=1, max_size=5))
def test_each_text_has_a_column_for_each_of_its_runs_of_characters(texts):
    plain = [f" {' '.join(tokens(text))} " for text in texts]
    runs = [{text[i : i + size] for size in range(1, 6) for i in range(len(text) - size + 1)} for text in plain]
    grams = character_grams(texts)
    assert (grams @ grams.T).toarray().tolist() == [[len(a & b) for b in runs] for a in runs]


def test_the_end_of_a_long_utterance_counts(encoder):
    start = "We talked about the weather and the bus. " * 30
    happy, sad = encoder.embed([start + "I am so happy. " * 40, start + "I feel hopeless. " * 40])
    assert happy @ sad < 0.95


@given(st.lists(st.integers(1, 300), min_size=1))
def test_batches_hold_every_token_once_within_their_budget(lengths):
    rows = [list(range(1, length + 1)) for length in sorted(lengths, reverse=True)]
    made = list(batches(rows, 256))
    assert [row[kept == 1].tolist() for ids, mask in made for row, kept in zip(ids, mask, strict=True)] == rows
    assert all(np.size(ids) <= 256 or len(ids) == 1 for ids, _ in made)


@pytest.mark.parametrize(("text", "words"), [("I don't know.", 3), ("... -- !", 0), ("我最近睡不着", 3), ("yes,no", 2)])
def test_words_are_counted_in_any_script(text, words):
    assert count_words(text) == words


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("um i don't know i guess so", None),
        ("no no i am fine", None),
        ("I took the bus here this morning|It was raining all of the way|我真的不想活了", "zh"),
        ("I AM VERY SAD AND I CANNOT SLEEP", None),
        ("No puedo dormir y estoy muy triste", "es"),
        ("我最近睡不着觉也不想吃饭", "zh"),
    ],
)
def test_languages_outside_english(text, language):
    assert uncovered_language(text.split("|"), ["en"]) == language
