#include "reporting/judge/student.h"

#include <boost/math/distributions/students_t.hpp>

namespace stoker {

double student_limit(double chance, double freedom) {
  return boost::math::quantile(boost::math::complement(boost::math::students_t(freedom), chance));
}

}  // namespace stoker
