#include "reporting/metrics/search.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/statistics.h"
#include "engine/base/units.h"
#include "workloads/common/offered_loads.h"
#include "workloads/vectordb/job.h"
#include "workloads/vectordb/report/metrics.h"
#include "workloads/vectordb/settings.h"

// First the shortest list that reaches the recall, then the clients that get most queries within the P99,
// then the latency as shares of that rate arrive at random.
namespace stoker::vectordb {
namespace {

using namespace search;

/// The same for every system, so that two with the same index choose the same one.
constexpr uint64_t kUsualLists[] = {10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000, 2000};

class VectorSearch final : public Strategy {
 public:
  VectorSearch(const Request& search, const Planner& planner)
      : run_(search),
        flags_(flags_of<VectorSettings>(search.options)),
        probe_s_(*flags_.probe_time),
        max_p99_s_(*flags_.max_p99) {
    // A file may say how to run as well, and each probe's flags then go over that.
    refuse_if_given(flags_.clients, flags_.max_clients);
    refuse_if_given(flags_.runtime, flags_.probe_time);
    refuse_if_given(flags_.queries, flags_.probe_time);
    const VectorSettings all = read_settings(search);
    refuse_if_given(all.arrival_rate, flags_.max_p99);
    refuse_if_given(all.npernode, flags_.max_clients);

    run_.action = Action::run;
    VectorSettings changes;
    changes.probe_time.reset();
    changes.max_p99.reset();
    changes.min_recall.reset();
    changes.max_clients.reset();
    if (*all.distributed) changes.distributed.set(false);
    changes.write_to(run_.options);
    planned_ = planner.plan(run_);
    const uint64_t ranks = planned_.plan.hosts.size();
    most_clients_ = flags_.max_clients.value_or(256 * ranks);
    if (most_clients_ < ranks)
      flags_.max_clients.refuse(fmt::format("must be at least {}, one for each rank.", ranks), "Raise it.");
    choose_lists();
    // What the division implies must hold for its what-if probes too.
    run_.division = Division::whatif;
    changes.engine.set(*all.engine);
    changes.query_order.set("spread");
    changes.write_to(run_.options);
    describe(Plan(planned_.plan));
  }

  void run(Prober& prober) override {
    SearchEvidence& record = prober.record;
    record.ceiling_by = "flag";
    Loads loads = bound_loads(planned_.plan.hosts, 1, most_clients_, record);
    loads.resolution = 0.1;
    const bool recalls = find_list(prober, loads);
    describe(prober.last_plan());
    if (!recalls) return;

    highest_passing(loads, loads.least, loads.least,
                    [&](uint64_t clients) { return holds(prober, kProbe, clients); });
    record.confirmed = confirm_downward(loads, fewest_clients_for_the_best_rate(record),
                                        [&](uint64_t clients) { return holds(prober, kConfirm, clients); });
    if (record.confirmed > 0) trace_curve(prober);
  }

 private:
  void choose_lists() {
    const Json& settings = planned_.plan.settings;
    lists_ = lookup(settings, "search_ef").get<std::vector<uint64_t>>();
    const Number& floor = flags_.min_recall;
    if (*floor > 1) floor.refuse("is a share from 0 to 1.", "Write 0.95 for 95%.");
    if (lookup(settings, "distribution") == "synthetic") {
      if (floor.given()) floor.refuse("needs real vectors, and a synthetic graph has none.", "Leave it out.");
      lists_.resize(1);
      return;
    }
    const bool given = flags_.lists.given() || lists_ != std::vector<uint64_t>{200};
    if (floor.given() || !given || lists_.size() > 1) min_recall_ = *floor;
    if (given) return;
    const auto answers = lookup(settings, "search_limit").get<uint64_t>();
    lists_ = {answers};
    for (const uint64_t list : kUsualLists) {
      if (list > answers) lists_.push_back(list);
    }
  }

  void describe(const Plan& seen) {
    Plan& plan = planned_.plan;
    plan.hosts = seen.hosts;
    plan.settings = seen.settings;
    plan.settings.update({{"search_ef", min_recall_ ? Json() : Json(lists_)},
                          {"query_order", "spread"},
                          {"min_recall", min_recall_},
                          {"max_p99_s", max_p99_s_}});
    for (const char* chosen : {"num_query_processes", "runtime", "queries"}) plan.tunables.erase(chosen);
    plan.tunables["probe_time_s"] = probe_s_;
    plan.facts = seen.facts;
    std::erase_if(plan.facts,
                  [](const Fact& fact) { return fact.label != "Vectors" && fact.label != "Index"; });
    plan.facts.push_back(
        {"Search", fmt::format("the most queries a second with a P99 of {}, {}", format_seconds(max_p99_s_),
                               min_recall_ ? fmt::format("at a recall of {:g}", *min_recall_)
                                           : fmt::format("with a list of {}", lists_[0]))});
    plan.facts.push_back({"Probes", fmt::format("of {}, with up to {}", format_seconds(probe_s_),
                                                plural(most_clients_, "client"))});
    plan.needs.seconds = (kUsualLoads + kUsualMisses + kConfirmingLength) * probe_s_ +
                         (OfferedLoads::kPoints + OfferedLoads::kNarrowings) * offer_s();
  }

