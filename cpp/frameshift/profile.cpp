// A sum is tried in floats, then in doubles, and last in numbers that cannot overflow. It cannot underflow, since paths
// begin at every row with a weight of 1.
#include "frameshift/profile.hpp"

#include "core/groups.hpp"
#include "frameshift/sums.hpp"

namespace hmmtail {
namespace {

using Members = std::vector<std::size_t>;

// Calls visit(Group&, the indexes of its members) on groups of some of the sequences.
template <class Visit>
void for_groups_of(const Members& some, const Sequences<std::uint8_t>& all, int width, Job& job, Visit visit) {
  std::vector<std::int64_t> starts, lengths;
  for (const std::size_t i : some) starts.push_back(all.starts[i]), lengths.push_back(all.lengths[i]);
  const Sequences<std::uint8_t> chosen{all.codes, starts.data(), lengths.data(), some.size()};
  for_each_group(chosen, width, job, [&](Group<std::uint8_t>& group, const std::size_t* places) {
    std::size_t members[Group<std::uint8_t>::capacity];
    for (int lane = 0; lane < group.count; ++lane) members[lane] = some[places[lane]];
    visit(group, members);
  });
}

Members everyone(std::size_t count) {
  Members members(count);
  std::iota(members.begin(), members.end(), 0);
  return members;
}

template <class Result>
void keep_overflowed(Members& members, Result result) {
  const auto fits = [&](std::size_t i) { return result(i) < -impossible; };
  members.erase(std::remove_if(members.begin(), members.end(), fits), members.end());
}

std::vector<double> logs_of(std::vector<double> values) {
  for (double& value : values) value = std::log(value);
  return values;
}

}  // namespace

CodonProfile::CodonProfile(const CodonOdds<double>& odds)
    : floats_(odds),
      doubles_(odds),
      log_transitions_(logs_of(doubles_.transitions)),
      log_emissions_(logs_of(doubles_.emissions)) {}

void CodonProfile::sum(const Sequences<std::uint8_t>& sequences, const float* predictions, int stride, Job& job,
                       double* results) const {
  Members left = everyone(sequences.count);
  const auto attempt = [&](const auto& odds, int width, auto kernel) {
    for_groups_of(left, sequences, width, job, [&](Group<std::uint8_t>& group, const std::size_t* members) {
      CodonPredictions own{{}, stride};
      for (int lane = 0; predictions && lane < group.count; ++lane) {
        own.rows[lane] = predictions + sequences.starts[members[lane]] * stride;
      }
      kernel(odds, predictions ? &own : nullptr, group, job);
      for (int lane = 0; lane < group.count; ++lane) results[members[lane]] = group.results[lane];
    });
    keep_overflowed(left, [&](std::size_t i) { return results[i]; });
  };
  const Isa isa = job.isa();
  if (isa == Isa::reference) return attempt(odds(), 1, sum_group<LogSum, double, double>);
  attempt(floats_.view, vector_bytes_of(isa) / 4, HMMTAIL_DISPATCH(isa, sum_codons<float>));
  attempt(odds(), vector_bytes_of(isa) / 8, HMMTAIL_DISPATCH(isa, sum_codons<double>));
  attempt(odds(), 1, sum_group<WideSum, double, double>);
}

void CodonProfile::locate(const Sequences<std::uint8_t>& sequences, Job& job, CodonLocation* found) const {
  Members left = everyone(sequences.count);
  const auto attempt = [&](int width, auto kernel) {
    for_groups_of(left, sequences, width, job, [&](Group<std::uint8_t>& group, const std::size_t* members) {
      CodonLocation own[Group<std::uint8_t>::capacity];
      kernel(odds(), group, job, own);
      for (int lane = 0; lane < group.count; ++lane) found[members[lane]] = own[lane];
    });
    keep_overflowed(left, [&](std::size_t i) { return found[i].log_odds; });
  };
  const Isa isa = job.isa();
  if (isa == Isa::reference) return attempt(1, locate_group<LogSum, double>);
  attempt(vector_bytes_of(isa) / 8, HMMTAIL_DISPATCH(isa, locate_codons));
  attempt(1, locate_group<WideSum, double>);
}

std::string CodonProfile::align(const std::uint8_t* codes, std::int64_t length, int model_start, int model_end,
                                Job& job) const {
  using S = MaxPlus<double>;
  using Value = S::Value;
  struct Weights {
    const double *transitions, *emissions;
    double log_shift;
    const std::uint8_t* codes;
    std::int64_t first;

    void load(std::int64_t row, int) { first = row; }
    Value shift() const { return {log_shift}; }
    Value transition(int k, int move) const {
      return move != Move::entry ? Value{transitions[k * Move::count + move]} : k == 0 ? S::one() : S::zero();
    }
    Value begin(std::int64_t i, Value entry) const { return i == 0 ? entry : S::zero(); }
    auto emitter(int k) const {
      return [this, row = emissions + k * CodonOdds<double>::row](int j) {
        return first + j < 3 ? S::zero() : Value{row[codes[first + j - 3]]};
      };
    }
  } weights{&log_transitions_[model_start * Move::count], &log_emissions_[model_start * odds().row],
            std::log(odds().shift), codes, 0};

  // For each cell: the bases of its best match, and the states that best lead on to P, to I and to D.
  enum State : std::uint8_t { match, insert, deletion };
  struct Choice {
    std::uint8_t bases : 3, to_match : 2, to_insert : 1, to_deletion : 2;
  };
  const int nodes = model_end - model_start;
  std::vector<Choice> choices(std::size_t(nodes) * (length + 1));
  const auto at = [&](int k, std::int64_t i) -> Choice& { return choices[k * (length + 1) + i]; };
  double best = impossible;
  sweep_codons<S>(weights, nodes, length, job, [&](int k, std::int64_t i, int, const CodonCell<Value>& cell) {
    const double* const t = weights.transitions + k * Move::count;
    const double m = S::read(cell.match), in = S::read(cell.insert), d = S::read(cell.deletion);
    const double from_m = m + t[Move::mm], from_i = in + t[Move::im], from_d = d + t[Move::dm];
    Choice choice;
    choice.bases = S::read(cell.three) == m ? 3 : S::read(cell.two) >= S::read(cell.four) ? 2 : 4;
    choice.to_match = from_m >= max(from_i, from_d) ? match : from_i >= from_d ? insert : deletion;
    choice.to_insert = m + t[Move::mi] >= in + t[Move::ii] ? match : insert;
    choice.to_deletion = m + t[Move::md] >= d + t[Move::dd] ? match : deletion;
    at(k, i) = choice, best = m;
  });
  if (best == impossible) return {};

  std::string steps;
  int k = nodes - 1, state = match;
  for (std::int64_t i = length; k >= 0;) {
    if (state == match) {
      steps += char('0' + at(k, i).bases), i -= at(k, i).bases;
      if (--k >= 0) state = at(k, i).to_match;
    } else if (state == insert) {
      steps += 'I', state = at(k, i -= 3).to_insert;
    } else {
      steps += 'D', state = at(--k, i).to_deletion;
    }
  }
  return {steps.rbegin(), steps.rend()};
}

}  // namespace hmmtail
