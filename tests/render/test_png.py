import io

import numpy as np
from PIL import Image

from hwpgt.formats.png import encode_png


def test_a_crop_decodes_to_the_same_pixels():
    crop = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)[3:20, 7:38]
    data = encode_png(crop)
    Image.open(io.BytesIO(data)).verify()
    assert np.array_equal(Image.open(io.BytesIO(data)), crop)
