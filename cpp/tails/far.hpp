// The far tail, from the cumulant function. At the score K'(t) it is the saddlepoint approximation
//
//   -ln p = t K' - K + ln(t sqrt(2 pi K''))
//
// An error in K' only moves a point along its tangent, whose slope is t. So K is needed at few values of t.
#pragma once

#include "tails/cumulants.hpp"
#include "tails/table.hpp"

namespace hmmtail::tails {

// At least up to that -ln p, unless it ends. A longer curve starts with the shorter. That of a local profile's sum
// starts only at the usual score of the profile's own hits. That of a glocal model may leave out what lies below
// `from`.
Curve far_curve(const Subject& subject, Cumulants& cumulants, std::int64_t length, double from, double neg_log_p,
                bool rough, Job& job);

}  // namespace hmmtail::tails
