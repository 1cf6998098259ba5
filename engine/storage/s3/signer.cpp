#include "engine/storage/s3/signer.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <span>

#include "engine/base/digest.h"

namespace stoker::s3 {
namespace {

std::span<const unsigned char> octets_of(std::string_view text) {
  return {reinterpret_cast<const unsigned char*>(text.data()), text.size()};
}

std::string hmac_sha256(std::string_view key, std::string_view text) {
  std::string mac(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), octets_of(text).data(), text.size(),
       reinterpret_cast<unsigned char*>(mac.data()), nullptr);
  return mac;
}

}  // namespace

void Signer::move_to(std::time_t now) {
  if (now == second_) return;
  second_ = now;
  stamp_ = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
  const std::string day = stamp_.substr(0, 8);
  scope_ = fmt::format("{}/{}/s3/aws4_request", day, region_);
  key_ = "AWS4" + credentials_.secret_key;
  for (const char* part : {day.c_str(), std::as_const(region_).c_str(), "s3", "aws4_request"}) {
    key_ = hmac_sha256(key_, part);
  }
}

std::vector<std::string> Signer::sign(std::string_view method, const Address& address, Pairs headers,
                                      std::string_view payload_hash, std::time_t now) {
  move_to(now);
  headers.emplace_back("host", address.host);
  headers.emplace_back("x-amz-content-sha256", payload_hash);
  headers.emplace_back("x-amz-date", stamp_);
  if (!credentials_.session_token.empty()) {
    headers.emplace_back("x-amz-security-token", credentials_.session_token);
  }
  std::ranges::sort(headers);

  std::vector<std::string> lines;
  std::string names;
  std::string canonical = fmt::format("{}\n{}\n{}\n", method, address.path, address.query);
  for (const auto& [name, value] : headers) {
    lines.push_back(fmt::format("{}: {}", name, value));
    fmt::format_to(std::back_inserter(canonical), "{}:{}\n", name, value);
    names += names.empty() ? name : ";" + name;
  }
  fmt::format_to(std::back_inserter(canonical), "\n{}\n{}", names, payload_hash);

  const std::string signature =
      hmac_sha256(key_, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", stamp_, scope_, sha256_hex(canonical)));
  lines.push_back(
      fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={:02x}",
                  credentials_.access_key, scope_, names, fmt::join(octets_of(signature), "")));
  return lines;
}

}  // namespace stoker::s3
