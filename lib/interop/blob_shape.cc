#include "lib/interop/tensor.pb.h"
#include "lib/interop/wire.h"
#include "stoker/shape.h"

namespace stoker {

std::string Shape::serialize() const {
  interop::BlobShape shape;
  shape.mutable_dim()->Add(begin(), end());
  return shape.SerializeAsString();
}

Shape Shape::parse(std::string_view wire) {
  interop::BlobShape shape;
  interop::parse(wire, shape, "a BlobShape");
  return Shape(std::span(shape.dim().data(), shape.dim_size()));
}

}  // namespace stoker
