#pragma once

#include <cstdint>
#include <memory>

#include "datasets/format/format.h"
#include "datasets/io/stream.h"

namespace stoker {

// The binary versions of CIFAR-10 and CIFAR-100.
Format cifar10_format();
Format cifar100_format();

enum class Cifar : std::uint8_t { ten, hundred };

std::unique_ptr<Source> read_cifar(std::unique_ptr<Stream> stream, Cifar kind);

}  // namespace stoker
