"""NIfTI, MetaImage and NRRD."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from isal import igzip, isal_zlib
from numpy.typing import NDArray

from segmeter.errors import InputError
from segmeter.io.colour import from_rgb
from segmeter.io.stored import Frame, Stored

NIFTI_SUFFIXES = (".nii", ".nii.gz")
ITK_SUFFIXES = (".mha", ".mhd", ".nrrd", ".nhdr")
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}


def open_nifti(path: Path) -> Stored:
    import nibabel

    image: Any = nibabel.load(path, mmap=False, keep_file_open=False)
    space, time = image.header.get_xyzt_units()
    affine = np.array(image.affine)
    affine[:3] *= _MILLIMETRES.get(space, 1.0)
    placed = bool(image.header["sform_code"] or image.header["qform_code"])
    if not placed:
        affine[:3, 3] = 0

    def voxels() -> NDArray[Any]:
        with (igzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            files = image.make_file_map({"image": stream})
            values = np.asarray(image.from_file_map(files, mmap=False).dataobj).T
        return np.stack([values[name] for name in "RGB"], -1) if coloured else values

    coloured = bool(image.get_data_dtype().names)
    stored = _stored("NIfTI", [path], image.shape, affine, voxels, coloured=coloured)
    if not placed:
        stored.affine = None
    # Writers leave the time step at 1 when they know none.
    step = float(image.header["pixdim"][4])
    if len(image.shape) > 3 and image.shape[3] > 1 and time in _SECONDS and step > 0 and step != 1:
        stored.times = np.arange(stored.shape[0]) * step * _SECONDS[time]
    return stored


def open_itk(path: Path) -> Stored:
    import SimpleITK

    itk: Any = SimpleITK
    reader = itk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    dimensions = reader.GetDimension()
    used = min(dimensions, 3)
    axes = np.reshape(reader.GetDirection(), (dimensions, dimensions)) * reader.GetSpacing()
    affine = np.eye(4)
    affine[:used, :used], affine[:used, 3] = axes[:used, :used], reader.GetOrigin()[:used]
    size, components = reader.GetSize(), reader.GetNumberOfComponents()
    # ITK shows the time axis of an NRRD sequence as many components a pixel.
    sequence = components not in (1, 3, 4)

    def voxels() -> NDArray[Any]:
        image = reader.Execute()
        # ITK's own buffer, writable, and alive for as long as the array is.
        layout = itk.GetArrayViewFromImage(image).__array_interface__
        layout["data"] = (layout["data"][0], False)
        values = np.asarray(SimpleNamespace(__array_interface__=layout, owner=image))
        return np.moveaxis(values, -1, 0) if sequence else values

    # A detached header's pixels lie beside it, and count toward the source's hash.
    beside = [path.with_suffix(suffix) for suffix in (".raw", ".zraw", ".raw.gz")]
    files = [path, *(file for file in beside if file.is_file())]
    name = "MetaImage" if path.suffix.lower().startswith(".mh") else "NRRD"
    size = (*size, components) if sequence else size
    return _stored(name, files, size, LPS_TO_RAS @ affine, voxels, coloured=components in (3, 4))


def _stored(
    name: str,
    files: list[Path],
    size: tuple[int, ...],
    affine: NDArray[Any],
    voxels: Callable[[], NDArray[Any]],
    *,
    coloured: bool,
) -> Stored:
    """`size` runs from the fastest axis to the slowest; `voxels` gives them the other way round."""
    if len(size) < 2 or sum(length > 1 for length in size[2:]) > 1:
        raise InputError(
            f"it has {' x '.join(map(str, size))} voxels. Save one picture, cine or volume a file."
        )
    shape = (int(np.prod(size[2:])), int(size[1]), int(size[0]))

    def frames() -> Iterator[Frame]:
        for frame in voxels().reshape(*shape, -1):
            yield from_rgb(frame[..., :3]) if coloured else Frame(frame[..., 0])

    stored = Stored(name, files, shape, frames)
    stored.voxels = None if coloured else lambda: voxels().reshape(shape)
    # Deflation packs 1,032 to 1 at best; the readers would make room for the claim before they noticed.
    attached = len(files) > 1 or files[0].suffix.lower() not in (".mhd", ".nhdr")
    if attached and math.prod(shape) > 1100 * sum(file.stat().st_size for file in files):
        raise InputError(
            "it is cut short: the header claims far more voxels than the file can hold."
        )
    steps = np.linalg.norm(affine[:3, :3], axis=0)
    unset = np.allclose(np.abs(affine[:3]), np.eye(4)[:3])
    if unset or not (np.isfinite(affine).all() and steps[:2].all()):
        stored.notes.append(
            "The file's spacing is missing or is the format's default of 1, so it is taken as "
            "unknown."
        )
    else:
        stored.spacing, stored.affine = (float(steps[1]), float(steps[0])), affine
    return stored


def write_nifti(path: Path, labels: NDArray[Any], affine: NDArray[Any] | None) -> None:
    """Write (frames, rows, cols) as .nii.gz; with no affine, the file claims no spacing."""
    import nibabel

    nifti: Any = nibabel
    image = nifti.Nifti1Image(labels.T, LPS_TO_RAS if affine is None else affine)
    image.header.set_xyzt_units("unknown" if affine is None else "mm")
    image.header.set_data_offset(352)
    packer = isal_zlib.compressobj(1, wbits=31)
    with path.open("wb") as file:
        file.write(packer.compress(image.header.binaryblock.ljust(352, b"\0")))
        file.writelines(packer.compress(np.ascontiguousarray(frame).data) for frame in labels)
        file.write(packer.flush())
