// A block of profiles of one alphabet and one mode. Of all a profile's tables, only the filter's are kept here.
#pragma once

#include "core/groups.hpp"
#include "core/lazy.hpp"
#include "filter/table.hpp"

namespace hmmtail {

// Threads and searches may share it.
class Block {
 public:
  using Records = std::vector<std::shared_ptr<ProfileRecord>>;

  Block(Records records, Residues residues, Mode mode, bool multihit)
      : records(std::move(records)),
        residues(std::move(residues)),
        mode(mode),
        multihit(multihit),
        filters_(new Filters[this->records.size()]) {}

  // Some of a block's profiles, with which it shares their tables.
  Block(const Block& whole, std::size_t first, std::size_t end)
      : records(whole.records.begin() + first, whole.records.begin() + end),
        residues(whole.residues),
        mode(whole.mode),
        multihit(whole.multihit),
        filters_(whole.filters_, whole.filters_.get() + first) {}

  const FilterTable& filter_table(std::size_t profile, Isa isa) const {
    return filters_[profile][int(isa)].get(*records[profile], residues, vector_bytes_of(isa));
  }

  // Raises best[i] to sequence i's score in the filter's units.
  void filter(std::size_t profile, bool gapped, const Sequences<std::uint8_t>& sequences, Job& job,
              std::uint8_t* best) const {
    const FilterTable& table = filter_table(profile, job.isa());
    const auto kernel =
        gapped ? HMMTAIL_DISPATCH(job.isa(), filter_gapped) : HMMTAIL_DISPATCH(job.isa(), filter_ungapped);
    for (int piece = 0; piece < table.pieces(); ++piece) kernel(table.piece(piece), sequences, job, best);
  }

  const Records records;
  const Residues residues;
  const Mode mode;
  const bool multihit;

 private:
  using Filters = std::array<Lazy<FilterTable>, int(Isa::avx512) + 1>;
  std::shared_ptr<Filters[]> filters_;
};

}  // namespace hmmtail
