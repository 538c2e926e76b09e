// Deals sequences of similar length into vector lanes. For drivers, not kernels.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/job.hpp"
#include "core/views.hpp"

namespace hmmtail {

constexpr int vector_bytes_of(Isa isa) { return isa == Isa::avx512 ? 64 : isa == Isa::avx2 ? 32 : 16; }

// Whether look_up in bytes.hpp is one instruction.
constexpr bool shuffles_bytes(Isa isa) {
#if defined(__aarch64__)
  if (isa == Isa::baseline) return true;
#endif
  return isa == Isa::avx2 || isa == Isa::avx512;
}

// Indexes of the sequences, longest first, and otherwise in their own order. A radix sort, a byte at a time.
template <class Code>
std::vector<std::size_t> by_length(const Sequences<Code>& sequences) {
  const std::int64_t *const lengths = sequences.lengths, *const end = lengths + sequences.count;
  std::vector<std::size_t> order(sequences.count);
  std::iota(order.begin(), order.end(), 0);
  if (std::is_sorted(lengths, end, std::greater<>())) return order;
  std::vector<std::size_t> sorted(sequences.count);
  const std::int64_t longest = *std::max_element(lengths, end);
  for (int shift = 0; shift < 64 && longest >> shift != 0; shift += 8, order.swap(sorted)) {
    const auto bucket = [&](std::size_t i) { return 255 - (lengths[i] >> shift & 255); };
    std::size_t starts[257] = {};
    for (const std::size_t i : order) ++starts[bucket(i) + 1];
    std::partial_sum(starts, starts + 256, starts);
    for (const std::size_t i : order) sorted[starts[bucket(i)]++] = i;
  }
  return order;
}

// Calls visit(Group<Code>&, the indexes of its members) on groups of sequences, in parallel. The groups do not depend
// on the number of threads, so neither do the results. `width` is the size of a full group, or a function that chooses
// each group's from (the lengths of the sequences that are left, their number).
template <class Code, class Width, class Visit>
void for_each_group(const Sequences<Code>& sequences, Width width, Job& job, Visit visit) {
  const std::vector<std::size_t> order = by_length(sequences);
  std::vector<std::int64_t> lengths(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) lengths[i] = sequences.lengths[order[i]];
  std::vector<std::size_t> firsts{0};
  for (std::size_t first; (first = firsts.back()) < order.size();) {
    const std::size_t left = order.size() - first;
    if constexpr (std::is_integral_v<Width>) {
      firsts.push_back(first + std::min<std::size_t>(width, left));
    } else {
      firsts.push_back(first + std::min<std::size_t>(width(&lengths[first], left), left));
    }
  }
  job.for_each(firsts.size() - 1, [&](std::size_t g) {
    const std::size_t* members = &order[firsts[g]];
    Group<Code> group{};
    group.count = static_cast<int>(firsts[g + 1] - firsts[g]);
    for (int i = 0; i < group.count; ++i) {
      group.codes[i] = sequences.codes + sequences.starts[members[i]];
      group.lengths[i] = lengths[firsts[g] + i];
    }
    visit(group, members);
  });
}

// Calls score(Group<Code>&) on each group, and puts their results in input order.
template <class Code, class Width, class Score>
void score_in_groups(const Sequences<Code>& sequences, Width width, Job& job, double* results, Score score) {
  for_each_group(sequences, width, job, [&](Group<Code>& group, const std::size_t* members) {
    score(group);
    for (int i = 0; i < group.count; ++i) results[members[i]] = group.results[i];
  });
}

}  // namespace hmmtail
