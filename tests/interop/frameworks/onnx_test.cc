#include "stoker/onnx.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

TEST_CASE("ONNX's checker accepts our TensorProtos, which come back unchanged") {
  const ProtoEncoding encoding = GENERATE(ProtoEncoding::raw, ProtoEncoding::typed);
  std::mt19937_64 random(1);
  for (const DTypeInfo& info : all_dtypes()) {
    const Tensor tensor = random_tensor(info.dtype, {3, 5}, random);
    const onnx::TensorProto proto = to_onnx(tensor, "x", encoding);
    if (onnx::TensorProto::DataType_IsValid(proto.data_type()))
      onnx::checker::check_tensor(proto, onnx::checker::CheckerContext());
    CHECK(from_onnx(proto) == tensor);
  }
}

TEST_CASE("a TensorProto that ONNX filled is read") {
  onnx::TensorProto proto;
  proto.set_data_type(onnx::TensorProto::INT8);
  proto.add_dims(2);
  proto.add_int32_data(-128);
  CHECK_THROWS_WITH(from_onnx(proto), ContainsSubstring("takes 2 entries"));
  proto.add_int32_data(127);
  CHECK(from_onnx(proto) == Tensor::of<std::int8_t>({-128, 127}));
}

TEST_CASE("ONNX's shape inference reads a dataset's row") {
  Folder folder;
  const Tensor tensor = Tensor::of<std::int64_t>({4, -1});
  const Dataset data = folder.write(std::vector(8, TensorMap{{"shape", tensor}}));
  onnx::NodeProto node;
  node.add_input("data");
  node.add_input("shape");
  node.add_output("reshaped");
  onnx::TypeProto type;
  type.mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
  type.mutable_tensor_type()->mutable_shape()->add_dim()->set_dim_value(24);
  const std::unordered_map<std::string, onnx::TypeProto*> types{{"data", &type}};
#include "tests/interop/manual/interop/onnx.inc"
  CHECK(back == tensor);
  CHECK(from_onnx(row.by_name()) == data[7]);
  onnx::OpSchemaRegistry::Schema("Reshape", 13)->GetTypeAndShapeInferenceFunction()(context);
  CHECK(context.getOutputType(0)->tensor_type().shape().dim(1).dim_value() == 6);
}

}  // namespace
}  // namespace stoker::testing
