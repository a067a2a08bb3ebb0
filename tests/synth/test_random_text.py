import pytest

from hwpgt.synth.random_text import Rng, amount, date_or_code, lone_symbol, rate, wording


@pytest.mark.parametrize("maker", [amount, rate, date_or_code, lone_symbol, wording])
def test_a_single_text_is_one_seeded_line(maker):
    texts = [maker(Rng(seed)) for seed in range(200)]
    assert texts == [maker(Rng(seed)) for seed in range(200)]
    assert all(text.strip() and "\n" not in text for text in texts)
    assert len(set(texts)) > 20


def test_amounts_have_every_sign_and_are_rich_in_the_triangle():
    rng = Rng(0)
    texts = [amount(rng) for _ in range(3000)]
    assert [mark for mark in "△▲▽▼-+±₩$([<%원,." if mark not in "".join(texts)] == []
    assert sum("△" in text for text in texts) > 0.15 * len(texts)
