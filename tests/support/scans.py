"""An oblique phantom whose place in the world is known, and DICOM files to hold it."""

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from scipy.spatial.transform import Rotation

SHAPE, SPACING = (24, 56, 72), (2.0, 0.9, 0.7)
ORIGIN = np.array([-31.5, 12.25, 104.0])
# Its columns are the directions along a row, down a column, and to the next slice.
OBLIQUE = Rotation.from_euler("xyz", [17, -11, 28], degrees=True).as_matrix()
CENTRE, RADII = np.array([10.3, 24.6, 41.2]), np.array([13.0, 15.5, 11.0])  # voxels; millimetres
TRUE_VOLUME = 4 / 3 * np.pi * RADII.prod()
PATIENT = {
    "PatientName": "Zzyzx^Quux",
    "PatientID": "MRN8675309",
    "PatientBirthDate": "19310704",
    "AccessionNumber": "ACC5551212",
    "InstitutionName": "Xyzzy General",
}


def egg():
    """An ellipsoid off the centre, so that any flip or swap of axes moves it."""
    axes = zip(np.ogrid[tuple(map(slice, SHAPE))], CENTRE, SPACING, RADII, strict=True)
    return sum(((at - middle) * length / radius) ** 2 for at, middle, length, radius in axes) <= 1


def egg_scan():
    noise = np.random.default_rng(0).normal(0, 12, SHAPE)
    return (np.where(egg(), 220, -60) + noise).astype(np.int16)


def place_of(index, axes=OBLIQUE):
    """The patient coordinates of a (z, y, x)."""
    return ORIGIN + axes @ (np.array(index) * SPACING)[::-1]


def itk_image(pixels, axes=OBLIQUE):
    image = sitk.GetImageFromArray(pixels)
    image.SetSpacing(SPACING[::-1])
    image.SetOrigin(ORIGIN.tolist())
    image.SetDirection(np.ravel(axes).tolist())
    return image


def itk_object(labels):
    """The centroid and the volume of label 1, as ITK finds them."""
    statistics = sitk.LabelShapeStatisticsImageFilter()
    statistics.Execute(labels)
    return np.array(statistics.GetCentroid(1)), statistics.GetPhysicalSize(1)


def item(**fields):
    data = pydicom.Dataset()
    for keyword, value in fields.items():
        setattr(data, keyword, value)
    return data


def dicom(pixels, photometric="MONOCHROME2", **fields):
    data = item(SOPClassUID=uid.CTImageStorage, Modality="CT", SeriesInstanceUID="1.2.3", **PATIENT)
    data.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    data.update(item(**fields))
    return data


def save(data, path):
    data.save_as(path, enforce_file_format=True)
    return path


def decimals(values):
    return [f"{value:.6f}" for value in np.ravel(values)]


def slices_of(volume, axes=OBLIQUE, depths=None, **fields):
    """One data set for each slice. `depths` are in slices."""
    grid = {
        "ImageOrientationPatient": decimals(axes.T[:2]),
        "PixelSpacing": list(SPACING[1:]),
        "SliceThickness": 5,
    }
    places = [place_of((z, 0, 0), axes) for z in depths or range(len(volume))]
    return [
        dicom(pixels, **{**grid, "ImagePositionPatient": decimals(place), **fields})
        for pixels, place in zip(volume, places, strict=True)
    ]


def save_series(slices, folder, prefix="IM"):
    """Under names that have no ending and say nothing of the order."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in zip(np.random.default_rng(1).permutation(len(slices)), slices, strict=True):
        save(data, folder / f"{prefix}{number}")
    return folder


def enhanced(volume, slopes=None):
    """One multi-frame file, with its frames from the last slice to the first."""
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=decimals(OBLIQUE.T[:2]))],
        PixelMeasuresSequence=[item(PixelSpacing=list(SPACING[1:]), SliceThickness=5)],
    )
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=decimals(place_of((z, 0, 0))))],
            PixelValueTransformationSequence=[
                item(RescaleSlope=slope, RescaleIntercept=-1024, RescaleType="HU")
            ],
        )
        for z, slope in enumerate(slopes or [1] * len(volume))
    ]
    return dicom(
        volume[::-1].copy(),
        SOPClassUID=uid.EnhancedCTImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames[::-1],
    )


def square(z, low, high):
    corners = [(low, low), (low, high), (high, high), (high, low)]
    points = [place_of((z, y - 0.5, x - 0.5)) for y, x in corners]
    return item(ContourGeometricType="CLOSED_PLANAR", ContourData=decimals(points))


def structure_set(path, **rois):
    numbered = list(enumerate(rois.items(), 1))
    data = item(
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID="1.7",
        Modality="RTSTRUCT",
        StructureSetROISequence=[item(ROINumber=n, ROIName=name) for n, (name, _) in numbered],
        ROIContourSequence=[
            item(ReferencedROINumber=n, ContourSequence=c) for n, (_, c) in numbered
        ],
    )
    data.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path
