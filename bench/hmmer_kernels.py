"""HMMER's bare dynamic programming routines, called in the shared library of the pyhmmer Linux wheel."""

import ctypes
import tempfile
from ctypes import byref, c_float, c_void_p
from pathlib import Path

import pyhmmer

_FOLDER = Path(pyhmmer.__file__).parents[1] / "pyhmmer.libs"
ctypes.CDLL(_FOLDER / "liblibeasel.so", ctypes.RTLD_GLOBAL)
_HMMER, _LIBM = ctypes.CDLL(_FOLDER / "liblibhmmer.so"), ctypes.CDLL("libm.so.6")
_HMMER.p7_FLogsumInit()


def _new(kind, *arguments):
    constructor = _HMMER[f"p7_{kind}_Create"]
    constructor.restype = c_void_p
    return c_void_p(constructor(*arguments))


def kernel(model, routine, batch):
    """A function that runs `routine` on each sequence: ForwardParser, ViterbiFilter, or the scalar GForward."""
    reader, alphabet, hmm = c_void_p(), c_void_p(), c_void_p()
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(model.file_content())
        _HMMER.p7_hmmfile_Open(file.name.encode(), None, byref(reader), None)
        _HMMER.p7_hmmfile_Read(reader, byref(alphabet), byref(hmm))
    profile, longest = _new("profile", model.nodes, alphabet), int(batch.lengths.max())
    _HMMER.p7_ProfileConfig(hmm, _new("bg", alphabet), profile, 400, {"local": 1, "glocal": 2}[model.mode])
    if routine == "GForward":
        matrix, set_length = _new("gmx", model.nodes, longest), _HMMER.p7_ReconfigLength
    else:
        scalar, profile = profile, _new("oprofile", model.nodes, alphabet)
        _HMMER.p7_oprofile_Convert(scalar, profile)
        matrix, set_length = _new("omx", model.nodes, 0, longest), _HMMER.p7_oprofile_ReconfigLength
    # Easel numbers the plain residues as we do, and wants a sentinel at each end.
    texts = [b"\xff" + (codes % len(model.alphabet)).tobytes() + b"\xff" for codes in batch]
    score, call = c_float(), _HMMER[f"p7_{routine}"]

    def run():
        saved = (ctypes.c_uint32 * 8)()
        _LIBM.fegetenv(saved)
        flushing = (ctypes.c_uint32 * 8)(*saved[:7], saved[7] | 0x8040)  # as HMMER's programs set MXCSR on x86
        _LIBM.fesetenv(flushing)
        for text in texts:
            set_length(profile, len(text) - 2)
            call(text, len(text) - 2, profile, matrix, byref(score))
        _LIBM.fesetenv(saved)

    return run
