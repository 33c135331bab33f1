from itertools import product

import numpy as np
import pytest
from PIL import Image

from hilbertian.readers.bins.similarity import build_similarity
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.images.texture import texture_shares
from hilbertian.readers.source import Source

CLOCKWISE = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]


def noise(*shape):
    return Image.fromarray(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8))


@pytest.mark.parametrize("size", [(1, 1), (2, 7), (37, 24)])
def test_patterns_against_a_loop_over_pixels(size):
    image = noise(*size, 3)
    expected, grey = np.zeros((3, 256)), image.convert("L")
    for scale in range(3):
        grey = grey.reduce(2)
        for y, x in product(range(grey.height), range(grey.width)):
            around = [
                (min(max(x + dx, 0), grey.width - 1), min(max(y + dy, 0), grey.height - 1))
                for dy, dx in CLOCKWISE
            ]
            bits = [grey.getpixel(place) >= grey.getpixel((x, y)) for place in around]
            code = sum(bit << i for i, bit in enumerate(bits))
            expected[scale, code] += 1 / (3 * grey.width * grey.height)
    np.testing.assert_allclose(texture_shares(image), expected.ravel())


def test_texture_follows_the_colours(tmp_path, predict):
    for name, channels in ("a", 3), ("b", 4):
        (tmp_path / name).mkdir()
        noise(20, 30, channels).save(tmp_path / name / "1.png")
    plain, dataset = (read_dataset(Source("images", tmp_path, bins=4, texture=t)) for t in (0, 1))
    counts = dataset.counts.toarray()
    assert (len(plain.bins), len(dataset.bins)) == (64, 64 + 768)
    np.testing.assert_array_equal(counts[:, :64], plain.counts.toarray())
    np.testing.assert_allclose(3 * counts[:, 64:320].sum(axis=1), plain.counts.sum(axis=1))
    assert [row for row, _ in predict(dataset, tmp_path).values()] == counts.tolist()
    k = build_similarity({"kind": "cie94", "radius": 60}, dataset.bins, dataset.plan)
    np.testing.assert_allclose(k.toarray()[64:], np.eye(832)[64:])
