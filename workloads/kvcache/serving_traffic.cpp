// A server as users meet it. Each turn restores its context from the cache, recomputes what is lost, answers
// token by token, and stores what is new while the user thinks.
#include <algorithm>
#include <map>

#include "workloads/kvcache/blocks.h"
#include "workloads/kvcache/traffic.h"

namespace stoker::kvcache {
namespace {

/// Admits a bounded number at once: by service class, then first come first served.
class PriorityGate {
 public:
  PriorityGate(Loop& loop, uint64_t permits)
      : waiting_{WaitList(loop), WaitList(loop), WaitList(loop)}, permits_(permits) {}

  Task<void> acquire(size_t service_class) {
    if (permits_ > 0) {
      --permits_;
      co_return;
    }
    co_await waiting_[service_class].wait();
  }
  void release() {
    for (WaitList& list : waiting_) {
      if (list.wake_one()) return;
    }
    ++permits_;
  }

 private:
  std::array<WaitList, 3> waiting_;
  uint64_t permits_;
};

/// One user's state between turns.
struct Visitor {
  size_t service_class = 0;
  StoredContext context;               ///< the system prompt and the conversation so far
  std::optional<TimePoint> arrival;    ///< of the request that has no token yet
  std::optional<Duration> cache_wait;  ///< of that request, once its context is back
  OffloadRecord::Request offload;      ///< of that request, while it loads
};

/// One request's way to its first token.
struct Restore {
  size_t service_class = 0;
  std::optional<TimePoint> admitted;  ///< when its first read from storage could start
  Duration io{};
  std::vector<Block> lost;
  // Seconds of prefill for each kind of layer: of what no tier held, and of what only storage did.
  std::array<double, 4> lost_s{};
  std::array<double, 4> stored_s{};
  double memory_s = 0;  ///< the longest copy from memory, which a server without storage also waits for
  uint64_t stored_bytes = 0;
  uint64_t tokens = 0;

  /// One pass over a token computes it for all layers, so the kind that lacks most sets the time.
  double recompute_s(bool without_storage) const {
    double longest = 0;
    for (size_t i = 0; i < lost_s.size(); ++i)
      longest = std::max(longest, lost_s[i] + (without_storage ? stored_s[i] : 0));
    return longest;
  }
};

class ServingTraffic final : public Traffic {
 public:
  ServingTraffic(Trial& trial, Cache& cache)
      : trial_(trial),
        cache_(cache),
        load_(trial.scenario.load),
        returning_(trial.scenario.mode == Mode::returning),
        reads_(trial.lane.loop(), load_.reads_in_flight),
        visitors_(trial.users.size()),
        prefixes_(load_.personas.size()) {}

  Task<void> prepare() override {
    std::vector<Block> blocks = document_chunks(trial_.scenario);
    const auto add = [&](StoredContext& to, uint64_t tokens) {
      const std::vector<Block> added = extend(to, tokens);
      blocks.insert(blocks.end(), added.begin(), added.end());
    };
    if (returning_) {
      for (Visitor& visitor : visitors_) add(visitor.context, trial_.scenario.context_tokens);
    } else {
      for (StoredContext& prefix : prefixes_) add(prefix, load_.prefix_tokens);
      prefix_keys_ = next_key_;
    }
    co_await store_together(trial_, cache_, blocks);
  }

  Task<void> run() override {
    TaskGroup group(trial_.lane.loop());
    for (size_t i = 0; i < visitors_.size(); ++i) {
      visitors_[i].service_class = returning_ ? 0 : trial_.users[i].service_class;
      ++trial_.record.classes[visitors_[i].service_class].users;
      group.spawn(until_time_up(returning_ ? keep_returning(visitors_[i]) : converse(i)));
    }
    co_await group.join();
    for (const Visitor& visitor : visitors_) count_unanswered(visitor);
  }

 private:
  std::vector<Block> extend(StoredContext& context, uint64_t tokens) {
    return context.extend(trial_.option.model, tokens, load_.block_tokens, next_key_);
  }

