import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from salnode.sources import open_file, open_source
from tests.support.media import RED, all_frames, disc_centre, disc_picture, write_picture

UPRIGHT = Image.fromarray(disc_picture()[..., ::-1])
T = Image.Transpose
STORED_AS = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def read(path):
    source = open_file(path)
    [frame], problems = all_frames(source)
    assert source.still and not problems
    return frame.image()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_exif_rotation_is_honoured(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    UPRIGHT.transpose(STORED_AS[orientation]).save(path := tmp_path / f"a.{suffix}", exif=exif)
    image = read(path)
    assert (image.shape, disc_centre(image)) == ((120, 160, 3), (50, 40))


@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_reduced_jpeg_is_upright_and_knows_its_whole(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    UPRIGHT.transpose(STORED_AS[orientation]).save(path := tmp_path / "a.jpg", exif=exif)

    def min_size(width, height):
        return width // 5, height // 5

    [frame], _ = all_frames(open_file(path, min_size=min_size))
    small = frame.reduced(min_size)
    assert (small.image.shape, small.size, disc_centre(small.image)) == ((30, 40, 3), (160, 120), (12, 10))
    assert np.array_equal(frame.image(), read(path))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("CMYK", "jpg"), ("CMYK", "tif"), ("P", "png"), ("P", "gif"), ("RGBA", "png"), ("RGB", "BMP"), ("RGB", "ppm")],
)
def test_colour_survives_every_mode(tmp_path, mode, suffix):
    UPRIGHT.convert(mode, palette=Image.Palette.ADAPTIVE).save(path := tmp_path / f"a.{suffix}")
    assert np.abs(read(path).astype(int) - disc_picture()).mean() < 2


@pytest.mark.parametrize("suffix", ["png", "tif", "pnm", "jp2"])
@pytest.mark.parametrize("scale", [16, 257], ids=["12 bits", "16 bits"])
@pytest.mark.parametrize("channels", [slice(None), slice(0, 1)], ids=["colour", "grey"])
def test_16_bit_files_keep_their_contrast(tmp_path, suffix, scale, channels):
    expected = disc_picture()[..., channels]
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] * (suffix == "jp2")
    cv2.imwrite(str(path := tmp_path / f"a.{suffix}"), expected.astype(np.uint16) * scale, lossless)
    assert np.abs(read(path).astype(int) - expected).max() <= 1


def test_what_lies_under_transparency_is_hidden(tmp_path):
    visible = (disc_picture() == RED).all(axis=2, keepdims=True)
    junk = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    cut_out = np.dstack([np.where(visible, disc_picture(), junk), visible * np.uint8(255)])
    assert np.array_equal(read(write_picture(tmp_path / "a.png", cut_out)), disc_picture())


@pytest.mark.parametrize(("suffix", "gap_ms"), [("gif", 200), ("png", 200), ("webp", 200), ("tif", 100)])
def test_every_page_is_a_frame(tmp_path, suffix, gap_ms):
    first, *rest = (Image.fromarray(disc_picture(x)[..., ::-1]) for x in (30, 60, 90))
    first.save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=rest, duration=200, lossless=True)
    frames, _ = all_frames(open_file(path, fps=10))
    assert [disc_centre(frame.image())[0] for frame in frames] == [30, 60, 90]
    assert [frame.stamp_ns for frame in frames] == [0, gap_ms * 10**6, 2 * gap_ms * 10**6]


def test_a_phones_extra_pages_are_not_frames(tmp_path):
    UPRIGHT.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[UPRIGHT.resize((16, 12))])
    assert read(tmp_path / "a.jpg").shape == (120, 160, 3)


def test_bad_files_are_refused_with_the_cause(tmp_path):
    whole = cv2.imencode(".jpg", disc_picture())[1].tobytes()
    (tmp_path / "cut.jpg").write_bytes(whole[:-200])
    (tmp_path / "empty.png").touch()
    Image.new("1", (15000, 15000)).save(tmp_path / "huge.png")
    Image.new("F", (8, 8)).save(tmp_path / "float.tif")
    causes = {"cut.jpg": "truncated", "empty.png": "not a picture", "huge.png": "202 mega", "float.tif": "floating"}
    for name, cause in (causes | {"absent.png": "no such file"}).items():
        with pytest.raises(ValueError, match=cause):
            read(tmp_path / name)


def test_a_folder_plays_in_natural_order_past_bad_and_hidden_files(tmp_path):
    for name, x in (("10.PNG", 90), ("2.png", 60), ("1.png", 30), ("._1.png", 20), ("more/1.png", 120)):
        write_picture(tmp_path / name, disc_picture(x))
    (tmp_path / "3.png").write_text("junk")
    (tmp_path / "more/loop").symlink_to(tmp_path)
    frames, [problem] = all_frames(open_source(str(tmp_path), print))
    assert [disc_centre(frame.image())[0] for frame in frames] == [30, 60, 90, 120]
    assert "3.png" in problem


@pytest.mark.parametrize("mode", ["L", "RGBA", "I;16"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_an_uncompressed_tiff_is_upright(tmp_path, mode, orientation):
    upright = (
        Image.fromarray(disc_picture()[..., 0].astype(np.uint16) * 257) if mode == "I;16" else UPRIGHT.convert(mode)
    )
    upright.save(tmp_path / "plain.tif")
    upright.transpose(STORED_AS[orientation]).save(tmp_path / "a.tif", tiffinfo={0x0112: orientation})
    assert np.array_equal(read(tmp_path / "a.tif"), read(tmp_path / "plain.tif"))


@pytest.mark.parametrize(("suffix", "mode"), [("jpg", "RGB"), ("tif", "P")])
def test_a_48_megapixel_photo_is_reduced_and_keeps_its_size(tmp_path, suffix, mode):
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = UPRIGHT.transpose(STORED_AS[6]).convert(mode, palette=Image.Palette.ADAPTIVE)
    stored.resize((6000, 8000), Image.Resampling.NEAREST).save(path := tmp_path / f"a.{suffix}", exif=exif)
    [frame], _ = all_frames(open_file(path))
    assert (frame.picture.size, frame.image().shape) == ((8000, 6000), (3000, 4000, 3))
    assert disc_centre(frame.image()[12::25, 12::25]) == (50, 40)


def test_heic_is_read_upright_with_its_extra(tmp_path, monkeypatch):
    pytest.importorskip("pillow_heif").register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    UPRIGHT.transpose(STORED_AS[6]).save(path := tmp_path / "a.heic", exif=exif.tobytes())
    assert (read(path).shape, disc_centre(read(path))) == ((120, 160, 3), (50, 40))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ValueError, match="`heic` extra"):
        read(path)


def test_a_16_bit_sequence_keeps_its_scale(tmp_path):
    for n, peak in enumerate((1000, 1050)):
        image = np.full((120, 160), 500, np.uint16)
        image[:10] = peak
        write_picture(tmp_path / f"{n}.png", image)
    first, second = (int(frame.image()[60, 80, 0]) for frame in all_frames(open_source(str(tmp_path), print))[0])
    assert first == pytest.approx(125, abs=1) and second == pytest.approx(first, abs=1)
