import numpy as np
import pymupdf
import pytest
from PIL import ExifTags, Image

from hwpgt.errors import DocumentError
from hwpgt.stages.images import read_pages

GREY = np.full((32, 64), 255, np.uint8)
GREY[:16, :16] = 0
GREY[16:, 32:] = 119
CLEAN = Image.fromarray(GREY)


def ink_as_alpha(mode):
    return Image.merge("LA", [Image.new("L", CLEAN.size), Image.fromarray(255 - GREY)]).convert(
        mode
    )


def palette_with_black_transparent_paper():
    image = Image.fromarray(np.digitize(GREY, [100, 200]).astype(np.uint8))
    image.putpalette([0, 0, 0, 119, 119, 119, 0, 0, 0])
    image.info["transparency"] = 2
    return image


def turned():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return CLEAN.transpose(Image.Transpose.ROTATE_90), {"exif": exif}


@pytest.mark.parametrize(
    ("name", "image", "saving"),
    [
        ("alpha.png", ink_as_alpha("RGBA"), {}),
        ("grey-alpha.png", ink_as_alpha("LA"), {}),
        ("palette.png", palette_with_black_transparent_paper(), {}),
        ("16-bit.png", Image.fromarray(GREY.astype(np.uint16) * 257), {}),
        ("12-bit.tif", Image.fromarray(GREY.astype(np.uint16) * 16), {}),
        ("float.tif", Image.fromarray(GREY.astype(np.float32) / 255), {}),
        ("cmyk.jpg", CLEAN.convert("CMYK"), {}),
        ("phone.jpg", *turned()),
        ("turned.tif", *turned()),
        ("misnamed.pdf", CLEAN, {"format": "PNG"}),
        ("moving.gif", CLEAN, {"save_all": True, "append_images": [CLEAN.rotate(180)]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_image_as_people_have_it_gives_the_clean_pixels(tmp_path, name, image, saving):
    image.save(tmp_path / name, **saving)
    [page] = read_pages(tmp_path / name)
    assert (page.mode, page.info) == ("RGB", {})
    assert np.abs(np.asarray(page, int) - GREY[..., None]).max() <= 3


def test_every_page_of_a_fax_has_its_proportions(tmp_path):
    pages = [Image.new("1", (40, height), 1) for height in (10, 20)]
    pages[0].save(tmp_path / "fax.tif", save_all=True, append_images=pages[1:], dpi=(200, 100))
    assert [page.size for page in read_pages(tmp_path / "fax.tif")] == [(40, 20), (40, 40)]


def write_pdf(path, width_pt=72, **saving):
    with pymupdf.open() as pdf:
        pdf.new_page(width=width_pt, height=width_pt / 2)
        pdf.new_page(width=72, height=36).set_rotation(90)
        pdf.save(path, **saving)


def test_a_pdf_is_drawn_as_displayed(tmp_path):
    write_pdf(tmp_path / "a")
    assert [page.size for page in read_pages(tmp_path / "a")] == [(200, 100), (100, 200)]


def cut_short(path):
    CLEAN.save(path, "PNG")
    path.write_bytes(path.read_bytes()[:60])


@pytest.mark.parametrize(
    ("write", "code"),
    [
        (lambda path: path.write_bytes(b""), "not_an_image"),
        (lambda path: path.write_text("%!PS-Adobe-3.0 EPSF-3.0"), "not_an_image"),
        (lambda path: path.write_bytes(b"P5 10000 10000 255\n"), "too_large"),
        (lambda path: path.write_bytes(b"P5 90000 90000 255\n"), "too_large"),
        (lambda path: write_pdf(path, 14_000), "too_large"),
        (lambda path: path.write_bytes(b"%PDF-1.7 and no more"), "damaged"),
        (cut_short, "damaged"),
        (lambda path: write_pdf(path, encryption=5, user_pw="x"), "password"),
        (lambda path: path.mkdir(), "unreadable"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, write, code):
    write(tmp_path / "file")
    with pytest.raises(DocumentError) as raised:
        list(read_pages(tmp_path / "file"))
    assert raised.value.code == code
