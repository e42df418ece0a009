#include "tilewright/constant_data.hpp"

#include <utility>

#include "support/diagnostics.hpp"
#include "support/scalars.hpp"

namespace tw {
namespace {

using Rows = std::vector<std::vector<Scalar>>;

std::vector<Scalar> flatten(const Rows& rows, SourceLocation location) {
  std::vector<Scalar> values;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].size() != rows[0].size()) {
      fail(location, "ConstantData: the rows are ragged: row 0 has {} values and row {} has {}",
           rows[0].size(), row, rows[row].size());
    }
    values.insert(values.end(), rows[row].begin(), rows[row].end());
  }
  return values;
}

/// Divides, since a product of extents may overflow.
bool has_count(const Shape& shape, std::int64_t count) {
  for (const std::int64_t extent : shape) {
    if (extent < 1 || count % extent != 0) return false;
    count /= extent;
  }
  return count == 1;
}

}  // namespace

ConstantData::ConstantData(const Rows& rows, DataType type, SourceLocation location)
    : ConstantData{flatten(rows, location),
                   {std::ssize(rows), rows.empty() ? 0 : std::ssize(rows[0])},
                   type,
                   location} {}

ConstantData::ConstantData(const std::vector<Scalar>& values, Shape shape, DataType type,
                           SourceLocation location)
    : type_{type}, shape_{std::move(shape)} {
  if (values.empty()) fail(location, "ConstantData: it needs at least one value");
  if (!has_count(shape_, std::ssize(values))) {
    fail(location, "ConstantData: {} values do not make the shape {}", values.size(),
         to_string(shape_));
  }
  values_.reserve(values.size());
  for (const Scalar value : values) {
    const std::optional<Scalar> adopted = adopt(value, type);
    if (!adopted) {
      fail(location, "ConstantData: the value {} at position {} does not fit {}", to_string(value),
           values_.size(), name_of(type));
    }
    values_.push_back(*adopted);
  }
}

}  // namespace tw
