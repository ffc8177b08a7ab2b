import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vgsd_core import InputError
from vgsd_core.images import ENCODINGS, decode_depth, decode_rgb
from vgsd_core.photos import encode_image, read_mask, read_photo

COLOUR = (200, 120, 40)
RGB = np.full((6, 8, 3), COLOUR, np.uint8)


def raw(pixels, encoding, padding=0, big=False, **changes):
    rows = (
        np.ascontiguousarray(pixels.astype(pixels.dtype.newbyteorder(">" if big else "<")))
        .view(np.uint8)
        .reshape(len(pixels), -1)
    )
    data = np.pad(rows, ((0, 0), (0, padding)), constant_values=7)
    fields = {
        "height": 6,
        "width": 8,
        "encoding": encoding,
        "is_bigendian": big,
        "step": data.shape[1],
        "data": data.tobytes(),
    }
    return SimpleNamespace(**fields | changes)


def in_encoding(encoding):
    red, green, blue = COLOUR
    y, u, v = 130, 81, 169
    tiles = {
        "rgb": [[COLOUR]],
        "bgr": [[COLOUR[::-1]]],
        "rgba": [[(*COLOUR, 9)]],
        "bgra": [[(blue, green, red, 9)]],
    }
    if encoding.startswith("bayer"):
        return np.tile(
            np.reshape([{"r": red, "g": green, "b": blue}[c] for c in encoding[6:10]], (2, 2)), (3, 4)
        )
    if encoding.startswith("nv"):
        return np.vstack([np.full((6, 8), y), np.tile([u, v] if encoding == "nv12" else [v, u], (3, 4))])
    if encoding in ("yuv422", "uyvy", "yuv422_yuy2", "yuyv"):
        return np.tile([u, y, v, y] if encoding in ("yuv422", "uyvy") else [y, u, y, v], (6, 4))
    return np.tile(tiles[encoding.rstrip("816")], (6, 8, 1))


@pytest.mark.parametrize(
    "encoding", [name for name in ENCODINGS if "mono" not in name and not name[0].isdigit()]
)
@pytest.mark.parametrize(("padding", "big"), [(0, False), (5, True)])
def test_every_colour_encoding(encoding, padding, big):
    pixels = in_encoding(encoding)
    pixels = (pixels * 256).astype(np.uint16) if encoding.endswith("16") else pixels.astype(np.uint8)
    np.testing.assert_allclose(decode_rgb(raw(pixels, encoding, padding, big)), RGB, atol=4)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_grey_uses_the_sensors_range(bits):
    assert (decode_rgb(raw(np.full((6, 8), 200 << (bits - 8), np.uint16), "mono16")) == 200).all()


@pytest.mark.parametrize("form", ["jpg", "jpeg", "rgb8; jpeg compressed bgr8", "bgr8; png compressed bgr8"])
def test_compressed_formats(form):
    message = SimpleNamespace(format=form, data=encode_image(RGB, ".png" if "png" in form else ".jpg"))
    np.testing.assert_allclose(decode_rgb(message), RGB, atol=3)


def test_compressed_depth():
    def message(encoding, values, *quantisation):
        png = encode_image(np.array([values], np.uint16), ".png")
        return SimpleNamespace(
            format=f"{encoding}; compressedDepth", data=struct.pack("<iff", 0, *quantisation) + png
        )

    assert decode_depth(message("16UC1", [0, 1500], 0, 0)).tolist() == [[0, 1500]]
    np.testing.assert_allclose(decode_depth(message("32FC1", [0, 4041], 10100, -1009)), [[0, 2]])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"data": b"ab"}, "truncated"), ({"step": 3}, "truncated"), ({"width": 0}, "empty"),
     ({"width": 10**5, "height": 10**5}, "64 megapixels"), ({"encoding": "hsv"}, "not supported")],
)  # fmt: skip
def test_bad_images_name_their_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        decode_rgb(SimpleNamespace(**vars(raw(RGB, "rgb8")) | changes))


@given(
    st.sampled_from(list(ENCODINGS)),
    st.integers(0, 9),
    st.integers(0, 9),
    st.integers(0, 80),
    st.binary(max_size=700),
)
def test_any_message_gives_an_image_or_a_clear_error(encoding, width, height, step, data):
    try:
        rgb = decode_rgb(raw(RGB, encoding, width=width, height=height, step=step, data=data))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert rgb.shape == (height, width, 3) and rgb.dtype == np.uint8


def test_photos_as_people_save_them(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    Image.fromarray(RGB).convert("RGBA").save(tmp_path / "alpha.png")
    cv2.imwrite(str(tmp_path / "deep.png"), RGB[..., ::-1].astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "grey.png"), np.full((6, 8), 200 * 257, np.uint16))
    for name in ("turned.jpg", "alpha.png", "deep.png"):
        np.testing.assert_allclose(read_photo(tmp_path / name), RGB, atol=3)
    assert (read_photo(tmp_path / "grey.png") == 200).all()


def test_masks_as_people_save_them(tmp_path):
    ones = np.array([[0, 1, 1]], np.uint8)
    images = [
        Image.fromarray(ones),
        Image.fromarray(ones * 255),
        Image.fromarray(ones > 0),
        Image.fromarray(ones * 255).convert("RGB"),
    ]
    for palette in (
        [0, 0, 0, 128, 0, 0],
        [0, 0, 0, 255, 255, 255],
        [0, 0, 0, 1, 1, 1],
        [0, 0, 0, 20, 90, 60],
    ):
        images.append(Image.fromarray(ones).convert("P"))
        images[-1].putpalette(palette)
    for image in images:
        image.save(tmp_path / "mask.png")
        assert read_mask(tmp_path / "mask.png").tolist() == [[0, 255, 255]]
    Image.fromarray(np.array([[0, 128, 255]], np.uint8)).save(tmp_path / "mask.png")
    assert read_mask(tmp_path / "mask.png").tolist() == [[0, 128, 255]]
