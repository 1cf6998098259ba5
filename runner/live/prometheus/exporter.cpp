#include "runner/live/exporter.h"

#include <fmt/core.h>
#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <mutex>
#include <thread>

#include "engine/base/log.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::live {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using LabelList = std::vector<ClientMetric::Label>;

constexpr auto kBucketBoundsS = std::to_array({1e-5,
                                               2e-5,
                                               5e-5,
                                               1e-4,
                                               2e-4,
                                               5e-4,
                                               1e-3,
                                               2e-3,
                                               5e-3,
                                               1e-2,
                                               2e-2,
                                               5e-2,
                                               0.1,
                                               0.2,
                                               0.5,
                                               1.0,
                                               2.0,
                                               5.0,
                                               10.0,
                                               20.0,
                                               50.0,
                                               100.0,
                                               std::numeric_limits<double>::infinity()});

/// Prometheus drops a whole scrape for one label that is not UTF-8. JSON's writer replaces such bytes.
std::string label_text(const std::string& text) {
  return Json::parse(dump_json(printable(text), -1)).get<std::string>();
}

/// Prometheus spells units out.
std::string metric_name(Gauge gauge) {
  std::string name(about(gauge).key);
  if (name.ends_with("_s")) name += name.ends_with("_per_s") ? "econd" : "econds";
  return name;
}

LabelList with_label(LabelList labels, const char* name, const std::string& value) {
  if (!value.empty()) labels.push_back({name, label_text(value)});
  return labels;
}

class Families {
 public:
  ClientMetric& add(const std::string& name, MetricType type, std::string_view help, LabelList labels) {
    prometheus::MetricFamily& family = by_name_[name];
    if (family.name.empty()) family = {"stoker_" + name, std::string(help), type, {}};
    ClientMetric& metric = family.metric.emplace_back();
    metric.label = std::move(labels);
    return metric;
  }
  void count(const std::string& name, std::string_view help, const LabelList& labels, auto total) {
    add(name, MetricType::Counter, help, labels).counter.value = static_cast<double>(total);
  }
  void gauge(const std::string& name, std::string_view help, const LabelList& labels, auto value) {
    add(name, MetricType::Gauge, help, labels).gauge.value = static_cast<double>(value);
  }
  std::vector<prometheus::MetricFamily> take() {
    std::vector<prometheus::MetricFamily> all;
    all.reserve(by_name_.size());
    for (auto& [name, family] : by_name_) all.push_back(std::move(family));
    return all;
  }

 private:
  std::map<std::string, prometheus::MetricFamily> by_name_;
};

/// One workload on one rank, over all its runs.
struct RankFigures {
  Interval total;
  LiveSecond last;
  TimePoint heard;
};

void add_totals(Families& families, const LabelList& labels, const Interval& total) {
  families.count("read_bytes_total", "Bytes read in timed phases.", labels, total.read_bytes);
  families.count("write_bytes_total", "Bytes written in timed phases.", labels, total.write_bytes);
  families.count("transfers_total", "Reads and writes that the store was asked for.", labels,
                 total.transfers);
  families.count("work_total", "Samples, tokens or queries.", labels, total.work);
  families.count("compute_seconds_total", "Compute of all accelerators.", labels, total.compute_s);
  ClientMetric::Histogram& histogram =
      families.add("request_seconds", MetricType::Histogram, "Latency of the workload's requests.", labels)
          .histogram;
  histogram.sample_count = total.latency.count();
  histogram.sample_sum = total.latency.total_s();
  const std::vector<Histogram::Bucket> fine = total.latency.buckets();
  auto next = fine.begin();
  uint64_t below = 0;
  for (const double bound : kBucketBoundsS) {
    for (; next != fine.end() && next->middle_s <= bound; ++next) below += next->count;
    histogram.bucket.push_back({below, bound});
  }
}

void add_last_second(Families& families, const LabelList& labels, const LiveSecond& last) {
  families.gauge("stalled_seconds", "How long I/O has waited with none finishing.", labels, last.stalled_s);
  if (last.accelerators > 0)
    families.gauge("accelerators", "Emulated accelerators.", labels, last.accelerators);
  if (last.interval.latency.count() > 0) {
    families.gauge("request_p99_seconds", "P99 of the last second's requests.", labels,
                   last.interval.latency.quantile_s(0.99));
  }
  for (const GaugeReading& reading : last.readings) {
    families.gauge(metric_name(reading.gauge),
                   fmt::format("{}, in the last second.", about(reading.gauge).label),
                   with_label(labels, "part", reading.subject), reading.value);
  }
}

