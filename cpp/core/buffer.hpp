// Working memory for kernels, which may not use standard containers (see isa.hpp).
#pragma once

#include <cstddef>
#include <new>

#include "core/isa.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

struct Uninitialized {};

// A fixed array of a trivial type, aligned to a cache line.
template <class T>
class Buffer {
 public:
  Buffer(std::size_t size, Uninitialized) : data_(static_cast<T*>(::operator new(size * sizeof(T), alignment))) {}
  explicit Buffer(std::size_t size, const T& value = T{}) : Buffer(size, Uninitialized{}) {
    for (std::size_t i = 0; i < size; ++i) data_[i] = value;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { ::operator delete(data_, alignment); }

  T* data() const { return data_; }
  T& operator[](std::size_t i) const { return data_[i]; }

 private:
  static constexpr std::align_val_t alignment{64};
  T* data_;
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
