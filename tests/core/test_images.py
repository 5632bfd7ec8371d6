import numpy as np
import pytest
from PIL import Image, ImageOps

from fiftyone_fairness import FairnessError
from fiftyone_fairness.core import images


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_header_and_pixels_are_upright(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"turned.{suffix}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(np.random.default_rng(0).integers(255, size=(20, 30, 3), dtype=np.uint8)).save(path, exif=exif)

    header, upright = images.read_header(str(path)), images.read_upright(str(path))

    assert (header.width, header.height) == upright.size == ((20, 30) if orientation > 4 else (30, 20))
    assert (np.asarray(upright) == np.asarray(ImageOps.exif_transpose(Image.open(path)))).all()


def test_real_jpegs_have_the_headers_that_pillow_reads(data):
    for path in (data / "coco_people/images").iterdir():
        image = Image.open(path)
        assert images.read_header(str(path)) == images.Header(
            *image.size, len(image.getbands()), "image/jpeg", path.stat().st_size
        )


def test_a_reduced_jpeg_is_never_smaller_than_asked(tmp_path):
    Image.new("RGB", (2250, 1500)).save(tmp_path / "big.jpg")

    image, size = images.read_reduced(str(tmp_path / "big.jpg"), 640)

    assert (image.size, size) == ((1125, 750), (2250, 1500))
    assert images.read_detailed(str(tmp_path / "big.jpg"), 224, (0.1, 0.5)).size == (2250, 1500)


@pytest.mark.parametrize("read", [images.read_header, images.read_upright])
def test_a_damaged_image_is_named_even_after_ultralytics_has_patched_pillow(tmp_path, read):
    pytest.importorskip("ultralytics")
    (tmp_path / "cut.jpg").write_bytes(b"cut off")

    with pytest.raises(FairnessError, match=r"cut\.jpg cannot be read"):
        read(str(tmp_path / "cut.jpg"))


def test_sixteen_bit_grey_is_scaled_not_clipped(tmp_path):
    Image.fromarray(np.full((4, 4), 2**15, dtype=np.uint16)).save(tmp_path / "deep.png")

    assert images.read_upright(str(tmp_path / "deep.png")).getpixel((0, 0)) == (128, 128, 128)


def test_too_many_pixels_are_refused_before_decoding(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRNESS_MAX_IMAGE_PIXELS", "99")
    Image.new("RGB", (10, 10)).save(tmp_path / "wide.jpg")

    with pytest.raises(FairnessError, match=r"wide\.jpg has 100 pixels, over the limit of 99"):
        images.read_upright(str(tmp_path / "wide.jpg"))