class Figures final : public prometheus::Collectable {
 public:
  void add(const LiveLine& line) {
    const std::lock_guard lock(mutex_);
    changed_ = std::chrono::steady_clock::now();
    for (const LiveSecond& second : line.ranks) {
      RankFigures& rank = ranks_[{{"system", label_text(line.run.system)},
                                  {"workload", label_text(line.run.workload)},
                                  {"model", label_text(line.run.model)},
                                  {"action", name_of(line.run.action)},
                                  {"host", label_text(line.hosts.at(second.rank))},
                                  {"rank", std::to_string(second.rank)}}];
      rank.total.merge(second.interval);
      rank.last = second;
      rank.heard = changed_;
    }
  }

  void set_probe(const std::string& name, std::optional<double> value) {
    const std::lock_guard lock(mutex_);
    if (value) {
      probes_[name] = *value;
    } else {
      probes_.erase(name);
    }
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    // What a workload last saw is not served on after it has ended.
    constexpr Duration kFresh = std::chrono::seconds(5);
    const std::lock_guard lock(mutex_);
    const TimePoint now = std::chrono::steady_clock::now();
    if (scraped_) scrape_gap_ = std::max(scrape_gap_, now - *scraped_);
    scraped_ = now;
    Families families;
    for (const auto& [labels, rank] : ranks_) {
      add_totals(families, labels, rank.total);
      if (now - rank.heard < kFresh) add_last_second(families, labels, rank.last);
    }
    for (const auto& [name, value] : probes_)
      families.gauge("probe", "What a --probe command last printed.", {{"name", name}}, value);
    return families.take();
  }

  /// When a regular scraper should have come for figures that it has not seen. Nothing if none is expected.
  std::optional<TimePoint> next_scrape_by() const {
    constexpr Duration kLongestGap = std::chrono::seconds(20);
    const std::lock_guard lock(mutex_);
    if (!scraped_ || *scraped_ > changed_ || scrape_gap_ == Duration() || scrape_gap_ > kLongestGap)
      return std::nullopt;
    return *scraped_ + scrape_gap_ + std::chrono::seconds(1);
  }

 private:
  mutable std::mutex mutex_;
  std::map<LabelList, RankFigures> ranks_;
  std::map<std::string, double> probes_;
  TimePoint changed_;
  mutable std::optional<TimePoint> scraped_;
  mutable Duration scrape_gap_{};  ///< the longest so far
};

class Exporter final : public LiveFeed {
 public:
  /// A scraper that goes silent holds one of the threads until the timeout.
  explicit Exporter(const std::string& address)
      : exposer_({"listening_ports", address, "num_threads", "4", "request_timeout_ms", "2000"}) {
    exposer_.RegisterCollectable(figures_);
  }

  ~Exporter() override {
    const auto is_expected = [this] {
      const std::optional<TimePoint> by = figures_->next_scrape_by();
      return by && std::chrono::steady_clock::now() < *by && stop_signal() == 0;
    };
    if (!is_expected()) return;
    log::info("Waiting for one more scrape");
    constexpr auto kMoment = std::chrono::milliseconds(100);
    while (is_expected()) std::this_thread::sleep_for(kMoment);
    std::this_thread::sleep_for(kMoment);  // The answer may still be on its way.
  }

  int port() const { return exposer_.GetListeningPorts().at(0); }
  void show(const LiveLine& line) override { figures_->add(line); }
  void show_probe(const std::string& name, std::optional<double> value) override {
    figures_->set_probe(name, value);
  }

 private:
  std::shared_ptr<Figures> figures_ = std::make_shared<Figures>();
  prometheus::Exposer exposer_;
};

}  // namespace

std::unique_ptr<LiveFeed> serve_metrics(const Value& flag) {
  const std::string text = flag.text();
  const size_t colon = text.rfind(':');
  const std::string host = colon == std::string::npos || colon == 0 ? "127.0.0.1" : text.substr(0, colon);
  const std::optional<int64_t> port = parse_integer(text.substr(colon + 1));
  // The server would read other marks as further ports, or as the order to listen everywhere.
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  const bool is_plain =
      is_bracketed
          ? lower(host).find_first_not_of("0123456789abcdef:.", 1) == host.size() - 1
          : lower(host).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string::npos;
  if (!port || *port < 0 || *port > 65'535 || !is_plain) {
    flag.refuse(fmt::format("must be [HOST:]PORT, not '{}'.", printable(text)),
                "Write such as 9464, which only this host can reach, or 0.0.0.0:9464 or [::1]:9464.");
  }
  try {
    auto exporter = std::make_unique<Exporter>(fmt::format("{}:{}", host, *port));
    log::info(fmt::format("Serving metrics at http://{}:{}/metrics", host, exporter->port()));
    return exporter;
  } catch (const std::runtime_error&) {
    flag.refuse(
        fmt::format("cannot have port {} of {}: it is in use or privileged, or the address is not this "
                    "host's.",
                    *port, host),
        "Choose another port, or stop what holds it: `ss -ltnp` shows that.");
  }
}

}  // namespace stoker::live
