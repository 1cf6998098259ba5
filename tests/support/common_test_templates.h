#pragma once

// As common_templates.h, for the units of tests.

#include <rapidcheck.h>

#include "tests/support/common_templates.h"
#include "tests/support/support.h"

namespace stoker::common_templates {

template <typename Actual, typename... Expected>
void compare(const Actual& actual, const Expected&... expected) {
  const auto expect = [&](const auto& one) { EXPECT_EQ(actual, one); };
  (expect(expected), ...);
}

inline void use_matchers(const std::string& text, const std::vector<std::string>& texts, const Json& json) {
  using namespace testing;
  compare(text, text, "");
  compare(texts, texts);
  compare(json, json, 0, 0.0, true, "");
  compare(0.0, 0, 0.0);
  compare(uint64_t{}, 0U, uint64_t{});
  compare(Verdict::pass, Verdict::pass);
  EXPECT_THAT(text, AllOf(HasSubstr(""), Not(HasSubstr(text)), StartsWith(""), EndsWith("")));
  EXPECT_THAT(text, AllOf(HasSubstr(""), HasSubstr("")));
  EXPECT_THAT(text, HasSubstr(""));
  EXPECT_THAT(text, Not(HasSubstr("")));
  EXPECT_THAT(texts, ElementsAre("", ""));
  EXPECT_THAT(texts, Contains(HasSubstr("")));
  EXPECT_THAT(texts, IsEmpty());
}

inline bool use_generators() {
  return rc::check("", [] {
    RC_ASSERT(*rc::gen::inRange(0, 1) == 0);
    RC_ASSERT(*rc::gen::inRange<uint64_t>(0, 1) == *rc::gen::arbitrary<uint64_t>());
    RC_ASSERT(*rc::gen::arbitrary<bool>());
  });
}

}  // namespace stoker::common_templates
