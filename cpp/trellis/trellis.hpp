// Ordinary HMMs: scores, paths, posteriors and expected counts.
//
// The graph kernels give each sequence a lane. These give each node one, so that a single long sequence is fast too.
#pragma once

#include "core/job.hpp"
#include "core/views.hpp"
#include "trellis/observations.hpp"

namespace hmmtail {

// Every node emits, as one of the states. Node k is state k, and further nodes are copies. Weights are natural logs,
// already tilted. Edges are sorted by source, and no two join the same nodes.
struct Trellis {
  int nodes;
  const std::int32_t* state;
  const double *initial, *final;
  std::size_t edges;
  const std::int32_t *source, *target;
  const double* weights;
};

// Sequence i is positions starts[i] to starts[i] + lengths[i] - 1 of the observations. Labels, and the results that
// have a value for each position, lie end to end in the order of the sequences.
struct Evidence {
  const Observations& observations;
  double beta;  // multiplies the observations' log weights
  const std::int64_t *starts, *lengths;
  std::size_t count;
  const std::int32_t* labels;  // if given, the only state allowed at each position
};

// The expected uses of each edge, of each node as the first and as the last, and the observations' statistics.
struct Counts {
  double *edges, *initial, *final, *statistics;
};

// Each call gives one score for each sequence, in nats. An empty sequence scores 0. One that scores -inf adds nothing
// to the other results, which the caller has set to zero.

void score_trellis(const Trellis&, const Evidence&, Reduction, Job&, double* scores);

// The states of the best path.
void best_paths(const Trellis&, const Evidence&, Job&, double* scores, std::int32_t* states);

// The likeliest state at each position.
void likeliest_states(const Trellis&, const Evidence&, Job&, double* scores, std::int32_t* states);

// positions x states.
void state_posteriors(const Trellis&, const Evidence&, Job&, double* scores, double* posteriors);

// positions x nodes: the log weight of all paths up to each node, with or without its own emission.
void forward_table(const Trellis&, const Evidence&, bool with_emission, Job&, double* scores, double* table);

// As state_posteriors, and sequences x edges: the expected uses of each edge in each sequence.
void uses_by_sequence(const Trellis&, const Evidence&, Job&, double* scores, double* posteriors, double* edges);

// Over all paths by their posteriors, or over the best path alone.
void expected_counts(const Trellis&, const Evidence&, bool best_only, Job&, double* scores, const Counts&);

}  // namespace hmmtail
