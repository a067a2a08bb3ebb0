import io
import zlib

import numpy as np
import pytest
from PIL import Image

from hwpgt.formats.stored_images import _png, decode_rgb, encode_png, encode_webp

CROP = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)[3:20, 7:38]


def test_any_decoder_gives_the_same_pixels():
    data = encode_png(CROP)
    Image.open(io.BytesIO(data)).verify()
    assert np.array_equal(Image.open(io.BytesIO(data)), CROP)


@pytest.mark.parametrize("encode", [encode_png, encode_webp])
@pytest.mark.parametrize("pixels", [CROP, CROP[:1, :1], CROP[:, :1], CROP[:1]])
def test_our_own_images_decode_to_their_pixels(encode, pixels):
    assert np.array_equal(decode_rgb(encode(pixels)), pixels)


@pytest.mark.parametrize("mode", ["RGB", "L", "P"])
@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_other_programs_images_decode_as_pillow_has_them(mode, kind):
    """Pillow's PNG has the same three chunks as ours, but its rows are filtered."""
    image = Image.linear_gradient("L").convert(mode)
    image.save(stored := io.BytesIO(), kind)
    assert np.array_equal(decode_rgb(stored.getvalue()), image.convert("RGB"))


def test_a_png_with_too_few_pixels_is_refused():
    with pytest.raises((OSError, ValueError)):
        decode_rgb(_png((4, 2), zlib.compress(bytes(20))))