  /// No request will read a window or a state that its conversation has left behind.
  void drop_outdated(std::vector<Block>& blocks, const StoredContext& context) const {
    std::erase_if(blocks, [&](const Block& block) {
      return (block.layers == Layers::windowed || block.layers == Layers::recurrent) &&
             block.key >= prefix_keys_ &&
             std::ranges::find(context.blocks, block.key, &Block::key) == context.blocks.end();
    });
  }

  Task<void> keep_returning(Visitor& visitor) {
    const std::vector<Block> none;
    for (uint64_t i = 0; i < load_.returns; ++i) {
      visitor.arrival = trial_.now();
      co_await answer(visitor, none, 0, 1);
    }
  }

  Task<void> converse(size_t index) {
    Visitor& visitor = visitors_[index];
    const StoredContext& prefix = prefixes_[trial_.users[index].persona];
    visitor.context = prefix;
    TurnStream stream(load_, trial_.users[index], trial_.seed(), index);
    visitor.arrival = trial_.start + stream.current().think;
    while (true) {
      const Turn turn = stream.current();
      stream.advance();
      co_await trial_.sleep_until(visitor.arrival.value_or(trial_.start));
      const uint64_t prompt = begin_turn(visitor, prefix, turn);
      const std::vector<Block> chunks = retrieved_chunks(trial_.scenario, turn);
      std::vector<Block> unsaved = co_await answer(visitor, chunks, prompt, turn.answer);

      // The next request is due whether or not storage has taken this one's context by then.
      visitor.arrival = trial_.now() + stream.current().think;
      const std::vector<Block> added = extend(visitor.context, prompt + turn.answer);
      drop_outdated(unsaved, visitor.context);
      unsaved.insert(unsaved.end(), added.begin(), added.end());
      co_await store_together(trial_, cache_, unsaved);
    }
  }

  /// Returns the length of the prompt. A conversation that would outgrow the model starts afresh.
  uint64_t begin_turn(Visitor& visitor, const StoredContext& prefix, const Turn& turn) const {
    const auto follow_up = static_cast<uint64_t>(static_cast<double>(turn.context) * load_.follow_up_share);
    const uint64_t total = visitor.context.tokens + follow_up + turn.answer;
    if (turn.number > 1 && total <= load_.max_context) return follow_up;
    visitor.context = prefix;
    return turn.context;
  }

  /// Serves the visitor's request. Returns the blocks that had to be computed again.
  Task<std::vector<Block>> answer(Visitor& visitor, const std::vector<Block>& chunks, uint64_t prompt,
                                  uint64_t tokens) {
    const TimePoint began = trial_.now();
    const TimePoint arrival = visitor.arrival.value_or(began);
    Restore restore{.service_class = visitor.service_class};
    TaskGroup group(trial_.lane.loop());
    spawn_reads(group, restore, visitor.context, chunks);
    const double recompute_s = restore.recompute_s(false);
    const double prompt_s =
        trial_.scenario.prefill.seconds(restore.tokens, prompt) + to_seconds(trial_.scenario.token_time);
    visitor.offload = {.compute_s = restore.memory_s + recompute_s + prompt_s,
                       .saved_compute_s = restore.recompute_s(true) - recompute_s,
                       .loaded_bytes = restore.stored_bytes};
    co_await group.join();
    trial_.check_time();
    visitor.offload.loading_s = std::max(0.0, to_seconds(trial_.now() - arrival) - restore.memory_s);
    trial_.record.offload.add(std::exchange(visitor.offload, {}));

    const TimePoint ready = trial_.now() + from_seconds(recompute_s);
    const TimePoint first_token = ready + from_seconds(prompt_s);
    visitor.cache_wait = ready - arrival;
    co_await trial_.sleep_until(first_token);
    visitor.arrival.reset();
    visitor.cache_wait.reset();
    ++trial_.record.offered;
    ClassRecord& record = trial_.record.classes[visitor.service_class];
    record.queue_wait.record(restore.admitted.value_or(began) - arrival);
    record_first_token(record, first_token - arrival, ready - arrival);

    co_await generate(first_token, tokens);
    record.end_to_end.record(trial_.now() - arrival);
    trial_.record.request_io.record(restore.io);
    co_return std::move(restore.lost);
  }

