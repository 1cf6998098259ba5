#include "engine/run/rank_session.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/async/offload.h"
#include "engine/base/log.h"
#include "engine/base/signals.h"
#include "engine/base/units.h"
#include "engine/cluster/start_gate.h"
#include "engine/host/machine.h"
#include "engine/host/thread_limit.h"
#include "engine/record/finding.h"
#include "engine/run/cache_control.h"
#include "engine/run/preflight.h"
#include "engine/run/shared_proof.h"
#include "engine/storage/retrying_storage.h"

namespace stoker {
namespace {

const FindingKind kIoUnfinished{"io_unfinished", Effect::informs, "The run ended while some I/O still hung."};

using namespace std::chrono_literals;

/// How long tasks get to unwind after a stop, and after a time-out, before their I/O is given up on.
constexpr Duration kGrace = 5s;
constexpr Duration kGraceAfterTimeout = 1s;

template <typename Kind>
bool holds(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Kind&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

RankSession::RankSession(std::shared_ptr<Job> job, std::unique_ptr<Backend> backend, Cluster& cluster,
                         RunSettings settings)
    : job_(std::move(job)),
      backend_(std::move(backend)),
      cluster_(cluster),
      settings_(std::move(settings)),
      loop_(backend_->make_poller()),
      meter_(loop_, untimed_),
      storage_(make_storage(loop_, meter_)),
      lane_group_(settings_.lanes, loop_, *backend_, cluster,
                  std::bind_front(&RankSession::make_storage, this),
                  [this](const std::exception_ptr& cause) { stop(cause); }) {
  evidence_.rank = cluster.rank();
  evidence_.host = job_->plan().hosts.at(cluster.rank());
  evidence_.driver = backend_->driver();
  for (Finding& finding : backend_->findings()) {
    if (cluster.rank() == 0) log::warn(finding.message);
    evidence_.findings.push_back(std::move(finding));
  }
  if (!loop_.is_virtual()) interference_.emplace();
  loop_.on_failure([this](const std::exception_ptr& cause) { stop(cause); });
  loop_.every(loop_.is_virtual() ? 1s : 100ms, [this] { watch(); });
}

std::unique_ptr<Storage> RankSession::make_storage(Loop& loop, Meter& meter) {
  const StorageMaker make = [this](Loop& own_loop, Meter& own_meter) {
    std::unique_ptr<Storage> storage = backend_->make_storage(own_loop, own_meter);
    if (!settings_.outlasts_errors) return storage;
    return make_retrying_storage(std::move(storage), own_loop, own_meter, errors_);
  };
  return promises_.make_storage(make, loop, meter);
}

bool RankSession::conduct() {
  Loop::prepare_thread();
  stages_ = stages();
  stages_->await_ready();
  const std::function<bool()> finished = [this] { return stages_->done() || abandoned_; };
  while (!finished()) loop_.turn(finished);
  if (abandoned_) {
    end_phase();
    end_seconds();
    return false;
  }
  stages_->await_resume();
  return true;
}

Task<void> RankSession::begin() {
  const Plan& plan = job_->plan();
  // A job that only talks to a server has none.
  const std::vector<std::string>& folders = plan.folders.at(cluster_.rank());
  const std::function<void()> check = [&] {
    check_host(plan, cluster_.rank(), settings_);
    mounts_.start(settings_.mounts);
    denied_threads_ = denied_threads();
    // The folder of a server on another host is not here to be counted.
    if (!settings_.on_files || folders.empty() || (!plan.writes && !path_exists(folders.front()))) return;
    evidence_.file_system = file_system_of(folders.front()).type;
  };
  if (!loop_.is_virtual()) {
    const std::string subject = folders.empty() ? "this host" : folders.front();
    const Meter::Operation operation(meter_, Meter::Kind::other, subject);
    co_await offload(loop_, check);
    if (settings_.on_files && cluster_.size() > 1) co_await prove_folders_are_shared(*this, plan);
    // A run that only reads may have no right to write, and every rank checks its manifest.
    const bool writes_objects = !settings_.on_files && storage_->keeps_data() && plan.writes;
    if (writes_objects && cluster_.size() > 1) co_await prove_buckets_are_shared(*this, plan);
  }
  co_await job_->preflight(*this);
  // The trial of the counters may write, so it waits until nothing can refuse the folders.
  if (!evidence_.file_system.empty()) {
    const std::function<void()> try_counters = [&] {
      evidence_.stack = counter_.emplace(folders, real_trial_source(plan.writes)).evidence();
    };
    const Meter::Operation operation(meter_, Meter::Kind::other, folders.front());
    co_await offload(loop_, try_counters);
  }
  if (!loop_.is_virtual()) {
    const bool is_alone =
        !is_in_mix() && std::ranges::count(plan.hosts, evidence_.host.name, &Host::name) == 1;
    seconds_.emplace(counter_ ? counter_->sampled(is_alone) : SampledStack(), lane_group_, cluster_,
                     settings_.on_second);
  }
  co_await promises_.open(*this);
  co_await cluster_.barrier(loop_);
  if (settings_.on_start) settings_.on_start();
  began_ = true;
}

Task<void> RankSession::stages() {
  try {
    co_await begin();
    if (!is_in_mix() || !settings_.gate->terms().rehearsal) co_await job_->run(*this);
    heed_mounts();
  } catch (...) {
    stop(std::current_exception());
  }
  if (stopping_) {
    cancel_loops();
    cluster_.give_up();
    if (stop_signal() != 0) evidence_.signal = stop_signal();
    if (!cause_ && evidence_.signal == 0) evidence_.error = "";
  }
  end_seconds();
  if (!began_) co_return;

  tidying_ = true;
  errors_.close_at(loop_.now());
  abandon_at_.reset();
  loop_.recover();
  lane_group_.recover();
  stopping_ = false;
  try {
    co_await job_->tidy(*this);
    co_await promises_.close(*this, stop_signal() == 0);
  } catch (...) {
    stop(std::current_exception());
  }
}

void RankSession::stop(const std::exception_ptr& cause) {
  if (cause && !holds<Stopped>(cause)) {
    const std::lock_guard lock(mutex_);
    if (!cause_) cause_ = cause;
  }
  if (stopping_.exchange(true)) return;
  loop_.post([this] {
    if (stopping_) cancel_loops();
  });
}

void RankSession::cancel_loops() {
  loop_.cancel();
  lane_group_.cancel();
  if (!abandon_at_) abandon_at_ = loop_.now() + kGrace;
}

TimePoint RankSession::running_for(Duration span, TimePoint now) const {
  return interference_ ? interference_->running_for(span, now) : now - span;
}

void RankSession::watch() {
  const TimePoint now = loop_.now();
  if (seconds_) seconds_->tick(now);
  // Just after a pause, I/O that finished long ago would still look stalled.
  if (phase_ && running_for(250ms, now) == now - 250ms) phase_->show_progress();
  if (is_in_mix() && cluster_.rank() == 0)
    settings_.gate->report_trouble(phase_ && phase_->is_stalled(), errors_.is_failing(now));
  // Asked in every state, tidying included: it is also how the other ranks hear that this one is alive.
  const bool another_gave_up = cluster_.another_gave_up();
  promises_.poll(cluster_, now, phase_ && phase_->timed());
  if (abandon_at_) {
    abandoned_ = now >= *abandon_at_ && !loop_.is_virtual();
    // The end of a mix is no error, so nothing else would tell of what it left behind.
    if (const auto stuck = abandoned_ ? lane_group_.stuck_since(now - kGrace) : std::nullopt)
      note({kIoUnfinished,
            fmt::format("The run ended without {}, which still hung. It is in no latency.", *stuck)});
    return;
  }
  if (!tidying_ && settings_.heeds_signals && stop_signal() != 0) {
    evidence_.signal = stop_signal();
    stop(nullptr);
  }
  if (!tidying_) heed_mounts();
  if (!tidying_ && (loop_.cancelled() || another_gave_up)) stop(nullptr);
  if (!tidying_ && is_in_mix() && settings_.gate->time_is_up()) stop(nullptr);
  // A burst that is under way at the end gets to finish, but not to fail for long.
  if (is_in_mix() && settings_.gate->was_told_to_end()) errors_.close_at(now + kGrace);
  errors_.keep_alive();
  if (!tidying_ && settings_.time_limit && now - started_ >= *settings_.time_limit)
    stop(std::make_exception_ptr(Failure("the time is up.", "This storage is slower than it first seemed.")));

  const TimePoint overdue = running_for(settings_.io_timeout, now);
  std::optional<std::string> stuck = lane_group_.stuck_since(overdue);
  if (!stuck) stuck = meter_.stuck_since(overdue);
  if (!stuck) return;
  const std::string limit = format_seconds(to_seconds(settings_.io_timeout));
  // A read-back that is tried again and again runs out of time just as a hung one does.
  const std::string cause = errors_.is_failing(now)
                                ? fmt::format("{} had not succeeded after {}, while requests failed: {}",
                                              *stuck, limit, lookup_text(errors_.evidence(), "first"))
                                : fmt::format("{} hung for more than {}.", *stuck, limit);
  stop(std::make_exception_ptr(
      Failure(cause, "Check the storage and the path to it. If it is only slow, raise --io-timeout.")));
  abandon_at_ = now + kGraceAfterTimeout;
}

Task<void> RankSession::await_start() {
  if (!is_in_mix()) co_return;
  co_await settings_.gate->pass(loop_, cluster_);
}

Task<void> RankSession::run_phase(const PhaseSpec& asked, const LaneWork& work) {
  StartGate* const gate = settings_.gate;
  PhaseSpec spec = asked;
  if (gate != nullptr && spec.kind == PhaseKind::prelude) spec.timed = false;
  const bool gated = gate != nullptr && spec.timed;
  if (gated) {
    co_await gate->pass(loop_, cluster_);
    gate->set_in_phase(true);
  }
  if (spec.timed) co_await cluster_.barrier(loop_);
  loop_.throw_if_cancelled();
  if (spec.timed && interference_) interference_->begin_phase();
  // A mix lays its workloads' times beside its events, so they count from the cue, however late the start.
  const TimePoint cue = gated ? gate->cue() : TimePoint::max();
  if (seconds_) seconds_->begin_phase(spec, cue);
  if (spec.timed) {
    const TimePoint now = loop_.now();
    const TimePoint origin = std::min(cue, now);
    if (evidence_.phases.empty()) evidence_.origin = unix_time() - to_seconds(now - origin);
    lane_group_.timeline().start(now, origin);
    errors_.open(lane_group_.timeline().origin());
  }
  phase_.emplace(spec, loop_, lane_group_, counter_ && spec.timed ? &*counter_ : nullptr,
                 cluster_.rank() == 0 && !loop_.is_virtual(), cluster_.size());
  co_await lane_group_.run(spec, work);
  end_phase();
  heed_mounts();
  if (spec.timed && settings_.on_files && !loop_.is_virtual()) check_threads_lasted(denied_threads_);
  if (stopping_ || loop_.cancelled()) throw Stopped();
  if (gated) {
    co_await cluster_.barrier(loop_);
    gate->set_in_phase(false);
  }
}

void RankSession::end_phase() {
  if (phase_ && phase_->timed()) {
    lane_group_.timeline().note_stall(loop_.now());
    lane_group_.timeline().stop();
    Phase& phase = evidence_.phases.emplace_back(phase_->finish());
    phase.write_bytes -= std::min(phase.write_bytes, errors_.take_wasted_bytes());
    phase.cache_method = std::exchange(cache_method_, {});
    if (!abandoned_ && !loop_.is_virtual())
      phase.busiest_loop = ratio(to_seconds(lane_group_.busiest_time()), phase.duration_s);
    if (interference_) {
      const TimePoint origin = lane_group_.timeline().origin();
      const TimePoint started = origin + from_seconds(phase.start_s);
      phase.interference = interference_->end_phase(evidence_.phases.size() == 1 ? origin : started, started,
                                                    from_seconds(phase.duration_s));
    }
  }
  phase_.reset();
  if (seconds_) seconds_->end_phase();
}

void RankSession::end_seconds() {
  if (!seconds_) return;
  if (const Telemetry& record = seconds_->finish(loop_.now()); !record.series.empty())
    evidence_.telemetry = record;
  seconds_.reset();
}

Task<std::string> RankSession::empty_cache(const FileList& files, uint64_t bytes) {
  const bool may_drop = settings_.on_files && settings_.follows_rules && may_drop_caches();
  std::string method =
      choose_cache_method(settings_, job_->plan().direct, bytes, evidence_.host.memory_bytes, may_drop);
  if (method == "drop_caches" || method == "evict") {
    Meter::Operation operation(meter_, Meter::Kind::other, "the emptying of the page cache");
    const std::function<bool()> keep_going = [&] {
      operation.still_working();
      return !stopping_;
    };
    const std::function<void()> work = [&] { method = apply_cache_method(method, files, keep_going, *this); };
    co_await offload(loop_, work);
  }
  loop_.throw_if_cancelled();
  cache_method_ = method;
  co_return method;
}

void RankSession::require_space(uint64_t bytes, uint64_t files, const std::string& why,
                                const std::string& fix) {
  if (settings_.on_files) check_space(job_->plan(), cluster_.rank(), bytes, files, why, fix);
}

void RankSession::lock_folder(const std::string& folder, bool exclusive) {
  // The other ranks of a group are part of the same job, and would lock each other out.
  if (!settings_.on_files || !FolderGroups(job_->plan()).leads(cluster_.rank())) return;
  std::optional<Descriptor> lock = try_lock(folder, exclusive);
  if (!lock)
    throw Refusal(fmt::format("another Stoker is using {}.", folder),
                  "Wait for it to end, or use another folder.");
  locks_.push_back(std::move(*lock));
}

void RankSession::heed_mounts() {
  if (const std::exception_ptr change = mounts_.change()) stop(change);
}

void RankSession::release_mounts() {
  heed_mounts();
  mounts_.pause();
  backend_->hold_mounts(false);
}

Task<void> RankSession::regain_mounts() {
  const Meter::Operation operation(meter_, Meter::Kind::other, "the look at the mounts");
  const std::function<void()> regain = [this] {
    backend_->hold_mounts(true);
    mounts_.start(settings_.mounts);
  };
  co_await offload(loop_, regain);
}

void RankSession::note(Finding finding) {
  const std::lock_guard lock(mutex_);
  add_once(evidence_.findings, std::move(finding));
}

RankEvidence RankSession::take_evidence() {
  const std::lock_guard lock(mutex_);
  if (cause_ && evidence_.phases.empty() && holds<Refusal>(cause_)) std::rethrow_exception(cause_);
  if (cause_ && !began_ && !abandoned_) throw Refusal(describe(cause_));
  // The I/O errors that follow the loss of a mount may come before the news of it.
  if (const std::exception_ptr change = cause_ ? mounts_.change() : nullptr) cause_ = change;
  if (cause_) evidence_.error = describe(cause_);
  if (!cause_ && evidence_.signal != 0) {
    evidence_.error = fmt::format("interrupted by a signal ({}).", strsignal(evidence_.signal));
  }
  if (abandoned_ && !evidence_.error) evidence_.error = "";
  evidence_.series = lane_group_.timeline().series();
  errors_.discount_waste(evidence_.series);
  evidence_.io_errors = errors_.evidence();
  evidence_.stalls = lane_group_.timeline().stalls();
  evidence_.longest_stall_s = to_seconds(lane_group_.timeline().longest_stall());
  discount_pauses(evidence_);
  promises_.add_to(evidence_);
  evidence_.peak_memory_bytes = peak_memory_bytes();
  if (!abandoned_) {  // Otherwise a lane may still be changing these.
    evidence_.latencies = lane_group_.latencies();
    evidence_.workload = job_->evidence();
    evidence_.store = backend_->statistics();
  }
  return std::move(evidence_);
}

}  // namespace stoker
