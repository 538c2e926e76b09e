// Targets as every profile of a search meets them: sorted by length once, and cut into parts for the threads.
#pragma once

#include <vector>

#include "core/views.hpp"

namespace hmmtail {

// The sequences must outlive it.
struct Database {
  explicit Database(const Sequences<std::uint8_t>& given);

  // From the sorted sequence `first` up to `end`.
  Sequences<std::uint8_t> sorted(std::size_t first, std::size_t end) const {
    return {given.codes, starts.data() + first, lengths.data() + first, end - first};
  }

  Sequences<std::uint8_t> given;
  std::vector<std::size_t> order;             // the index of each sorted sequence; the longest is first
  std::vector<std::int64_t> starts, lengths;  // in that order
  std::vector<std::size_t> runs;              // where each length starts, and then the count
  std::vector<float> log_lengths;             // of each run
  std::vector<std::size_t> parts;             // where each part starts, and then the count
};

}  // namespace hmmtail
