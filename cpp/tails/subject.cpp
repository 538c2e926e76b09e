#include "tails/subject.hpp"

#include "core/semiring.hpp"

namespace hmmtail::tails {
namespace {

// Of about 64 nodes, which is enough.
template <class Term>
double mean_over_nodes(int nodes, Term term) {
  double total = 0, count = 0;
  for (int k = 0; k < nodes; k += 1 + nodes / 64, ++count) total += term(std::size_t(k));
  return total / count;
}

double times_its_weight(double score) { return score > impossible ? std::exp(score) * score : 0; }

}  // namespace

double Subject::information() const {
  return mean_over_nodes(profile.nodes, [&](std::size_t k) {
    double sum = 0;
    for (int s = 0; s < profile.symbols; ++s)
      sum += frequencies[s] * times_its_weight(profile.emissions[k * profile.symbols + s]);
    return sum;
  });
}

double Subject::gap_entropy() const {
  return mean_over_nodes(profile.nodes, [&](std::size_t k) {
    const double* const t = profile.transitions + k * Move::count;
    return -times_its_weight(t[Move::mm]) - times_its_weight(t[Move::mi]) - times_its_weight(t[Move::md]);
  });
}

}  // namespace hmmtail::tails
