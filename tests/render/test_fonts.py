import pytest

from hwpgt.render.fonts import font_for, typeface_for


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("HY신명조", "NanumMyeongjo"),
        ("함초롬돋움", "Noto Sans CJK KR"),
        ("굴림체", "NanumGothicCoding"),
        ("HCI Poppy", "Liberation Serif"),
        ("Microsoft Sans Serif", "NanumGothic"),
        ("처음 보는 글꼴", "NanumGothic"),
    ],
)
def test_a_font_maps_to_its_class(name, family):
    assert typeface_for(name).family == family


@pytest.mark.parametrize("char", "똠△▲①㎡※計ㆍ☑➊₩")
def test_table_symbols_have_a_glyph(char):
    assert font_for(char, "NanumMyeongjo", False).draws(char)


@pytest.mark.parametrize("char", "\\<ぽㅻ")
@pytest.mark.parametrize("family", ["NanumBarunGothic", "UnBatang"])
def test_a_font_that_may_misdraw_a_character_is_passed_over(char, family):
    assert font_for(char, family, False).family.startswith(("Noto", "Liberation", "DejaVu"))
