// A profile with the tables of decoding. Threads may share it.
#pragma once

#include <memory>
#include <vector>

#include "core/lazy.hpp"
#include "decode/decoder.hpp"
#include "plan7/configure.hpp"

namespace hmmtail {

class Posteriors {
 public:
  static constexpr std::int64_t usual_cells = 1 << 22;  // at 24 or 40 bytes each

  // The arrays of the untilted profile must outlive this.
  Posteriors(const Plan7& profile, const Residues& residues, Isa isa, std::int64_t max_cells = usual_cells);

  const Plan7& profile() const { return profile_.plan7; }

  // By position. A possible sequence has at least one.
  std::vector<Envelope> find_envelopes(const std::uint8_t* codes, std::int64_t length, Job& job, Survey& survey) const;

  Aligned align(const AlignmentTask& task, Job& job) const;

 private:
  struct Wide {
    Wide(const DecodedProfile& profile, Isa isa);
    std::unique_ptr<const Decoder> decoder;
  };

  template <class Work>
  void run(Work work) const;

  std::vector<double> odds_;
  DecodedProfile profile_;
  Isa isa_;
  std::unique_ptr<const Decoder> floats_;
  Lazy<Wide> wide_;
};

}  // namespace hmmtail
