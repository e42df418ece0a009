// Textures, without samplers. An access outside one is a fault, since older GPUs leave it undefined.
#pragma once

namespace metal {
enum class access { sample, read, write, read_write };
}

namespace stand_in {

template <typename T, metal::access A, TextureKind K>
class Image {
  static_assert(Is<T>::number && (sizeof(T) == 2 || sizeof(T) == 4), "no texture has such values");

 public:
  explicit Image(const device Texture* texture) : texture_{texture} {
    const Channel integer = __is_signed(T) ? Channel::signed_integer : Channel::unsigned_integer;
    if (texture->kind != K) fault("a texture is missing, or of another type");
    if (texture->channel != (Is<T>::floating ? Channel::floating : integer))
      fault("a texture's pixel format does not suit its value type");
  }

 protected:
  using Color = metal::vec<T, 4>;

  Color load(uint x, uint y, uint z) const {
    static_assert(A != metal::access::write, "the texture cannot be read");
    Color color{0, 0, 0, 1};
    for (int i = 0; i < texture_->channels; ++i) (&color.x)[i] = get(locate(x, y, z) + i);
    return color;
  }

  void store(Color color, uint x, uint y, uint z) const {
    static_assert(A >= metal::access::write, "the texture cannot be written");
    for (int i = 0; i < texture_->channels; ++i) {
      set(locate(x, y, z) + i, (&color.x)[i]);
      // GPUs differ in whether they wrap it or saturate it.
      if (!Is<T>::floating && get(locate(x, y, z) + i) != (&color.x)[i])
        fault("a texel does not fit its pixel format");
    }
  }

 private:
  ulong locate(uint x, uint y, uint z) const {
    const device uint* extents = texture_->extents;
    if (x >= extents[0] || y >= extents[1] || z >= extents[2]) fault("an access outside a texture");
    return ((ulong(z) * extents[1] + y) * extents[0] + x) * texture_->channels;
  }

  template <typename Stored>
  device Stored& at(ulong offset) const { return ((device Stored*)texture_->memory)[offset]; }

  T get(ulong offset) const {
    const int bytes = texture_->channel_bytes;
    if (Is<T>::floating) return bytes == 2 ? T(at<half>(offset)) : T(at<float>(offset));
    if (bytes == 1) return __is_signed(T) ? T(at<char>(offset)) : T(at<uchar>(offset));
    if (bytes == 2) return __is_signed(T) ? T(at<short>(offset)) : T(at<ushort>(offset));
    return T(at<uint>(offset));
  }

  void set(ulong offset, T value) const {
    const int bytes = texture_->channel_bytes;
    if (Is<T>::floating && bytes == 2) at<half>(offset) = half(value);
    if (Is<T>::floating && bytes == 4) at<float>(offset) = float(value);
    if (!Is<T>::floating && bytes == 1) at<uchar>(offset) = uchar(value);
    if (!Is<T>::floating && bytes == 2) at<ushort>(offset) = ushort(value);
    if (!Is<T>::floating && bytes == 4) at<uint>(offset) = uint(value);
  }

  const device Texture* texture_;
};

}  // namespace stand_in

namespace metal {

#define TW_TEXTURE(name, kind, parameters, coordinates)                                \
  template <typename T, access A = access::sample>                                     \
  struct name : stand_in::Image<T, A, stand_in::TextureKind::kind> {                   \
    using name::Image::Image;                                                          \
    vec<T, 4> read(TW_LIST parameters) const {            \
      return this->load coordinates;                                                   \
    }                                                                                  \
    void write(vec<T, 4> color, TW_LIST parameters) const { \
      this->store(color, TW_LIST coordinates);                                         \
    }                                                                                  \
  };
#define TW_LIST(...) __VA_ARGS__

TW_TEXTURE(texture_buffer, buffer, (uint at), (at, 0, 0))
TW_TEXTURE(texture2d, plane, (uint2 at), (at.x, at.y, 0))
TW_TEXTURE(texture3d, volume, (uint3 at), (at.x, at.y, at.z))
TW_TEXTURE(texture2d_array, layers, (uint2 at, uint layer), (at.x, at.y, layer))

}  // namespace metal
