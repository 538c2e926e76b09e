#include "hmmer/windows.hpp"

#include <algorithm>
#include <numeric>

#include "core/semiring.hpp"

namespace hmmtail {
namespace {

constexpr std::int64_t longest_window = 80'000;

struct Stretch {
  std::int64_t start, end;
  std::int64_t length() const { return end - start; }
};

// How far a hit may reach on either side of a seed, as shares of the longest hit. A node takes the room of its longest
// insertion, at a probability of 1e-7.
class Reach {
 public:
  Reach(const ProfileRecord& record, std::int64_t hit_length)
      : hit_length_(hit_length), before_(record.nodes + 1), after_(record.nodes + 2) {
    for (int k = 1; k < record.nodes; ++k) {
      const double open = record.move(k)[ProfileRecord::mi], extend = record.move(k)[ProfileRecord::ii];
      before_[k] = open > 0 && extend < 1 ? 1 + std::trunc(std::log(1e-7 / open) / std::log(extend)) : 1;
    }
    const float total = std::max(std::accumulate(before_.begin(), before_.end(), 0.0f), 1.0f);
    for (float& share : before_) share /= total;
    for (int k = record.nodes; k > 0; --k) after_[k] = after_[k + 1] + before_[k - 1];
    std::partial_sum(before_.begin(), before_.end() - 1, before_.begin());  // nhmmer leaves the last node's at 0
  }

  // Each joins the one before if they share over this part of the shorter.
  std::vector<Stretch> around(const std::vector<Seed>& seeds, std::int64_t length, float shared) const {
    std::vector<Stretch> stretches;
    for (const Seed& seed : seeds) {
      const double first = seed.start + 1 - hit_length_ * (0.1 + before_[seed.node - seed.length + 1]),
                   last = seed.start + 1 + seed.length + hit_length_ * (0.1 + after_[seed.node]);
      const Stretch next{std::int64_t(std::max(first, 1.0)) - 1, std::min(std::int64_t(last), length)};
      Stretch* const before = stretches.empty() ? nullptr : &stretches.back();
      if (before && std::min(before->end, next.end) - std::max(before->start, next.start) >
                        shared * std::min(before->length(), next.length())) {
        *before = {std::min(before->start, next.start), std::max(before->end, next.end)};
      } else {
        stretches.push_back(next);
      }
    }
    return stretches;
  }

 private:
  std::int64_t hit_length_;
  std::vector<float> before_, after_;  // by node, from 1
};

// Ungapped seeds give stretches. In those that pass MSV and the bias filter, gapped seeds give the windows.
Windows windows_of(std::int64_t piece, const std::uint8_t* codes, std::int64_t length, const HmmerFilters& filters,
                   const Reach& reach, const WindowOptions& options) {
  const auto share = [&](int filter, std::int64_t bases) { return std::min(1.0 * options.spans[filter] / bases, 1.0); };
  const std::int64_t longest = options.hit_length;
  const double bar = filters.msv_bar();
  Windows found{{}, {0, 0, 0}};
  for (const Stretch outer :
       reach.around(filters.ungapped_seeds(codes, length, longest, null_length_score(longest) + bar), length, 0)) {
    const std::uint8_t* const own = codes + outer.start;
    const std::int64_t size = outer.length(), scored = std::min(size, longest);
    const double null = null_length_score(size), ungapped = filters.msv(own, size, null + bar) - null;
    if (ungapped < bar) continue;
    found.bases[0] += size;
    const double bias = filters.bias(own, size);
    if (ungapped - bias * share(0, size) < bar) continue;
    found.bases[1] += size;

    const double least = null_length_score(scored) + bias * share(1, size) + filters.viterbi_bar();
    std::int64_t counted = 0;
    for (const Stretch inner : reach.around(filters.gapped_seeds(own, size, scored, least, SIZE_MAX), size, 0.5)) {
      found.bases[2] += inner.end - std::max(inner.start, counted), counted = inner.end;
      for (std::int64_t start = inner.start, bases = 0; bases == 0 || start + bases < inner.end;) {
        if (bases > 0) start += longest_window - std::min(longest_window / 2, longest);
        bases = std::min(inner.end - start, longest_window);
        const double nats = filters.forward_bar() + filters.bias(own + start, bases) * share(2, bases);
        found.windows.push_back({piece, outer.start + start, bases, nats / ln2});
      }
    }
  }
  return found;
}

}  // namespace

Windows find_windows(const ProfileRecord& record, const Residues& residues, const WindowOptions& options,
                     const Sequences<std::uint8_t>& pieces, Job& job) {
  const Plan7Scores scores = configure(record, residues, Mode::local);
  const HmmerFilters filters(record, scores.view({Mode::local, true, 1}), residues, options.levels, job.isa());
  const Reach reach(record, options.hit_length);
  std::vector<Windows> of_each(pieces.count);
  job.for_each(pieces.count, [&](std::size_t i) {
    of_each[i] = windows_of(i, pieces.codes + pieces.starts[i], pieces.lengths[i], filters, reach, options);
  });
  Windows all;
  for (const Windows& some : of_each) {
    all.windows.insert(all.windows.end(), some.windows.begin(), some.windows.end());
    all.bases.insert(all.bases.end(), some.bases.begin(), some.bases.end());
  }
  return all;
}

}  // namespace hmmtail
