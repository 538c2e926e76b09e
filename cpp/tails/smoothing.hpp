// A tail curve from weighted draws, by way of their score density.
//
// The plain estimate of a tail rests on the few draws just above the score. Where the density is smooth, every draw can
// inform every score. It is fitted as
//
//   ln density = -b s + a polynomial in t,    t = ln(s - origin), which takes the skew out of the scores
//
// by matching the draws' moments. Where the fit departs from the plain estimate by more than noise, the curve moves
// toward the plain estimate, and its error grows to match.
#pragma once

#include "tails/table.hpp"

namespace hmmtail::tails {

constexpr int highest_degree = 5;
constexpr double lowest_smoothed = 2;  // -ln p; below it lies the peak of the bulk, which no low polynomial follows

struct Smoothed {
  std::vector<Point> points;  // over the scores that the draws cover well; none if the tail has steps
  double deviation;           // the standard deviation of the log weights at a given score
};

// The `size` draws are the highest of `count`. Their scores and log weights must be finite.
Smoothed smooth_tail(const double* scores, const double* log_weights, std::size_t size, std::size_t count, int degree);

}  // namespace hmmtail::tails
