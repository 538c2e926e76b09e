// One test of the laws for every semiring, on doubles and on vectors. It prints each law that fails.
#include <cstdio>
#include <random>

#include "core/semiring.hpp"

using namespace hmmtail;

template <template <class> class Semiring, class Real>
int failures(const char* name, double scale) {
  using S = Lifted<Semiring, Real>;
  std::mt19937 generator(1);
  const auto weight = [&](int) { return generator() % 5 == 0 ? impossible : scale * (generator() / 0x1p31 - 1); };
  int count = 0;
  const auto law = [&](const char* text, auto left, auto right) {
    for (int lane = 0; lane < S::lanes; ++lane) {
      const double a = S::read_lane(left, lane), b = S::read_lane(right, lane);
      if (a != b && !(std::abs(a - b) <= 1e-11 * scale)) std::printf("%s: %s: %g, %g\n", name, text, a, b), ++count;
    }
  };
  for (int i = 0; i < 500; ++i) {
    const auto a = S::lift_lanes(weight), b = S::lift_lanes(weight), c = S::lift_lanes(weight);
    law("plus commutes", S::plus(a, b), S::plus(b, a));
    law("plus associates", S::plus(S::plus(a, b), c), S::plus(a, S::plus(b, c)));
    law("times associates", S::times(S::times(a, b), c), S::times(a, S::times(b, c)));
    law("times distributes", S::times(a, S::plus(b, c)), S::plus(S::times(a, b), S::times(a, c)));
    law("zero is neutral", S::plus(a, S::zero()), a);
    law("one is neutral", S::times(a, S::one()), a);
    law("zero annihilates", S::times(a, S::zero()), S::zero());
    law("tidy keeps the value", S::tidy(S::times(S::plus(a, b), c)), S::times(S::plus(a, b), c));
  }
  return count;
}

template <class Real>
int vector_failures() {
  return failures<MaxPlus, Real>("MaxPlus", 1e4) + failures<SumProduct, Real>("SumProduct", 100) +
         failures<WideSum, Real>("WideSum", 1e4) + failures<WideMean, Real>("WideMean", 20);
}

int main() {
  return failures<LogSum, double>("LogSum", 1e4) + failures<LogMean, double>("LogMean", 20) +
             vector_failures<double>() + vector_failures<Doubles>() >
         0;
}
