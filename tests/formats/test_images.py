import struct

import numpy as np
import pymupdf
import pytest
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

from hwpgt.errors import DocumentError
from hwpgt.formats.images import read_pages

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


def turned_with_text_for_a_number():
    tags = struct.pack("<HHI4s", 274, 3, 1, b"\6") + struct.pack("<HHI4s", 282, 2, 3, b"72")
    return turned()[0], {"exif": b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)}


@pytest.mark.parametrize(
    ("name", "image", "saving"),
    [
        ("alpha.png", ink_as_alpha("RGBA"), {}),
        ("grey-alpha.png", ink_as_alpha("LA"), {}),
        ("palette.png", palette_with_black_transparent_paper(), {}),
        ("16-bit.png", Image.fromarray(GREY.astype(np.uint16) * 257), {}),
        ("12-bit.tif", Image.fromarray(GREY.astype(np.uint16) * 16), {}),
        ("white-is-0.tif", Image.fromarray(~GREY * np.uint16(257)), {"tiffinfo": {262: 0}}),
        ("float.tif", Image.fromarray(GREY.astype(np.float32) / 255), {}),
        ("cmyk.jpg", CLEAN.convert("CMYK"), {}),
        ("phone.jpg", *turned()),
        ("odd-camera.jpg", *turned_with_text_for_a_number()),
        ("turned.webp", turned()[0], turned()[1] | {"lossless": True}),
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


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_as_pillow_turns_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    CLEAN.save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as image:
        assert list(read_pages(tmp_path / "a.png")) == [
            Image.fromarray(np.asarray(ImageOps.exif_transpose(image).convert("RGB")))
        ]


def test_a_thumbnail_is_not_a_page(tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "scan.tif", new=True) as file:
        for size, subfile_type in (((64, 32), 2), ((8, 4), 1), ((32, 64), 2)):
            CLEAN.resize(size).save(file, "TIFF", tiffinfo={254: subfile_type})
            file.newFrame()
    assert [page.size for page in read_pages(tmp_path / "scan.tif")] == [(64, 32), (32, 64)]


def test_every_page_of_a_fax_has_its_proportions(tmp_path):
    pages = [Image.new("1", (40, height), 1) for height in (10, 20)]
    pages[0].save(tmp_path / "fax.tif", save_all=True, append_images=pages[1:], dpi=(200, 100))
    assert [page.size for page in read_pages(tmp_path / "fax.tif")] == [(40, 20), (40, 40)]


def write_pdf(path, width_pt=72, **saving):
    with pymupdf.open() as pdf:
        pdf.new_page(width=width_pt, height=width_pt / 2)
        pdf.new_page(width=72, height=36).set_rotation(90)
        pdf.save(path, **saving)


@pytest.mark.parametrize("before", [b"", b"\r\n\r\n", b"\xef\xbb\xbf"])
def test_a_pdf_is_drawn_as_displayed(tmp_path, before):
    write_pdf(tmp_path / "a")
    (tmp_path / "a").write_bytes(before + (tmp_path / "a").read_bytes())
    assert [page.size for page in read_pages(tmp_path / "a")] == [(200, 100), (100, 200)]


def half_downloaded(path):
    write_pdf(path)
    path.write_bytes(path.read_bytes().rpartition(b"endobj")[0])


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
        (half_downloaded, "damaged"),
        (lambda path: write_pdf(path, encryption=5, user_pw="x"), "password"),
        (lambda path: path.mkdir(), "unreadable"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, write, code):
    write(tmp_path / "file")
    with pytest.raises(DocumentError) as raised:
        list(read_pages(tmp_path / "file"))
    assert raised.value.code == code
