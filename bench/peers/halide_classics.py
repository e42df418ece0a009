"""The image filters of the classics in Halide, scheduled by hand for a CPU and for CUDA."""

from collections.abc import Callable
from functools import partial
from typing import Any

import halide as hl
import numpy as np

c, x, y, xi, yi, xv, yv = (hl.Var(name) for name in ("c", "x", "y", "xi", "yi", "xv", "yv"))
TO_YCBCR = ((77, 150, 29, 128), (-43, -85, 128, 32895), (128, -107, -21, 32895))

# A result, and the stages that are worth a place of their own.
Pipeline = tuple[Any, list[Any]]


def stage(expression: Any) -> Any:
    function = hl.Func()
    function[x, y] = expression
    return function


def blur(src: Any) -> Pipeline:
    def of_five(term: Callable[[int], Any]) -> Any:
        return term(-2) + term(2) + (term(-1) + term(1)) * 4 + term(0) * 6

    is_float = src.type().is_float()
    wide = src if is_float else stage(hl.u16(src[x, y]))
    down = stage(of_five(lambda d: wide[x, y + d]))
    total = of_five(lambda d: down[x + d, y])
    return stage(total * hl.f32(1 / 256) if is_float else hl.u8((total + 128) >> 8)), [down]


def slopes(p: Any) -> tuple[Any, Any]:
    down = [p[x + d, y + 1] - p[x + d, y - 1] for d in (-1, 0, 1)]
    across = [p[x + 1, y + d] - p[x - 1, y + d] for d in (-1, 0, 1)]
    return across[0] + across[1] * 2 + across[2], down[0] + down[1] * 2 + down[2]


def sobel(src: Any) -> Pipeline:
    across, down = slopes(stage(hl.i16(src[x, y])))
    return stage(hl.u8(hl.min(hl.abs(across) + hl.abs(down), 255))), []


def median(src: Any) -> Pipeline:
    def middle(a: Any, b: Any, c: Any) -> Any:
        return hl.max(hl.min(a, b), hl.min(hl.max(a, b), c))

    low, between, high = (
        stage(pick(*(src[x, y + d] for d in (-1, 0, 1)))) for pick in (hl.min, middle, hl.max)
    )
    picks = ((hl.max, low), (middle, between), (hl.min, high))
    return stage(middle(*(pick(*(f[x + d, y] for d in (-1, 0, 1))) for pick, f in picks))), []


def harris(src: Any) -> Pipeline:
    across, down = (stage(slope) for slope in slopes(src))

    def window(a: Any, b: Any) -> Any:
        terms = [a[x + i, y + j] * b[x + i, y + j] for i in (-1, 0, 1) for j in (-1, 0, 1)]
        return sum(terms[1:], terms[0])

    xx, yy, xy = window(across, across), window(down, down), window(across, down)
    return stage(xx * yy - xy * xy - (xx + yy) * (xx + yy) * hl.f32(0.04)), [across, down]


def scheduled_filter(write: Callable[[Any], Pipeline], src: Any, on_gpu: bool) -> Any:
    clamped = hl.BoundaryConditions.repeat_edge(src)
    out, stages = write(clamped)
    if on_gpu:
        out.tile(x, y, xv, yv, 2, 4).unroll(xv).unroll(yv).gpu_tile(x, y, xi, yi, 32, 4)
        for each in stages:
            each.compute_at(out, xi).unroll(x).unroll(y)
        return out
    lanes = 32 if src.type().is_float() else 64
    out.split(y, y, yi, 32).parallel(y).vectorize(x, lanes)
    for each in stages:
        each.store_at(out, y).compute_at(out, yi).vectorize(x, lanes)
    return out


def colours(src: Any, on_gpu: bool) -> Any:
    rgb = [hl.i32(src[channel, x, y]) for channel in range(3)]
    channels = [rgb[0] * r + rgb[1] * g + rgb[2] * b + offset for r, g, b, offset in TO_YCBCR]
    out = hl.Func()
    out[c, x, y] = hl.u8(hl.mux(c, channels) >> 8)
    out.bound(c, 0, 3).unroll(c).output_buffer().dim(1).set_stride(3)
    if on_gpu:
        return out.split(x, x, xv, 4).unroll(xv).gpu_tile(x, y, xi, yi, 64, 4)
    return out.vectorize(x, 64).parallel(y, 16)


CLASSICS: dict[str, Callable[[Any, bool], Any]] = {
    "blur_u8": partial(scheduled_filter, blur),
    "blur_f32": partial(scheduled_filter, blur),
    "sobel": partial(scheduled_filter, sobel),
    "median": partial(scheduled_filter, median),
    "harris": partial(scheduled_filter, harris),
    "colours": colours,
}


class Launch:
    """Compiled for the sizes of `pixels`, and with its data on the device."""

    def __init__(self, name: str, pixels: Any, shape: list[int], on_gpu: bool) -> None:
        pixels = pixels.reshape([*shape, 3] if name == "colours" else shape)
        self.array = np.zeros_like(pixels)
        self.out = hl.Buffer(self.array)
        self.pixels = pixels  # A buffer does not keep its memory alive.
        self.src = hl.Buffer(pixels)
        self.src.set_host_dirty()
        self.target = hl.get_host_target()
        if on_gpu:
            self.target = self.target.with_feature(hl.TargetFeature.CUDA)
            self.target = self.target.with_feature(hl.TargetFeature.CUDACapability86)
        self.pipeline = hl.Pipeline(CLASSICS[name](self.src, on_gpu))
        self.pipeline.compile_jit(self.target)

    def __call__(self) -> "Launch":
        # A `Callable` would copy the result to the host each time.
        self.pipeline.realize(self.out, self.target)
        return self

    def wait(self) -> None:
        self.out.device_sync()

    def download(self) -> bytes:
        self.out.copy_to_host()
        return bytes(self.array)
