#include "runner/credentials.h"

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace stoker {
namespace {

/// As in s3://KEY:SECRET@bucket. A secret may hold slashes, but no bucket's name holds a colon.
bool has_bucket_login(std::string_view word) {
  constexpr std::string_view kScheme = "s3://";
  const size_t start = word.find(kScheme);
  if (start == std::string_view::npos) return false;
  const std::string_view rest = word.substr(start + kScheme.size());
  return rest.find('@') != std::string_view::npos && rest.find(':') < rest.find_first_of("/@");
}

/// A command may take its password from a variable, as in password=$BMC_PASSWORD.
bool assigns_secret(const std::string& word) {
  const std::string text = replace_all(lower(word), "\"", "");
  const auto is_assigned = [&](std::string_view name) {
    const size_t at = text.find(name);
    return at != std::string::npos && text[at + name.size()] != '$';
  };
  return std::ranges::any_of(std::array{"access_key_id=", "access_key=", "session_token=", "password="},
                             is_assigned);
}

}  // namespace

void refuse_credentials(const Options& options) {
  for (const std::string& word : options.arguments()) {
    if (!has_bucket_login(word) && !assigns_secret(word)) continue;
    throw Refusal(
        word.substr(0, word.find('=')) + " holds a credential, which would be saved with the results.",
        "Export it instead, as AWS_SECRET_ACCESS_KEY for one. Stoker passes such variables on to "
        "every host.");
  }
}

}  // namespace stoker