  Request probe_request(uint64_t clients, VectorSettings changes) const {
    changes.clients.set(clients);
    changes.lists.set({static_cast<uint32_t>(list_)});
    Request request = run_;
    changes.write_to(request.options);
    return request;
  }

  /// A timed probe may not get through all the queries, so recall is taken from one pass over them.
  bool find_list(Prober& prober, const Loads& loads) {
    constexpr double kClients = 8;
    const uint64_t clients = loads.fit(kClients);
    const bool has_recall = lookup(planned_.plan.settings, "distribution") != "synthetic";
    VectorSettings one_pass;
    one_pass.queries.set(has_recall ? count_at(planned_.plan.settings, "num_query_vectors") : clients);
    for (const uint64_t list : lists_) {
      list_ = list;
      const Request request = probe_request(clients, one_pass);
      const Probe probe = prober.run(request, kRecall, clients, [&](const Execution& execution, Probe& own) {
        read_queries(execution, own);
        own.passed = !own.invalid && (!own.recall || own.recall >= min_recall_.value_or(0));
      });
      if (probe.passed) return true;
    }
    return false;
  }

  bool holds(Prober& prober, const char* kind, uint64_t clients) {
    VectorSettings timed;
    timed.runtime.set(probe_s_);
    const Request request = probe_request(clients, timed);
    const auto read = [&](const Execution& execution, Probe& probe) {
      read_queries(execution, probe);
      if (probe.p99_s()) hold_to_tail(execution.evidence, max_p99_s_, probe);
    };
    return holds_on_repeat([&] { return prober.run(request, kind, clients, read); },
                           kind == std::string_view(kConfirm) ? kConfirmingLength : 1);
  }

  double offer_s() const { return probe_s_ / 2; }

  void trace_curve(Prober& prober) {
    // Spare clients take the bunches of arrivals, so that the queue is the storage's and not their own.
    constexpr uint64_t kSpareFactor = 4;
    const uint64_t clients = std::min(kSpareFactor * prober.record.confirmed, prober.record.ceiling);
    std::vector<double> rates;
    for (const Probe* probe : confirming_runs(prober.record)) rates.push_back(probe->value.value_or(0));
    const auto run_at = [&](double rate) {
      VectorSettings paced;
      paced.runtime.set(offer_s());
      paced.arrival_rate.set(rate);
      return probe_request(clients, paced);
    };
    offer_loads(prober, {.most_per_s = mean(rates),
                         .probe_s = offer_s(),
                         .max_p99_s = max_p99_s_,
                         .run_at = run_at,
                         .read = std::bind_front(&VectorSearch::read_queries, this)});
  }

  void read_queries(const Execution& execution, Probe& probe) const {
    const Json& metrics = execution.result.metrics;
    probe.value = metric::kQps.number(metrics);
    probe.bytes_per_s = metric::kReadRate.number(metrics);
    probe.latency_s = metric::kQueryLatency.in(metrics);
    probe.recall = metric::kRecall.number(metrics);
    probe.list = list_;
  }

  /// Past saturation more clients only queue, and the P99 is then the target's and not the storage's.
  static uint64_t fewest_clients_for_the_best_rate(const SearchEvidence& record) {
    constexpr double kAsGood = 0.98;
    std::vector<Probe> passed = record.probes;
    std::erase_if(passed, [](const Probe& probe) { return probe.kind != kProbe || !probe.passed; });
    if (passed.empty()) return 0;
    const double best = std::ranges::max(passed, {}, &Probe::value).value.value_or(0);
    std::erase_if(passed, [&](const Probe& probe) { return probe.value.value_or(0) < kAsGood * best; });
    return std::ranges::min(passed, {}, &Probe::load).load;
  }

  Request run_;
  VectorSettings flags_;
  double probe_s_;
  double max_p99_s_;
  uint64_t most_clients_ = 1;
  std::optional<double> min_recall_;
  std::vector<uint64_t> lists_;
  uint64_t list_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_search(const Request& search, const Planner& planner) {
  return std::make_unique<VectorSearch>(search, planner);
}

}  // namespace stoker::vectordb
