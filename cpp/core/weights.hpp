// Log weights lifted into a semiring once, ahead of the sweeps that read them. For drivers, not kernels.
#pragma once

#include <vector>

#include "core/semiring.hpp"

namespace hmmtail {

// The parts of each value in turn, as Lifted::weight reads them.
template <template <class> class Semiring>
std::vector<double> lift_all(const double* log_weights, std::size_t count) {
  std::vector<double> parts;
  parts.reserve(count * Semiring<double>::Value::size);
  for (std::size_t i = 0; i < count; ++i) {
    for (const double part : Semiring<double>::lift(log_weights[i]).part) parts.push_back(part);
  }
  return parts;
}

// An emitters x symbols matrix, as Lifted::emission reads it.
template <template <class> class Semiring>
class EmissionTable {
 public:
  EmissionTable(const double* log_weights, std::size_t emitters, int symbols) : symbols_(symbols) {
    const std::size_t count = emitters * symbols;
    for (auto& part : parts_) part.resize(count + EmissionView::padding);
    for (std::size_t i = 0; i < count; ++i) {
      const auto value = Semiring<double>::lift(log_weights[i]);
      for (int p = 0; p < size; ++p) parts_[p][i] = value.part[p];
    }
  }

  EmissionView view() const {
    EmissionView view{{}, symbols_};
    for (int p = 0; p < size; ++p) view.parts[p] = parts_[p].data();
    return view;
  }

 private:
  static constexpr int size = Semiring<double>::Value::size;
  std::vector<double> parts_[size];
  int symbols_;
};

}  // namespace hmmtail
