// Deals sequences of similar length into vector lanes. For drivers, not kernels.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/job.hpp"
#include "core/views.hpp"

namespace hmmtail {

constexpr int vector_bytes_of(Isa isa) { return isa == Isa::avx512 ? 64 : isa == Isa::avx2 ? 32 : 16; }

// Indexes of the sequences, longest first.
template <class Code>
std::vector<std::size_t> by_length(const Sequences<Code>& sequences) {
  std::vector<std::size_t> order(sequences.count);
  std::iota(order.begin(), order.end(), 0);
  const auto longer = [&](std::size_t a, std::size_t b) { return sequences.lengths[a] > sequences.lengths[b]; };
  if (!std::is_sorted(order.begin(), order.end(), longer)) std::stable_sort(order.begin(), order.end(), longer);
  return order;
}

// Calls visit(Group<Code>&, the indexes of its members) on groups of up to `width` sequences, in parallel. The groups
// do not depend on the number of threads, so neither do the results.
template <class Code, class Visit>
void for_each_group(const Sequences<Code>& sequences, int width, Job& job, Visit visit) {
  const std::vector<std::size_t> order = by_length(sequences);
  job.for_each((order.size() + width - 1) / width, [&](std::size_t g) {
    const std::size_t* members = &order[g * width];
    Group<Code> group{};
    group.count = static_cast<int>(std::min<std::size_t>(width, order.size() - g * width));
    for (int i = 0; i < group.count; ++i) {
      group.codes[i] = sequences.codes + sequences.starts[members[i]];
      group.lengths[i] = sequences.lengths[members[i]];
    }
    visit(group, members);
  });
}

// Calls score(Group<Code>&) on each group, and puts their results in input order.
template <class Code, class Score>
void score_in_groups(const Sequences<Code>& sequences, int width, Job& job, double* results, Score score) {
  for_each_group(sequences, width, job, [&](Group<Code>& group, const std::size_t* members) {
    score(group);
    for (int i = 0; i < group.count; ++i) results[members[i]] = group.results[i];
  });
}

}  // namespace hmmtail