  void spawn_reads(TaskGroup& group, Restore& restore, const StoredContext& context,
                   const std::vector<Block>& chunks) {
    TrialRecord& record = trial_.record;
    // Later tokens cost more to compute, so each block needs its place among those of its layers.
    std::array<uint64_t, 4> places{};
    places[static_cast<size_t>(Layers::windowed)] =
        context.tokens - std::min(context.tokens, trial_.option.model.window_tokens);
    const auto look_up = [&](const Block& block, Lookups& lookups) {
      const auto layers = static_cast<size_t>(block.layers == Layers::all ? Layers::full : block.layers);
      const double compute_s = trial_.scenario.prefill.seconds(places[layers], block.tokens);
      places[layers] += block.tokens;
      const Cache::ObjectPtr object = cache_.find(block.key, lookups);
      if (!object) {
        restore.lost.push_back(block);
        restore.lost_s[layers] += compute_s;
        return;
      }
      if (object->file) {
        restore.stored_s[layers] += compute_s;
        restore.stored_bytes += object->bytes;
      } else if (object->level == kCpu) {
        restore.memory_s = std::max(restore.memory_s, static_cast<double>(object->bytes) /
                                                          static_cast<double>(load_.memory_bytes_per_s));
      }
      group.spawn(until_time_up(read_block(restore, object, std::make_unique<Cache::Pin>(cache_, object))));
    };
    for (const Block& block : context.blocks)
      look_up(block, block.key < prefix_keys_ ? record.prefixes : record.history);
    for (const Block& chunk : chunks) look_up(chunk, record.documents);
    restore.tokens = context.tokens + chunks.size() * load_.chunk_tokens;
  }

  Task<void> read_block(Restore& restore, Cache::ObjectPtr object, std::unique_ptr<Cache::Pin> /*pin*/) {
    std::optional<Permit<PriorityGate>> permit;
    if (object->file) {
      co_await reads_.acquire(restore.service_class);
      permit.emplace(reads_);
      if (!restore.admitted) restore.admitted = trial_.now();
    }
    const Duration took = co_await cache_.read(object, true);
    restore.io += took;
  }

  /// Credits the tokens in batches as they come, so that an answer cut by the window counts in part.
  Task<void> generate(TimePoint first_token, uint64_t tokens) {
    constexpr uint64_t kBatch = 32;
    trial_.credit(1);
    for (uint64_t done = 1; done < tokens;) {
      const uint64_t batch = std::min(kBatch, tokens - done);
      done += batch;
      co_await trial_.sleep_until(first_token + trial_.scenario.token_time * static_cast<int64_t>(done - 1));
      trial_.credit(batch);
    }
  }

  void record_first_token(ClassRecord& record, Duration whole, Duration for_cache) {
    record.first_token.record(whole);
    record.cache_wait.record(for_cache);
    trial_.lane.meter().add_request(whole);
  }

  /// A request that is already late when the window closes counts with its wait so far. Left out, a class
  /// that starves would seem to meet its target.
  void count_unanswered(const Visitor& visitor) {
    if (!visitor.arrival || *visitor.arrival >= trial_.end) return;
    ++trial_.record.offered;
    const Duration waited = trial_.end - *visitor.arrival;
    if (OffloadRecord::Request loading = visitor.offload; loading.loaded_bytes > 0) {
      loading.loading_s = to_seconds(waited);
      trial_.record.offload.add_unfinished(loading);
    }
    if (to_seconds(waited) > load_.classes[visitor.service_class].p95_s) {
      record_first_token(trial_.record.classes[visitor.service_class], waited,
                         std::min(waited, visitor.cache_wait.value_or(waited)));
    }
  }

  Trial& trial_;
  Cache& cache_;
  const Load& load_;
  const bool returning_;
  PriorityGate reads_;
  std::vector<Visitor> visitors_;
  std::vector<StoredContext> prefixes_;  ///< one system prompt for each persona
  uint64_t prefix_keys_ = 0;             ///< the keys below this are the system prompts'
  uint64_t next_key_ = 0;
};

}  // namespace

std::unique_ptr<Traffic> make_serving_traffic(Trial& trial, Cache& cache) {
  return std::make_unique<ServingTraffic>(trial, cache);
}

}  // namespace stoker::kvcache
