#include "transforms/piece.hpp"

#include "writer/emitter.hpp"

namespace tw {

Value PieceWriter::declare_tensor_argument(std::string name, const TensorInfo& info,
                                           SourceLocation location) {
  if (rank_of(info.shape) > rank_) {
    fail(location,
         "declare_tensor_argument: '{}' of shape {} has more axes than the linked tensor's {}",
         name, to_string(info.shape), rank_);
  }
  const TensorOperand tensor = writer_->declare_tensor_argument(std::move(name), info, location);
  return writer_->load(tensor, Coords(info.shape.size(), 0), {}, {}, location);
}

Value PieceWriter::declare_scalar_argument(std::string name, DataType type,
                                           SourceLocation location) {
  return writer_->declare_scalar_argument(std::move(name), type, location);
}

Value PieceWriter::constant(DataType type, Scalar value, SourceLocation location) {
  return writer_->constant(type, value, location);
}

Value PieceWriter::coordinate(int axis, SourceLocation location) {
  const writer::Emitter emit{"coordinate", detail::HandleInternals::handle(input_).writer,
                             location};
  return emit.value(emit.builder().add(ir::Opcode::tile_origin, {},
                                       ir::Axis{emit.axis(axis, rank_)}, ir::Type::value(index)));
}

transforms::Trace transforms::trace(const std::vector<Piece>& pieces, DataType input, int rank,
                                    SourceLocation location) {
  KernelWriter w{"piece", location};
  const Value x = w.declare_scalar_argument("x", input, location);
  const writer::Emitter emit{"link", detail::HandleInternals::handle(x).writer, location};
  PieceWriter piece_writer = detail::HandleInternals::piece_writer(w, x, rank);
  ir::Id result = emit.use(Operand{x});
  for (const Piece& piece : pieces) {
    if (!piece) emit.refuse("a piece is empty");
    result = emit.use(Operand{piece(piece_writer, emit.value(result))});
  }

  ir::Function function = KernelInternals::function(w.emit_kernel(location));
  for (const ir::Op& op : function.ops) {
    if (!op.type.is_tile()) continue;
    fail(op.location, "a piece works on one element, so it cannot {} to the shape {}",
         ir::info(op.code).name, to_string(op.type.shape));
  }
  return {std::move(function), result};
}

}  // namespace tw
