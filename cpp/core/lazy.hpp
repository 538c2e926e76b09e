// A value that is built on first use. For drivers, not kernels.
#pragma once

#include <atomic>
#include <memory>

namespace hmmtail {

// It takes no lock, which a fork could leave held: threads that race each build a value, and the first is kept.
template <class T>
class Lazy {
 public:
  ~Lazy() { delete value_.load(); }

  template <class... Arguments>
  const T& get(const Arguments&... arguments) const {
    const T* value = value_.load();
    if (value != nullptr) return *value;
    auto made = std::make_unique<const T>(arguments...);
    return value_.compare_exchange_strong(value, made.get()) ? *made.release() : *value;
  }

 private:
  mutable std::atomic<const T*> value_{nullptr};
};

}  // namespace hmmtail
