import numpy as np
import pytest
import torch

from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.bros.inputs import WordInputs
from hwpgt.extraction.bros.tokens import MAX_PIECES_PER_WORD, tokenizer_for
from hwpgt.training.bros.start import load_pretrained
from tests.extraction.bros.checkpoints import PIECES, save_tiny

TEXTS = ["구분", "예산", "인건비", "1,234", "뷁", "56.7"]


def encoded(network):
    """A long and a short table, so that one is padded."""
    corners = np.random.default_rng(0).uniform(0, 30, (len(TEXTS), 2))
    boxes = np.hstack([corners, corners + np.array([3, 1])]).astype(np.float32)
    tables = [(TEXTS, boxes), (TEXTS[:2], boxes[:2])]
    inputs = WordInputs.of(tables, tokenizer_for(network.config))
    with torch.no_grad():
        return inputs, network.encode(inputs).tokens


def test_the_encoder_equals_transformers_bros(tmp_path):
    theirs = save_tiny(tmp_path, "Bros")
    inputs, ours = encoded(load_pretrained(str(tmp_path), Config()))
    is_token = inputs.token_words >= 0
    boxes = inputs.boxes_em.take_along_dim(inputs.token_words.clamp(min=0)[..., None], 1)
    boxes = boxes / boxes[..., 2:].amax(1, keepdim=True).tile(2)

    def their_states(boxes):
        states = theirs(inputs.bags[..., 0], boxes, attention_mask=is_token).last_hidden_state
        return states[is_token]

    assert torch.allclose(ours[is_token], their_states(boxes), atol=2e-3)
    assert not torch.allclose(ours[is_token], their_states(boxes * 0), atol=0.1)


@pytest.mark.parametrize("head", ["Model", "ForMaskedLM"])
def test_a_start_from_bert_gives_berts_states(tmp_path, head):
    theirs = save_tiny(tmp_path, "Bert", head)
    inputs, ours = encoded(load_pretrained(str(tmp_path), Config()))
    is_token = inputs.token_words >= 0
    expected = theirs.base_model(inputs.bags[..., 0], attention_mask=is_token).last_hidden_state
    assert torch.allclose(ours[is_token], expected[is_token], atol=1e-4)


def test_pretraining_goes_on_from_berts_own_guesses(tmp_path):
    theirs = save_tiny(tmp_path, "Bert", "ForMaskedLM")
    network = load_pretrained(str(tmp_path), Config())
    _, states = encoded(network)
    assert torch.allclose(network.guess_ids(states), theirs.cls(states), atol=1e-3)


def test_every_word_gets_some_pieces_but_never_too_many(tmp_path):
    save_tiny(tmp_path, "Bert")
    tokenizer = tokenizer_for(load_pretrained(str(tmp_path), Config()).config)
    texts = ["인건비", "\u200b", "1" * 50]
    bags, words, firsts = tokenizer.encode(texts)
    assert [PIECES[id_] for id_ in bags[:6, 0]] == ["[CLS]", "인", "##건", "##비", "[UNK]", "1"]
    assert tokenizer.count(texts).tolist() == [3, 1, MAX_PIECES_PER_WORD]
    assert (firsts.tolist(), words[firsts].tolist()) == ([1, 4, 5], [0, 1, 2])


@pytest.mark.parametrize(
    ("lost", "message"),
    [("model.safetensors", "Could not load"), ("tokenizer.json", "no vocab.txt or tokenizer")],
)
def test_an_incomplete_checkpoint_is_refused(tmp_path, lost, message):
    save_tiny(tmp_path, "Bert")
    (tmp_path / lost).unlink()
    with pytest.raises(HwpgtError, match=message):
        load_pretrained(str(tmp_path), Config())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"bert"', '"roberta"', "not a BERT or BROS"),
        ('"num_hidden_layers": 2', '"num_hidden_layers": 3', "lacks 16 weights"),
    ],
)
def test_no_weight_is_silently_left_random(tmp_path, old, new, message):
    save_tiny(tmp_path, "Bert")
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace(old, new))
    with pytest.raises(HwpgtError, match=message):
        load_pretrained(str(tmp_path), Config())
