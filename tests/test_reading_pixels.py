import io
import tracemalloc

import cv2
import imagecodecs
import nibabel
import numpy as np
import pytest
import SimpleITK
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

import segmeter
from segmeter import InputError, Scan, read
from tests import phantoms
from tests.phantoms import dicom, png

RAMP = np.add.outer(np.arange(32) * 2, np.arange(48) * 4).astype(np.uint8)
RGB = np.dstack([RAMP] * 3)


def compressed(path, frames, syntax, encode, photometric="MONOCHROME2"):
    made = phantoms.dataset(np.squeeze(frames), "RGB" if frames.ndim == 4 else photometric)
    made.PhotometricInterpretation, made.file_meta.TransferSyntaxUID = photometric, syntax
    made.PixelData = encapsulate([bytes(encode(frame)) for frame in frames])
    made.save_as(path, enforce_file_format=True)
    return path


def jpeg_422(frame):
    stream = io.BytesIO()
    Image.fromarray(frame).save(stream, "JPEG", quality=95, subsampling=1)
    return stream.getvalue()


def shuffled_palette(path):
    order = np.random.default_rng(0).permutation(256)
    table = (order * 257).astype("<u2").tobytes()
    tags = {
        f"{colour}PaletteColorLookupTable{part}": value
        for colour in ("Red", "Green", "Blue")
        for part, value in (("Descriptor", [256, 0, 16]), ("Data", table))
    }
    return dicom(path, np.argsort(order).astype(np.uint8)[RAMP], "PALETTE COLOR", **tags)


def recoded(path, syntax, pixels=RAMP, photometric="MONOCHROME2"):
    made = phantoms.dataset(pixels, photometric)
    if syntax == uid.RLELossless:
        made.compress(syntax)
    made.file_meta.TransferSyntaxUID = syntax
    made.save_as(path, enforce_file_format=True)
    return path


ENCODINGS = {
    "monochrome2": lambda path: dicom(path, RAMP),
    "monochrome1": lambda path: dicom(path, 255 - RAMP, "MONOCHROME1"),
    "rgb": lambda path: dicom(path, RGB, "RGB"),
    "rgb planar": lambda path: dicom(
        path, RGB, "RGB", PlanarConfiguration=1, PixelData=RAMP.tobytes() * 3
    ),
    "palette": shuffled_palette,
    "implicit": lambda path: recoded(path, uid.ImplicitVRLittleEndian),
    "deflated": lambda path: recoded(path, uid.DeflatedExplicitVRLittleEndian),
    "rle": lambda path: recoded(path, uid.RLELossless),
    "rle rgb": lambda path: recoded(path, uid.RLELossless, RGB, "RGB"),
    "jpeg 422": lambda path: compressed(
        path, RGB[None], uid.JPEGBaseline8Bit, jpeg_422, "YBR_FULL_422"
    ),
    "jpeg that claims rgb": lambda path: compressed(
        path, RGB[None], uid.JPEGBaseline8Bit, jpeg_422, "RGB"
    ),
    "jpeg lossless": lambda path: compressed(
        path, RAMP[None], uid.JPEGLosslessSV1, lambda f: imagecodecs.jpeg8_encode(f, lossless=True)
    ),
    "jpeg-ls": lambda path: compressed(
        path, RAMP[None], uid.JPEGLSLossless, imagecodecs.jpegls_encode
    ),
    "jpeg 2000": lambda path: compressed(
        path,
        RAMP[None],
        uid.JPEG2000Lossless,
        lambda f: imagecodecs.jpeg2k_encode(f, codecformat="j2k"),
    ),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_dicom_encoding_gives_the_same_grey(tmp_path, encoding):
    scan = read(ENCODINGS[encoding](tmp_path / "no_extension"))
    assert scan.frames.dtype == np.uint8 and scan.colour is None
    assert np.abs(scan.frames[0].astype(int) - RAMP).max() <= (
        2 if "422" in encoding or "claims" in encoding else 0
    )


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless])
def test_signed_sixteen_bit_dicom_keeps_its_values(tmp_path, syntax):
    values = RAMP.astype(np.int16) * 9 - 700
    assert (read(recoded(tmp_path / "a", syntax, values)).frames[0] == values).all()


