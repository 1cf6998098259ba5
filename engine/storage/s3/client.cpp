#include "engine/storage/s3/client.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <random>

#include "engine/async/group.h"
#include "engine/base/units.h"
#include "engine/storage/io_error.h"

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

Reply interpret(HttpReply http, const Call& call, const Credentials& keys) {
  Reply reply{.http = std::move(http)};
  const std::string root = reply.http.text.empty() ? "" : root_name(reply.http.text);
  if (root == "Error") {
    reply.code = field_of(reply.http.text, "Code");
    reply.message = without_keys(field_of(reply.http.text, "Message"), keys);
    if (reply.code.empty()) reply.code = "Error";
  } else if (reply.http.is_success()) {
    reply.malformed =
        (!call.document.empty() && root != call.document) || (call.needs_etag && reply.http.etag.empty());
  }
  return reply;
}

int port_of(const Endpoint& endpoint) {
  const size_t host_size = host_of(endpoint.authority).size();
  if (host_size < endpoint.authority.size()) return std::stoi(endpoint.authority.substr(host_size + 1));
  return endpoint.scheme == "http" ? 80 : 443;
}

}  // namespace

Store::Store(ClientConfig given, Duration io_timeout)
    : settings(std::move(given)),
      keys(settings.credentials),
      idle_timeout(settings.least_idle_timeout, io_timeout),
      http{.ca_bundle = settings.ca_bundle, .buffer_bytes = 64 * kKiB} {}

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
      renewals_(store.keys.renewals()),
      keys_(store.keys.current()),
      signer_(*keys_, store.settings.region),
      jitter_(std::random_device()()),
      turn_(jitter_.below(store.settings.endpoints.size())) {}

void Client::take_renewed_keys() {
  if (renewals_ == store_.keys.renewals()) return;
  renewals_ = store_.keys.renewals();
  keys_ = store_.keys.current();
  signer_ = Signer(*keys_, store_.settings.region);
}

Spreader& Client::spreader_for(const std::string& authority) {
  if (const auto found = spreaders_.find(authority); found != spreaders_.end()) return found->second;
  const uint64_t first_turn = jitter_.below(INT_MAX);
  return spreaders_.try_emplace(authority, store_.addresses.table_for(host_of(authority)), first_turn)
      .first->second;
}

Task<Reply> Client::attempt(Call& call, const Attempt& how) {
  if (call.before_attempt) call.before_attempt(call);
  const Endpoint& target = store_.settings.endpoints[how.endpoint];
  const Address address =
      address_of(target, store_.settings.addressing, parse_object_name(call.path), call.query);
  HttpRequest request;
  request.method = call.method;
  request.url = fmt::format("{}://{}{}{}{}", target.scheme, address.host, address.path,
                            address.query.empty() ? "" : "?", address.query);
  take_renewed_keys();
  const std::shared_ptr<const Credentials> keys = keys_;
  request.headers = signer_.sign(call.method, address, call.headers, kUnsignedPayload, std::time(nullptr));

  Spreader& spreader = spreader_for(address.host);
  const Spreader::Choice choice = spreader.choose(how.failed_route);
  request.route = call.route != nullptr ? call.route : choice.route();
  if (request.route != nullptr) request.port = port_of(target);
  // Whatever silenced one connection may have silenced the idle ones too.
  request.new_connection = how.hangs > 0;
  request.idle_timeout =
      how.is_last ? store_.idle_timeout.for_last_attempt()
                  : store_.idle_timeout.for_attempt(call.flow.upload_bytes + call.joined_bytes, how.hangs);

  HttpReply http = co_await fetch(loop_, store_.http, request, call.flow);
  Reply reply = interpret(std::move(http), call, *keys);
  reply.endpoint = how.endpoint;
  if (request.route != nullptr) reply.route = request.route->alias;
  if (reply.hung() || reply.http.ending == HttpReply::Ending::broken) {
    spreader.table().look_up_again(loop_.now());
  } else {
    store_.idle_timeout.note_answer(reply.http.longest_silence);
  }
  co_return reply;
}

Task<Reply> Client::send(Call& call) {
  const int most = std::min(store_.settings.max_attempts, call.max_attempts.value_or(INT_MAX));
  Attempt next{.endpoint = call.endpoint ? *call.endpoint : next_endpoint()};
  int sends = 0;
  for (int attempts = 1;; ++attempts) {
    next.is_last = attempts >= most;
    Reply reply = co_await attempt(call, next);
    const int sent = std::max(reply.http.sends, 1);
    store_.requests += sent;
    store_.retries += attempts == 1 ? sent - 1 : sent;
    if (reply.throttled()) ++store_.throttled;
    if (reply.hung()) ++store_.hung;
    reply.sends = sends += sent;
    if (!reply.transient() || next.is_last) co_return reply;
    if (loop_.cancelled() && attempts >= kAttemptsWhenCancelled) co_return reply;

    if (!call.endpoint) next.endpoint = (next.endpoint + 1) % store_.settings.endpoints.size();
    if (reply.hung()) ++next.hangs;
    next.failed_route = reply.route;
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
  if (reply.ok()) return;
  const Failure failure = failure_of(reply, action, path, store_.settings);
  if (reply.transient()) throw IoError(failure.what(), failure.fix());
  throw Failure(failure.what(), failure.fix());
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

Call access_call(std::string_view folder, size_t endpoint) {
  Call call = listing_call(folder, "", 1);
  call.endpoint = endpoint;
  call.max_attempts = 3;
  call.flow.time_limit = std::chrono::seconds(10);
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
