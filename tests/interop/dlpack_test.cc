#include "stoker/dlpack.h"

#include <dlpack/dlpack.h>

#include <array>

#include "tests/support/fixtures.h"

namespace stoker::testing {
namespace {

TEST_CASE("every numeric dtype crosses DLPack both ways without a copy") {
  std::mt19937_64 random(1);
  for (const DTypeInfo& info : all_dtypes()) {
    for (const Shape& shape : {Shape{}, Shape{0, 2}, Shape{3, 1, 5}}) {
      const Tensor tensor = random_tensor(info.dtype, shape, random);
      if (is_text(info.dtype)) {
        CHECK_THROWS_WITH(to_dlpack(tensor), ContainsSubstring("DLPack has no type"));
        continue;
      }
      for (const Tensor& back : {from_dlpack(to_dlpack(tensor)), from_dlpack(to_dlpack_unversioned(tensor))}) {
        CHECK(back == tensor);
        CHECK((shape.size() == 0 || back.mutable_bytes().data() == tensor.bytes().data()));
      }
    }
  }
}

TEST_CASE("read-only memory is flagged, or copied where DLPack has no flag") {
  Folder folder;
  const Tensor view = folder.write({{{"x", Tensor::of({1.F, 2.F})}}})[0]["x"];
  const Tensor flagged = from_dlpack(to_dlpack(view));
  CHECK(!flagged.writable());
  CHECK(flagged.bytes().data() == view.bytes().data());
  from_dlpack(to_dlpack_unversioned(view)).mutable_values<float>()[0] = 5;
  CHECK(view == Tensor::of({1.F, 2.F}));
}

TEST_CASE("a DLPack tensor is released once, whether it is shared, copied or refused") {
  std::array<std::int16_t, 6> values{0, 1, 2, 3, 4, 5};
  std::array<std::int64_t, 2> shape{3, 2};
  std::array<std::int64_t, 2> strides{-1, 3};
  int releases = 0;
  DLManagedTensorVersioned managed{{1, 0},
                                   &releases,
                                   [](auto* self) { ++*static_cast<int*>(self->manager_ctx); },
                                   0,
                                   {values.data(), {kDLCPU, 0}, 2, {kDLInt, 16, 1}, shape.data(), nullptr, 0}};
  SECTION("shared") {
    const Tensor tensor = from_dlpack(&managed);
    CHECK(tensor.values<std::int16_t>().data() == values.data());
    CHECK(releases == 0);
  }
  SECTION("strided") {
    managed.dl_tensor.strides = strides.data();
    managed.dl_tensor.byte_offset = 4;
    CHECK(from_dlpack(&managed) == Tensor::of<std::int16_t>({2, 5, 1, 4, 0, 3}).reshape({3, 2}));
  }
  SECTION("on a GPU") {
    managed.dl_tensor.device.device_type = kDLCUDA;
    CHECK_THROWS_WITH(from_dlpack(&managed), ContainsSubstring("CPU"));
  }
  SECTION("of a later version") {
    managed.version.major = 2;
    CHECK_THROWS_WITH(from_dlpack(&managed), ContainsSubstring("DLPack 2"));
  }
  CHECK(releases == 1);
}

}  // namespace
}  // namespace stoker::testing