@pytest.mark.parametrize("count", [3, 4])
def test_a_grey_cine_of_few_frames_is_not_colour(tmp_path, count):
    frames = np.stack([RAMP + index for index in range(count)])
    assert (read(dicom(tmp_path / "a.dcm", frames)).frames == frames).all()


def rotated_jpeg(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RAMP)).save(path, exif=exif, quality=100)


def palette_png(path):
    image = Image.fromarray(255 - RAMP)
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    image.save(path)


PICTURES = {
    "alpha.png": lambda path: Image.fromarray(np.dstack([RGB, np.full_like(RAMP, 255)])).save(path),
    "palette.png": palette_png,
    "rotated.jpg": rotated_jpeg,
    "UPPER.PNG": lambda path: Image.fromarray(RAMP).save(path, "PNG"),
    "a.bmp": lambda path: Image.fromarray(RGB).save(path),
    "a.gif": lambda path: Image.fromarray(RAMP).save(path),
    "a.tif": lambda path: Image.fromarray(RAMP).save(path),
    "a.nii.gz": lambda path: nibabel.Nifti1Image(RAMP.T, np.eye(4)).to_filename(path),
    "a.mha": lambda path: SimpleITK.WriteImage(SimpleITK.GetImageFromArray(RAMP), path),
    "a.nrrd": lambda path: SimpleITK.WriteImage(SimpleITK.GetImageFromArray(RAMP), path),
}


@pytest.mark.parametrize("name", PICTURES)
def test_pictures_read_as_seen_under_any_path(tmp_path, name):
    path = tmp_path / "病例 01" / "Sättiger" / name
    path.parent.mkdir(parents=True)
    PICTURES[name](path)
    scan = read(path)
    assert np.abs(scan.frames[0].astype(int) - RAMP).max() <= ("jpg" in name)
    assert scan.spacing is None


def test_sixteen_bit_png_keeps_its_depth(tmp_path):
    scan = read(png(tmp_path / "a.png", RAMP.astype(np.uint16) * 200))
    assert scan.frames.dtype == np.float32 and (scan.frames[0] == RAMP * 200.0).all()


def test_clear_pixels_are_black(tmp_path):
    assert not read(png(tmp_path / "a.png", np.dstack([RGB, np.zeros_like(RAMP)]))).frames.any()


@pytest.mark.parametrize("name", ["a.tiff", "a.gif"])
def test_pages_are_frames(tmp_path, name):
    first, *rest = (Image.fromarray(RAMP + step) for step in range(3))
    first.save(tmp_path / name, save_all=True, append_images=rest)
    assert read(tmp_path / name).frames[:, 0, 0].tolist() == [0, 1, 2]


def video(path, codec):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 50, (48, 32))
    for _ in range(6):
        writer.write(RGB)
    writer.release()


VIDEOS = {"病例.mp4": lambda path: video(path, "mp4v"), "a.avi": lambda path: video(path, "MJPG")}


@pytest.mark.parametrize("name", VIDEOS)
def test_video_has_frames_and_times(tmp_path, name):
    VIDEOS[name](tmp_path / name)
    scan = read(tmp_path / name)
    assert np.abs(scan.frames.astype(int) - RAMP).mean() < 4
    assert scan.times == pytest.approx(np.arange(6) / 50)


def test_frames_in_a_folder_come_in_natural_order_without_strays(tmp_path):
    for number in range(1, 11):
        png(tmp_path / f"{number}.png", np.full((8, 12), number, np.uint8))
    for stray in ("Thumbs.db", ".DS_Store", "._1.png"):
        (tmp_path / stray).write_bytes(b"stray")
    assert read(tmp_path).frames[:, 0, 0].tolist() == list(range(1, 11))


def test_a_long_colour_cine_takes_little_more_memory_than_its_grey(tmp_path):
    path = dicom(tmp_path / "a.dcm", np.zeros((120, 240, 320, 3), np.uint8), "RGB")
    read(path)
    tracemalloc.start()
    frames = read(path).frames
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * frames.nbytes


def test_info_decodes_no_frame(tmp_path, cli):
    path = compressed(
        tmp_path / "a.dcm", np.stack([RAMP] * 2), uid.JPEGBaseline8Bit, lambda _: b"garbage!"
    )
    code, out, _ = cli("info", path, "--json")
    assert code == 0 and '"frames": 2' in out
    with pytest.raises(InputError, match="cut short"):
        read(path)


