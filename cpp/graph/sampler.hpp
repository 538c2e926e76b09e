// Z(T), and sequences drawn by stochastic backtrace of its matrix (Eq 12-15).
#pragma once

#include <memory>

#include "core/random.hpp"
#include "graph/graph.hpp"

namespace hmmtail {

class PathSampler {
 public:
  // `edge_weights` are log weights that include the averaged emission factor of the node that the edge enters.
  // `symbols` draws a symbol for each emitter; without it a draw is the list of the emitters on its path.
  // A matrix above `memory` bytes is kept as checkpoints, and recomputed block by block for each call of draw.
  static std::unique_ptr<PathSampler> make(const Topology& topology, const double* edge_weights,
                                           std::unique_ptr<AliasTables> symbols, std::int64_t length,
                                           std::size_t memory, Job& job);
  virtual ~PathSampler() = default;

  virtual std::int64_t length() const = 0;

  // In nats; -inf if no path has this length, and then there is nothing to draw.
  virtual double log_z() const = 0;

  // Fills a count x length matrix. Draw i depends only on `seed` and i.
  virtual void draw(std::size_t count, std::uint64_t seed, Job& job, std::uint8_t* codes) const = 0;
  virtual void draw(std::size_t count, std::uint64_t seed, Job& job, std::int32_t* codes) const = 0;
};

}  // namespace hmmtail
