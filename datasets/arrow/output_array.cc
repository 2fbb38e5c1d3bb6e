#include "datasets/arrow/output_array.h"

#include <algorithm>
#include <deque>
#include <memory>

#include "datasets/arrow/conventions.h"
#include "lib/tensor/bits.h"

namespace stoker::arrow {
namespace {

template <typename Struct>
struct Children {
  Children(const OutputArray& array, void (*export_child)(const OutputArray&, Struct&)) {
    for (const OutputArray& child : array.children) export_child(child, *pointers.emplace_back(&owned.emplace_back()));
  }

  std::deque<Owned<Struct>> owned;
  std::vector<Struct*> pointers;
};

template <typename Holder, typename Struct>
void release(Struct* exported) {
  delete static_cast<Holder*>(exported->private_data);
  exported->release = nullptr;
}

}  // namespace

Tensor bitmap(const std::vector<bool>& bits) {
  Tensor packed = Tensor::zeros(DType::uint8, {divide_up<std::int64_t>(std::ssize(bits), 8)});
  const std::span bytes = packed.mutable_values<std::uint8_t>();
  for (std::size_t i = 0; i < bits.size(); ++i) bytes[i / 8] |= (bits[i] ? 1U : 0U) << (i % 8);
  return packed;
}

void export_schema(const OutputArray& array, ArrowSchema& out) {
  struct Holder {
    std::string format, name, metadata;
    Children<ArrowSchema> children;
  };
  auto* held = new Holder{array.format, array.name, encode_metadata(array.metadata), {array, export_schema}};
  out = {.format = held->format.c_str(),
         .name = held->name.c_str(),
         .metadata = array.metadata.empty() ? nullptr : held->metadata.data(),
         .flags = ARROW_FLAG_NULLABLE,
         .n_children = std::ssize(array.children),
         .children = held->children.pointers.data(),
         .release = release<Holder>,
         .private_data = held};
}

void export_array(const OutputArray& array, ArrowArray& out) {
  struct Holder {
    Tensor validity;
    std::vector<Tensor> buffers;
    Children<ArrowArray> children;
    std::vector<const void*> pointers{};
  };
  const std::int64_t nulls = std::count(array.valid.begin(), array.valid.end(), false);
  std::unique_ptr<Holder> held(
      new Holder{nulls > 0 ? bitmap(array.valid) : Tensor(), array.buffers, {array, export_array}});
  held->pointers.push_back(held->validity.bytes().data());
  for (const Tensor& buffer : held->buffers) held->pointers.push_back(buffer.bytes().data());
  out = {.length = array.length,
         .null_count = nulls,
         .n_buffers = std::ssize(held->pointers),
         .n_children = std::ssize(array.children),
         .buffers = held->pointers.data(),
         .children = held->children.pointers.data(),
         .release = release<Holder>,
         .private_data = held.release()};
}

}  // namespace stoker::arrow
