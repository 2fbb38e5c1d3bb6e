#pragma once

#include <clocale>

namespace stoker {

// libarchive converts names to and from the thread's locale. This fixes the locale while it lives.
class ThreadLocale {
 public:
  explicit ThreadLocale(bool utf8);
  ThreadLocale(const ThreadLocale&) = delete;
  ThreadLocale& operator=(const ThreadLocale&) = delete;
  ~ThreadLocale();

 private:
  locale_t previous_;
};

}  // namespace stoker
