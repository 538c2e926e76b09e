// Builds the tables of screen.hpp.
#pragma once

#include "plan7/scaled.hpp"
#include "plan7/screen.hpp"

namespace hmmtail {

class ScreenTable {
 public:
  explicit ScreenTable(const ScaledPlan7& profile);

  const ScreenPlan7& view() const { return view_; }

  // What the entries themselves add to H in each row, as hits of no residues.
  double empty_hits() const { return empty_hits_; }

 private:
  std::vector<ScreenNode> table_;
  std::vector<ScreenRun> runs_;
  ScreenPlan7 view_;
  double empty_hits_ = 0;
};

}  // namespace hmmtail
