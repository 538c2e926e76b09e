// The bulk and the near tail of a local multihit sum, at any length, from one pool of bare hits.
//
// Let H be the summed odds of all local alignments about one hit of n residues. In a target whose flanks have the
// weights `loop` and `leave`, the hit has x = H leave / (2 loop^n), and the target's odds are
//
//   leave loop^length (product over its hits of (1 + x), less 1)
//
// A hit that was drawn with the weight w stands for hits that noise holds at the rate w / H, at each place where they
// could start. So the score follows from a sum of y = ln(1 + x) over a Poisson process of hits.
#pragma once

#include "tails/subject.hpp"
#include "tails/table.hpp"

namespace hmmtail::tails {

class NearTail {
 public:
  NearTail(const Subject& subject, Job& job);

  // From p near 1, for as long as the pool has enough hits that fit into the length.
  Curve curve(std::int64_t length, bool rough) const;  // `rough` takes little care of the bulk

 private:
  struct Hit {
    double weight, log_odds, residues;  // w, ln H and n
  };

  Subject subject_;
  std::vector<Hit> hits_;
};

}  // namespace hmmtail::tails
