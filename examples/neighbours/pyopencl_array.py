#!/usr/bin/env python3
"""usage: pyopencl_array.py LIBRARY

Runs a kernel on a slice of a PyOpenCL array, between two of PyOpenCL's own, with no copy.
LIBRARY is built from pyopencl_kernels.cpp.
"""

import ctypes
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array

library = ctypes.CDLL(str(Path(sys.argv[1]).resolve()))
library.last_error.restype = ctypes.c_char_p
library.open_inverter.restype = ctypes.c_void_p
library.run_inverter.restype = ctypes.c_bool

device = next(device for platform in cl.get_platforms() for device in platform.get_devices())
queue = cl.CommandQueue(cl.Context([device]))
# On one queue, its kernels and ours run in the order of the calls.
inverter = ctypes.c_void_p(library.open_inverter(ctypes.c_void_p(queue.int_ptr)))
if not inverter:
    sys.exit(library.last_error().decode())


def invert(array: pyopencl.array.Array) -> None:
    # PyOpenCL counts bytes, which for this type are elements.
    geometry = (ctypes.c_int64 * 5)(*array.shape, *array.strides, array.offset)
    if not library.run_inverter(inverter, ctypes.c_void_p(array.base_data.int_ptr), geometry):
        raise RuntimeError(library.last_error().decode())


expected = np.random.default_rng(0).integers(0, 200, (50, 70), dtype=np.uint8)
picture = pyopencl.array.to_device(queue, expected)
picture += np.uint8(7)
invert(picture[5:25, 3:44:2])
picture -= np.uint8(2)

expected += 7
expected[5:25, 3:44:2] ^= 255
is_right = np.array_equal(picture.get(), expected - 2)
print(f"On {device.name}, the picture is {'right' if is_right else 'wrong'}")
library.close_inverter(inverter)
sys.exit(not is_right)
