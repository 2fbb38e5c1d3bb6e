#include "datasets/io/thread_locale.h"

#include <array>

namespace stoker {

ThreadLocale::ThreadLocale(bool utf8) {
  static const std::array<locale_t, 2> locales = {newlocale(LC_CTYPE_MASK, "C", nullptr),
                                                  newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)};
  previous_ = uselocale(locales[utf8 ? 1 : 0]);
}

ThreadLocale::~ThreadLocale() { uselocale(previous_); }

}  // namespace stoker
