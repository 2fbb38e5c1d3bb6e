#include "datasets/format/records.h"

#include "lib/tensor/message.h"

namespace stoker {

void check_record_size(std::uint64_t size) {
  if (size > kMaxRecordBytes) fail(ErrorCode::limit, "it takes ", size, " bytes, and the limit is ", kMaxRecordBytes);
}

Records::Records() {
  buffer_.extend(kChunkBytes);
  buffer_.truncate(0);
}

}  // namespace stoker
