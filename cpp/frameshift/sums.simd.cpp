#include "frameshift/sums.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

template <class T>
void sum_codons(const CodonOdds<T>& odds, const CodonPredictions* predictions, Group<std::uint8_t>& group, Job& job) {
  if constexpr (sizeof(T) == sizeof(float)) {
    sum_group<SumProduct, Floats>(odds, predictions, group, job);
  } else {
    sum_group<SumProduct, Doubles>(odds, predictions, group, job);
  }
}

template void sum_codons(const CodonOdds<float>&, const CodonPredictions*, Group<std::uint8_t>&, Job&);
template void sum_codons(const CodonOdds<double>&, const CodonPredictions*, Group<std::uint8_t>&, Job&);

void locate_codons(const CodonOdds<double>& odds, const Group<std::uint8_t>& group, Job& job, CodonLocation* found) {
  locate_group<SumProduct, Doubles>(odds, group, job, found);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
