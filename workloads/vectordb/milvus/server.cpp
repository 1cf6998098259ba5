#include "workloads/vectordb/milvus/server.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/cluster/host_list.h"
#include "engine/run/run_flags.h"
#include "workloads/vectordb/settings.h"

namespace stoker::milvus {
namespace {

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [punctuation](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.find(c) != std::string_view::npos;
  });
}

std::string read_host(const Text& flag) {
  std::string host = *flag;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  in6_addr ignored{};
  if (!is_word(host, ".-_") && inet_pton(AF_INET6, host.c_str(), &ignored) != 1) {
    flag.refuse("must be a host's name or address, and nothing else.",
                "Give the port with --port, ask for TLS with --tls, and put a password in MILVUS_TOKEN.");
  }
  return host;
}

}  // namespace

std::string Server::address() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Server read_server(const Request& request, const vectordb::VectorSettings& settings) {
  const Text& authority = settings.tls_ca;
  Server server{.host = read_host(settings.host),
                .port = static_cast<int>(*settings.port),
                .tls = *settings.tls || authority.given(),
                .ca_file = authority.value_or("")};
  if (authority.given() && (!path_exists(server.ca_file) || is_folder(server.ca_file))) {
    authority.refuse(fmt::format("is '{}', which is not a file.", printable(server.ca_file)),
                     "Give a PEM file of certificates.");
  }
  if (const char* token = std::getenv("MILVUS_TOKEN")) server.token = trim(token);
  if (!server.token.empty() && !server.tls && !settings.tls.given() && !is_this_host(server.host) &&
      server.host != "::1") {
    throw Refusal(fmt::format("MILVUS_TOKEN would cross the network to {} unencrypted.", server.host),
                  "Add --tls. If the server has no TLS and you trust the network, add --tls=false.");
  }
  if (const RunFlags flags(request); flags.io_timeout.given())
    server.io_timeout = from_seconds(std::min(*flags.io_timeout, kYearSeconds));
  return server;
}

std::string read_collection_name(const vectordb::VectorSettings& settings) {
  std::string name = settings.collection_name();
  if (!is_word(name, "_") || std::isdigit(static_cast<unsigned char>(name.front())) != 0 ||
      name.size() > 255) {
    settings.collection.refuse(fmt::format("is '{}', which Milvus does not take as a name.", printable(name)),
                               "Use up to 255 letters, digits and underscores, with no digit first.");
  }
  return name;
}

}  // namespace stoker::milvus
