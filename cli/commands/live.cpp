#include "cli/commands/live.h"

#include <fcntl.h>

#include <filesystem>
#include <memory>

#include "cli/commands/output_files.h"
#include "engine/base/error.h"
#include "engine/run/run_flags.h"
#include "runner/file_flags.h"
#include "runner/live/exporter.h"
#include "runner/live/line_writer.h"
#include "runner/ranks.h"

namespace stoker {
namespace {

struct LiveFlags : SettingTable {
  OutputFlag live{this,
                  {.flag = "--live", .help = "Write a line of JSON each second; - is standard output"},
                  OutputKind::live};
  Text listen{this,
              {.flag = "--listen",
               .argument = "[HOST:]PORT",
               .help = "Serve Prometheus metrics, on loopback unless a host is given"}};
};

class LiveFeeds final : public LiveFeed {
 public:
  LiveFeeds() = default;
  /// The lines end first, as the exporter may wait for a scrape.
  ~LiveFeeds() override {
    while (!all.empty()) all.pop_back();
  }
  void show(const LiveLine& line) override {
    for (const auto& feed : all) feed->show(line);
  }
  void show_probe(const std::string& name, std::optional<double> value) override {
    for (const auto& feed : all) feed->show_probe(name, value);
  }

  std::vector<std::unique_ptr<LiveFeed>> all;
};

/// Returns whether the lines take standard output.
bool add_line_writer(LiveFeeds& feeds, OutputFlag& flag, const Options& options, bool as_json) {
  if (*flag == "-") flag.read(Value::scalar(flag.name(), "/dev/stdout"));
  // Open for reading too, a named pipe lets its readers come and go.
  std::error_code ignored;
  const bool is_named_pipe = std::filesystem::is_fifo(std::filesystem::symlink_status(*flag, ignored));
  const auto own_reader =
      std::make_shared<Descriptor>(is_named_pipe ? open((*flag).c_str(), O_RDWR | O_CLOEXEC) : -1);
  const auto file = std::make_shared<const OutputFiles>(std::vector<const OutputFlag*>{&flag}, false,
                                                        meter_files_of(RunFlags(options).power));
  const bool takes_output = file->is_standard_output(flag);
  if (takes_output && as_json) {
    throw Refusal("--live - and --json would both write to standard output.",
                  "Give --live a file or a pipe, or leave --json out: the run's result.json holds the same.");
  }
  feeds.all.push_back(std::make_unique<live::LineWriter>(
      [file, own_reader, name = flag.name()] { return file->open(name); }));
  return takes_output;
}

}  // namespace

const std::vector<OptionSpec>& live_options() {
  static const std::vector<OptionSpec> options = LiveFlags().flags();
  return options;
}

std::vector<OptionSpec> workload_flags() { return joined_flags(common_options(), live_options()); }

Outcome with_live_feed(Options& options, bool as_json, const std::function<Outcome(LiveFeed*)>& work) {
  auto flags = flags_of<LiveFlags>(options);
  if (!flags.live.given() && !flags.listen.given()) return work(nullptr);
  for (const OptionSpec& spec : live_options()) options.erase(spec.name);
  LiveFeeds feeds;
  bool takes_output = false;
  const auto open_feeds = [&] {
    if (is_follower()) return Execution();
    if (flags.listen.given()) feeds.all.push_back(live::serve_metrics(flags.listen.typed()));
    if (flags.live.given()) takes_output = add_line_writer(feeds, flags.live, options, as_json);
    return Execution();
  };
  Cluster* const ranks = launched_ranks();
  ranks != nullptr ? with_one_outcome(*ranks, open_feeds) : open_feeds();
  Outcome outcome = work(&feeds);
  outcome.text_goes_to_errors = takes_output;
  return outcome;
}

}  // namespace stoker
