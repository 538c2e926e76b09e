// The score at any -ln p and length, from the curves at the knots. It notes what it lacks and cannot get.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <set>
#include <tuple>

#include "tails/table.hpp"

namespace hmmtail::tails {

constexpr double bulk_end = 3;  // p = 0.05; the bulk lies below it

struct Needs {
  struct Range {
    double from, to;  // the first -ln p that the part is ever asked for, and the one that it must now reach
  };
  std::map<std::pair<std::int64_t, Part>, Range> curves;
  std::set<std::pair<std::int64_t, std::int64_t>> rules;
};

// A length's neighbouring knots, which are both the length itself if it is one.
struct Span {
  std::int64_t low, high;
  Rule rule;
};

enum class Support {
  sampled,
  past_top,  // a higher score is impossible at the knots
  unknown,   // sampling could not reach the -ln p
  missing,   // see Needs
};

struct Value {
  double score, error;
  Support support;
};

// `cheap` asks for a lower estimate that takes little sampling. So does `close`, but from the far part's own knots.
enum class Effort { full, cheap, close };

// Tries to put a part of a knot into the table, up to a -ln p.
using Supplier = std::function<bool(std::int64_t length, Part part, double neg_log_p)>;

class Surface {
 public:
  Surface(const Table& table, Effort effort, const Supplier& supply, Needs& needs)
      : table_(table), effort_(effort), supply_(supply), needs_(needs) {}

  Value at(std::int64_t length, double neg_log_p);

 private:
  // Only a ladder of temperatures gives `far_from`, and only its models are known to need so few knots.
  bool is_coarse() const { return effort_ != Effort::full && table_.layout.far_from < INFINITY; }

  // Nothing if a rule is missing.
  std::optional<Span> span_of(std::int64_t length);

  Value from_parts(std::int64_t length, double neg_log_p, bool far_only);
  Value below_both(const Span& span, std::int64_t length, double neg_log_p);
  Value between(const Span& span, std::int64_t length, double neg_log_p, const Span& outer);
  Value crowded(const Span& span, std::int64_t length, double neg_log_p);
  Value borrowed(std::int64_t window, std::int64_t length, double neg_log_p);
  std::optional<double> log_mean_below(std::int64_t window, double neg_log_p, bool sample_bulk);
  Value at_knot(std::int64_t length, double neg_log_p, double first_neg_log_p = 0);

  const Table& table_;
  Effort effort_;
  const Supplier& supply_;
  Needs& needs_;
  std::int64_t spanned_ = 0;  // the length whose knots were last found; negated for the far part's own
  std::optional<Span> span_;
  bool far_only_ = false, deep_ = false;  // for the -ln p that `at` was asked
  bool before_far_ = false;               // whether a far part that served it starts beyond it
  std::vector<double> log_means_[2];      // of log_mean_below so far, by `sample_bulk`
};

}  // namespace hmmtail::tails
