from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from hosted import PHRASES
from tenuto_core.settings import EncoderSettings
from tenuto_features.text.backends import load_encoder, torch_encoder
from tenuto_features.text.source import resolve

TEXTS = ["", "No.", "Café?", *PHRASES, *(" ".join(PHRASES[:count]) for count in range(2, 60, 3))]


@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_vectors_match_the_cpus(minilm, pooling):
    source = replace(minilm, pooling=pooling)
    expected = torch_encoder(source, "cpu").embed(TEXTS)
    np.testing.assert_allclose(load_encoder(source).embed(TEXTS), expected, atol=2e-5)


def test_no_vector_depends_on_its_batch_mates(minilm):
    embed = load_encoder(minilm).embed
    np.testing.assert_allclose(embed(TEXTS), [embed([text])[0] for text in TEXTS], atol=1e-5)


def test_callers_at_once_get_their_own_vectors_while_another_encoder_loads(minilm):
    embed, requests = load_encoder(minilm).embed, [TEXTS[start::7] for start in range(7)]
    expected = list(map(embed, requests))
    with ThreadPoolExecutor(4) as threads:
        loading = threads.submit(torch_encoder, minilm, "cuda")
        while not loading.done():
            np.testing.assert_equal(list(threads.map(embed, requests)), expected)
    np.testing.assert_equal(list(map(loading.result().embed, requests)), expected)


@pytest.mark.parametrize("architecture", ["bert", "distilbert", "roberta", "xlm-roberta", "mpnet"])
def test_other_architectures_stored_in_half_precision_match_the_cpu(architecture, minilm, tmp_path):
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(minilm.name, revision=minilm.revision, model_max_length=100)
    sizes = {"vocab_size": len(tokenizer), "hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
    AutoModel.from_config(AutoConfig.for_model(architecture, **sizes)).half().save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    source = resolve(EncoderSettings(name=str(tmp_path), revision="main", pooling="mean", languages=[]))
    expected = torch_encoder(source, "cpu").embed(TEXTS)
    np.testing.assert_allclose(load_encoder(source).embed(TEXTS), expected, atol=2e-5)
