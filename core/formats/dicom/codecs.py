"""A pydicom plugin that decodes JPEG, JPEG-LS and JPEG 2000 frames with imagecodecs.

GDCM can end the whole process on a damaged frame, holds the GIL, and lacks 12-bit JPEG.
"""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder

from core.errors import InputError

_PLUGIN = "imagecodecs"
_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
_JPEG_2000 = (
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.HTJ2K,
)
_SYNTAXES = (*_JPEG, *_JPEG_2000, *uid.JPEGLSTransferSyntaxes)
_END_OF_IMAGE = b"\xff\xd9"


def decoder_for(syntax: uid.UID) -> tuple[Any, str]:
    """pydicom's decoder for a transfer syntax, and the plugin that it is to use."""
    if syntax in _SYNTAXES:
        return get_decoder(syntax), _PLUGIN
    if syntax == uid.RLELossless or syntax in uid.UncompressedTransferSyntaxes:
        return get_decoder(syntax), "pydicom" if syntax == uid.RLELossless else ""
    raise InputError(f"its compression is not supported ({syntax.name:.80}).")


def is_available(syntax: str) -> bool:
    return syntax in _SYNTAXES


def decode_frame(data: bytes, runner: Any) -> bytes:
    if runner.transfer_syntax in _JPEG:
        if _END_OF_IMAGE not in data[-256:]:  # libjpeg would fill the rest with grey
            raise ValueError("the frame has no end")
        # The same space in and out leaves the colours as stored, for pydicom to convert.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        pixels = imagecodecs.jpeg8_decode(data, colorspace=space, outcolorspace=space)
    elif runner.transfer_syntax in _JPEG_2000:
        pixels = imagecodecs.jpeg2k_decode(data, planar=False)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    else:
        pixels = imagecodecs.jpegls_decode(data)
    if pixels.shape[:2] != (runner.rows, runner.columns):
        raise ValueError("the frame is not of the size that the header gives")
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
    return pixels.astype(runner.pixel_dtype, copy=False).tobytes()


for _syntax in _SYNTAXES:
    get_decoder(_syntax).add_plugin(_PLUGIN, (__name__, "decode_frame"))
