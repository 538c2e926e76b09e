#include "chain/chain.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"

namespace hmmtail {
namespace {

constexpr std::size_t sequences_a_task = 64;

template <class Task>
void for_each_sequence(std::size_t count, Job& job, Task task) {
  job.for_each((count + sequences_a_task - 1) / sequences_a_task, [&](std::size_t t) {
    InterruptCheck check_interrupt(job);
    for (std::size_t i = t * sequences_a_task; i < std::min(count, (t + 1) * sequences_a_task); ++i)
      task(i, check_interrupt);
  });
}

// Calls visit(context * symbols + symbol) for each step of sequence i.
template <class Code, class Visit>
void follow(const Chain& chain, const Sequences<Code>& sequences, std::size_t i, Visit visit) {
  const Code* codes = sequences.codes + sequences.starts[i];
  std::size_t context = 0;
  for (std::int64_t j = 0; j < sequences.lengths[i]; ++j) {
    if (codes[j] >= chain.symbols) {
      context = 0;
      continue;
    }
    const std::size_t step = context * chain.symbols + codes[j];
    visit(step);
    if (chain.contexts > 1) context = chain.next[step];  // the test breaks the dependency chain for order 0
  }
}

}  // namespace

template <class Code>
void draw_chain(const Chain& chain, std::size_t count, std::int64_t length, std::uint64_t seed, Job& job, Code* codes) {
  const AliasTables tables(chain.probabilities, chain.contexts, chain.symbols);
  for_each_sequence(count, job, [&](std::size_t i, InterruptCheck& check_interrupt) {
    Random random(seed, i);
    std::size_t context = 0;
    for (std::int64_t j = 0; j < length; ++j, check_interrupt(1)) {
      const int symbol = tables.draw(context, random);
      codes[i * length + j] = static_cast<Code>(symbol);
      if (chain.contexts > 1) context = chain.next[context * chain.symbols + symbol];
    }
  });
}

template <class Code>
void score_chain(const Chain& chain, const Sequences<Code>& sequences, Job& job, double* results) {
  std::vector<double> logs(chain.probabilities, chain.probabilities + std::size_t(chain.contexts) * chain.symbols);
  for (double& value : logs) value = std::log(value);
  for_each_sequence(sequences.count, job, [&](std::size_t i, InterruptCheck& check_interrupt) {
    double sum = 0;
    follow(chain, sequences, i, [&](std::size_t step) { sum += logs[step]; });
    results[i] = sum;
    check_interrupt(sequences.lengths[i]);
  });
}

template <class Code>
void count_chain(const Chain& chain, const Sequences<Code>& sequences, const double* weights, Job& job,
                 double* counts) {
  InterruptCheck check_interrupt(job);
  for (std::size_t i = 0; i < sequences.count; ++i) {
    follow(chain, sequences, i, [&](std::size_t step) { counts[step] += weights[i]; });
    check_interrupt(sequences.lengths[i] + 1);
  }
}

template void draw_chain(const Chain&, std::size_t, std::int64_t, std::uint64_t, Job&, std::uint8_t*);
template void draw_chain(const Chain&, std::size_t, std::int64_t, std::uint64_t, Job&, std::int32_t*);
template void score_chain(const Chain&, const Sequences<std::uint8_t>&, Job&, double*);
template void score_chain(const Chain&, const Sequences<std::int32_t>&, Job&, double*);
template void count_chain(const Chain&, const Sequences<std::uint8_t>&, const double*, Job&, double*);
template void count_chain(const Chain&, const Sequences<std::int32_t>&, const double*, Job&, double*);

}  // namespace hmmtail
