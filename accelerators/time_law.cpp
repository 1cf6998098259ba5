#include "accelerators/time_law.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace stoker {

Duration TimeLaw::draw(Random& random) const {
  double seconds = mean;
  if (kind == Kind::normal) {
    seconds = std::abs(random.normal(mean, spread));
  } else if (kind == Kind::uniform) {
    seconds = mean + (random.uniform() - 0.5) * spread;
  } else if (kind == Kind::exponential) {
    seconds = random.exponential(mean);
  } else if (kind != Kind::fixed && mean > 0) {
    std::minstd_rand engine(random.next());
    seconds = kind == Kind::gamma ? std::gamma_distribution(spread, mean / spread)(engine)
                                  : static_cast<double>(std::poisson_distribution<int64_t>(mean)(engine));
  }
  return from_seconds(std::max(seconds, 0.0));
}

}  // namespace stoker
