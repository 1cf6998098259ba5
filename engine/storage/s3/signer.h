#pragma once

#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "engine/storage/s3/address.h"

namespace stoker::s3 {

/// In place of a body's hash. Hashing would cap a core at a fraction of a network link.
inline constexpr std::string_view kUnsignedPayload = "UNSIGNED-PAYLOAD";

/// AWS Signature Version 4, for one thread. libcurl 7's own signer gets queries and paths wrong.
class Signer {
 public:
  Signer(Credentials credentials, std::string region)
      : credentials_(std::move(credentials)), region_(std::move(region)) {}

  /// Every header line of the request, Authorization last. The names in `headers` are in lower case.
  std::vector<std::string> sign(std::string_view method, const Address& address, Pairs headers,
                                std::string_view payload_hash, std::time_t now);

 private:
  void move_to(std::time_t now);

  Credentials credentials_;
  std::string region_;
  std::time_t second_ = -1;
  // These follow from the second:
  std::string stamp_;
  std::string scope_;
  std::string key_;
};

}  // namespace stoker::s3
