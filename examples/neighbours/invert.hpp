#pragma once

#include <tilewright/kernel_writer.hpp>

/// Turns a grey picture into its negative, in place.
inline tw::Kernel invert() {
  tw::KernelWriter w{"invert"};
  auto picture = w.declare_tensor_argument("picture", {tw::u8, {tw::dynamic, tw::dynamic}});
  auto [y, x] = w.cover(picture, {1, 16});
  w.store(picture, 255 - w.load(picture, {y, x}, {16}), {y, x});
  return w.emit_kernel();
}