def report(path):
    made = phantoms.dataset(RAMP, SOPClassUID=uid.ComprehensiveSRStorage)
    del made.PixelData, made.Rows
    made.save_as(path, enforce_file_format=True)


BAD = {
    "60,000 x 60,000": lambda path: dicom(path, RAMP, Rows=60_000, Columns=60_000),
    "cut short": lambda path: path.write_bytes(dicom(path, RAMP).read_bytes()[:-300]),
    "empty": lambda path: path.touch(),
    "PDF": lambda path: path.write_bytes(b"%PDF-1.7 and so on"),
    "SR.*holds no picture": report,
    "no such file": lambda path: None,
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_are_refused_by_name_and_cause(tmp_path, cli, cause):
    path = tmp_path / "bad.dcm"
    BAD[cause](path)
    with pytest.raises(InputError, match=f"bad.dcm.*{cause}"):
        read(path)
    for job in (["lv"], ["lesion", "--click", "1,1"], ["breast"], ["spine"], ["info"]):
        code, _, error = cli(*job, path)
        assert code == 2 and error.count("\n") == 1 and "bad.dcm" in error


@pytest.mark.parametrize("name", [*ENCODINGS, *PICTURES, *VIDEOS])
def test_damaged_files_give_a_scan_or_an_input_error(tmp_path, name):
    path = tmp_path / name
    (ENCODINGS | PICTURES | VIDEOS)[name](path)
    whole, random, refused = np.fromfile(path, np.uint8), np.random.default_rng(0), 0
    for attempt in range(30):
        damaged = whole[: random.integers(len(whole))] if attempt % 3 == 0 else whole.copy()
        for _ in range(4 if attempt % 3 else 0):
            damaged[random.integers(min(len(whole), 900))] = random.integers(256)
        damaged.tofile(path)
        try:
            assert read(path).frames.ndim == 3
        except InputError:
            refused += 1
    assert refused


def test_every_scanner_file_opens(shared):
    files = shared / "files"
    for row in (files / "dicom" / "index.csv").read_text().splitlines()[1:]:
        name, frames, cols, rows = row.split(",")[:4]
        assert read(files / "dicom" / name).frames.shape == (int(frames), int(rows), int(cols))
    others = [
        path
        for folder in ("video", "camus", "spine")
        for path in (files / folder).iterdir()
        if path.suffix != ".raw"
    ]
    assert all(read(path).frames.any() for path in [*others, files / "mr_series"])
    big, little = (
        read(files / "dicom" / f"philips_cx50_ob_palette_{name}.dcm")
        for name in ("bigendian", "rle")
    )
    assert (big.frames == little.frames).all()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (RGB, "colour"),
        (np.zeros(5), "shape"),
        (np.zeros((0, 5)), "shape"),
        (np.full((5, 6), np.nan), "NaN"),
        (RAMP * 1j, "complex"),
        ("a.png", "segmeter.read"),
    ],
)
def test_arrays_that_are_no_scan_are_refused(array, cause):
    with pytest.raises(InputError, match=cause):
        Scan(array)


def test_a_tint_is_not_an_overlay_but_doppler_is(tmp_path):
    sepia = (phantoms.speckled()[..., None] * (1.0, 0.75, 0.45)).astype(np.uint8)
    assert read(png(tmp_path / "sepia.png", sepia)).colour is None
    sepia[80:100, 140:160] = (20, 40, 240)
    scan = read(png(tmp_path / "flow.png", sepia))
    assert scan.coloured_share(0, phantoms.ellipse(radii=(8, 8))) == 1
    result = segmeter.segment_lesion(scan, box=phantoms.BOX)
    assert result.needs_review and result.measurements["mean_grey"] is None


def test_a_claim_that_the_file_cannot_back_takes_no_memory(tmp_path):
    def inflated(frame):
        stream = bytearray(jpeg_422(frame))
        at = stream.index(b"\xff\xc0") + 5
        stream[at : at + 4] = b"\x70\x00\x70\x00"
        return stream

    header = nibabel.Nifti1Header()
    header.set_data_shape((2000, 2000, 200))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(500))
    compressed(tmp_path / "a.dcm", RGB[None], uid.JPEGBaseline8Bit, inflated, "YBR_FULL_422")
    tracemalloc.start()
    for name in ("a.nii", "a.dcm"):
        with pytest.raises(InputError, match="cut short"):
            read(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
