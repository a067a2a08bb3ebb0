from random import Random

import pytest

from hwpgt.training.bros.layout import TextPool, TextStyle

PLAIN = TextStyle(0.4, 1.5, 1, is_justified=False, breaks_words=False, blank_line_share=0.5)
BREAKING = TextStyle(0.4, 1.5, 1, is_justified=True, breaks_words=True, blank_line_share=1)


@pytest.mark.parametrize("space", [" ", "\t", "\u00a0", "\u2002", "\u3000"])
def test_any_space_parts_two_words(space):
    assert PLAIN.set(f"구{space}분", 20, 0).texts == ("구", "분")


def test_a_blank_line_spaces_two_paragraphs():
    block = PLAIN.set("가\n\n나\n", 20, 0)
    assert (block.boxes_em[:, 1].tolist(), block.size_em[1]) == ([0, 2.25], 3.25)


def test_a_justified_line_is_filled_with_part_of_a_word():
    assert PLAIN.set("예산 집행현황", 5, 0).texts == ("예산", "집행현황")
    block = BREAKING.set("예산 집행현황", 5, 0)
    assert (block.texts, block.boxes_em[1, 2]) == (("예산", "집행", "현황"), 5)


def test_only_rare_words_are_disguised_and_each_in_one_way():
    names = ["김가람", "이나래", "박다솜", "최라온"]
    pool = TextPool((name, "value label", f"성명 {name}") for name in names)
    seen = {tuple(pool.disguised(["성명", "김가람", "(김가람)"], Random(n))) for n in range(20)}
    assert len(seen) == len(names)
    assert all((key, again) == ("성명", f"({name})") for key, name, again in seen)
    alone = TextPool([("one", "key label", "성명 주소")])
    assert {alone.disguised(["성명"], Random(n))[0] for n in range(20)} == {"성명"}
