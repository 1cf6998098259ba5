#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/json.h"
#include "engine/record/finding.h"

namespace stoker {

/// An unoptimised build is some fifteen times slower, so tests try fewer cases there.
#ifdef NDEBUG
inline constexpr bool kIsOptimised = true;
#else
inline constexpr bool kIsOptimised = false;
#endif

/// A path within the checkout.
std::string source_path(const std::string& relative);

/// A file of the published data beside the checkout ($STOKER_SHARED, or ../shared), if it is there.
/// Tests skip aloud without it: `if (!path) GTEST_SKIP() << kNoSharedData;`.
std::optional<std::string> shared_path(const std::string& relative);
inline constexpr const char* kNoSharedData = "the published data is not beside this checkout";

/// The cause and the fix of the Refusal that the call throws; fails the test if it throws none.
std::string refusal_of(const std::function<void()>& call);

/// The number at a dotted path; fails the test if there is none.
double number_at(const Json& json, const std::string& dotted_path);

/// By its id, which scripts match and tests therefore spell out.
bool has_finding(const std::vector<Finding>& findings, std::string_view id);

}  // namespace stoker
