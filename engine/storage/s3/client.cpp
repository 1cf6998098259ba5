#include "engine/storage/s3/client.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <random>

#include "engine/async/group.h"

namespace stoker::s3 {
namespace {

constexpr Duration kLongestBackoff = std::chrono::seconds(5);
constexpr int kAttemptsWhenCancelled = 2;

Task<void> keep_first_error(Task<void> task, std::exception_ptr& first) {
  try {
    co_await task;
  } catch (...) {
    if (!first) first = std::current_exception();
  }
}

Reply interpret(HttpReply http, const Call& call) {
  Reply reply{.http = std::move(http)};
  const std::string root = reply.http.text.empty() ? "" : root_name(reply.http.text);
  if (root == "Error") {
    reply.code = field_of(reply.http.text, "Code");
    reply.message = field_of(reply.http.text, "Message");
    if (reply.code.empty()) reply.code = "Error";
  } else if (reply.http.is_success()) {
    reply.malformed =
        (!call.document.empty() && root != call.document) || (call.needs_etag && reply.http.etag.empty());
  }
  return reply;
}

}  // namespace

void Call::attach(std::string_view text) {
  flow.upload_bytes = text.size();
  flow.produce = [text](uint64_t offset, std::span<std::byte> out) {
    std::memcpy(out.data(), text.data() + offset, out.size());
  };
}

// Not seeded by the run: clients that backed off alike would come back together.
Client::Client(Loop& loop, Store& store)
    : loop_(loop),
      store_(store),
      signer_(store.settings.credentials, store.settings.region),
      jitter_(std::random_device()()),
      turn_(jitter_.below(store.settings.endpoints.size())) {}

Task<Reply> Client::attempt(Call& call, size_t endpoint) {
  if (call.before_attempt) call.before_attempt(call);
  const Endpoint& target = store_.settings.endpoints[endpoint];
  const Address address =
      address_of(target, store_.settings.addressing, parse_object_name(call.path), call.query);
  HttpRequest request;
  request.method = call.method;
  request.url = fmt::format("{}://{}{}{}{}", target.scheme, address.host, address.path,
                            address.query.empty() ? "" : "?", address.query);
  request.headers = signer_.sign(call.method, address, call.headers, kUnsignedPayload, std::time(nullptr));
  HttpReply http = co_await fetch(loop_, store_.http, request, call.flow);
  Reply reply = interpret(std::move(http), call);
  reply.endpoint = endpoint;
  co_return reply;
}

Task<Reply> Client::send(Call& call) {
  const int most = std::min(store_.settings.max_attempts, call.max_attempts.value_or(INT_MAX));
  size_t endpoint = call.endpoint ? *call.endpoint : next_endpoint();
  int sends = 0;
  for (int attempts = 1;; ++attempts) {
    Reply reply = co_await attempt(call, endpoint);
    const int sent = std::max(reply.http.sends, 1);
    store_.requests += sent;
    store_.retries += attempts == 1 ? sent - 1 : sent;
    if (reply.throttled()) ++store_.throttled;
    reply.sends = sends += sent;
    if (!reply.transient() || attempts >= most) co_return reply;
    if (loop_.cancelled() && attempts >= kAttemptsWhenCancelled) co_return reply;

    if (!call.endpoint) endpoint = (endpoint + 1) % store_.settings.endpoints.size();
    const TimePoint again = std::min(loop_.now() + backoff_after(attempts), call.flow.give_up_at);
    try {
      co_await loop_.sleep_until(again);
    } catch (const Stopped&) {
      if (!call.flow.must_finish) throw;
    }
    if (again == call.flow.give_up_at) {
      reply.http.ending = HttpReply::Ending::given_up;
      co_return reply;
    }
  }
}

Duration Client::backoff_after(int attempts) {
  const Duration longest =
      std::min(store_.settings.first_backoff * (1 << std::min(attempts - 1, 16)), kLongestBackoff);
  return longest / 2 + Duration(jitter_.below(longest.count() / 2 + 1));
}

void Client::require(const Reply& reply, std::string_view action, std::string_view path) const {
  if (!reply.ok()) throw failure_of(reply, action, path, store_.settings);
}

Task<std::optional<uint64_t>> Client::head(std::string_view path) {
  Call call{.method = "HEAD", .path = path};
  Reply reply = co_await send(call);
  if (reply.missing()) co_return std::nullopt;
  reply.malformed = reply.ok() && !reply.http.content_length;
  require(reply, "look up", path);
  co_return reply.http.content_length;
}

Call listing_call(std::string_view folder, const std::string& token, int most) {
  const ObjectName name = parse_object_name(folder);
  const size_t bucket_end = name.bucket.data() + name.bucket.size() - folder.data();
  Call call{.method = "GET", .path = folder.substr(0, bucket_end), .document = "ListBucketResult"};
  call.query = {{"list-type", "2"},
                {"prefix", name.prefix()},
                {"delimiter", "/"},
                {"encoding-type", "url"},
                {"max-keys", std::to_string(most)}};
  if (!token.empty()) call.query.emplace_back("continuation-token", token);
  return call;
}

Task<void> run_together(Loop& loop, std::vector<Task<void>>& tasks) {
  std::exception_ptr first;
  TaskGroup group(loop);
  for (Task<void>& task : tasks) group.spawn(keep_first_error(std::move(task), first));
  co_await group.join();
  if (first) std::rethrow_exception(first);
}

}  // namespace stoker::s3
