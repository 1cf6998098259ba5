#include "engine/host/stack_sampler.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <system_error>
#include <thread>
#include <utility>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/health.h"
#include "engine/host/machine.h"
#include "engine/host/sysfs.h"

namespace stoker {
namespace {

using Totals64 = std::vector<uint64_t>;

/// The columns of /sys/block/*/stat. Times are in milliseconds, and kernels before 5.5 count no flushes.
enum BlockColumn : size_t {
  kReadsDone = 0,
  kSectorsRead = 2,
  kReadMs = 3,
  kWritesDone = 4,
  kSectorsWritten = 6,
  kWriteMs = 7,
  kInFlightNow = 8,
  kBusyMs = 9,
  kWaitedMs = 10,
  kFlushesDone = 15,
  kFlushMs = 16,
  kBlockColumns = 17,
};
/// Those of a request's line in /proc/self/mountstats.
enum NfsColumn : size_t { kCalls = 0, kSent = 1, kQueuedMs = 5, kRoundTripMs = 6, kNfsColumns = 7 };

/// The whole numbers at the start of a text, up to the end of its line.
Totals64 leading_numbers(std::string_view text) {
  Totals64 numbers;
  for (uint64_t number = 0;; numbers.push_back(number)) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t-"), text.size()));
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc()) return numbers;
    text.remove_prefix(end - text.data());
  }
}

Totals64 numbers_after(std::string_view text, std::string_view key) {
  const size_t found = text.find(key);
  return found == std::string_view::npos ? Totals64() : leading_numbers(text.substr(found + key.size()));
}

std::string table_at(const std::string& root, const char* path) {
  return try_read_file(join_path(root, path)).value_or("");
}

/// Nothing if the device was made anew. The kernel prints its times in 32 bits, which a deep queue fills in
/// hours.
std::optional<std::vector<double>> block_growth(const Totals64& before, const Totals64& after) {
  if (after.size() <= kWaitedMs || before.size() != after.size()) return std::nullopt;
  std::vector<double> growth(kBlockColumns);
  for (const size_t count : {kReadsDone, kSectorsRead, kWritesDone, kSectorsWritten, kFlushesDone}) {
    if (count >= after.size()) continue;
    if (after[count] < before[count]) return std::nullopt;
    growth[count] = static_cast<double>(after[count] - before[count]);
  }
  for (const size_t time : {kReadMs, kWriteMs, kBusyMs, kWaitedMs, kFlushMs}) {
    if (time < after.size()) growth[time] = static_cast<uint32_t>(after[time] - before[time]);
  }
  growth[kInFlightNow] = static_cast<double>(after[kInFlightNow]);
  return growth;
}

/// Several devices as one, which is as busy as the busiest.
void add_block_growth(std::vector<double>& sum, const std::vector<double>& one) {
  sum.resize(kBlockColumns);
  for (size_t i = 0; i < kBlockColumns; ++i)
    sum[i] = i == kBusyMs ? std::max(sum[i], one[i]) : sum[i] + one[i];
}

void add_block_readings(const std::string& name, const std::vector<double>& growth, double seconds,
                        std::vector<GaugeReading>& readings) {
  constexpr double kSectorSize = 512;
  const double requests = growth[kReadsDone] + growth[kWritesDone];
  const auto add = [&](Gauge gauge, double value) { readings.push_back({gauge, name, value}); };
  add(Gauge::device_read_bytes, kSectorSize * growth[kSectorsRead] / seconds);
  add(Gauge::device_write_bytes, kSectorSize * growth[kSectorsWritten] / seconds);
  add(Gauge::device_iops, requests / seconds);
  // A request's wait is counted when it ends, so in a stall only those in flight show the queue.
  add(Gauge::device_queue, requests > 0 ? growth[kWaitedMs] / 1e3 / seconds : growth[kInFlightNow]);
  add(Gauge::device_busy, std::min(1.0, growth[kBusyMs] / 1e3 / seconds));
  if (requests == 0) return;
  add(Gauge::device_request_bytes, kSectorSize * (growth[kSectorsRead] + growth[kSectorsWritten]) / requests);
  // Less than the kernel's millisecond is not no time.
  if (const double ms = growth[kReadMs] + growth[kWriteMs]; ms > 0)
    add(Gauge::device_service_time, ms / 1e3 / requests);
}

std::map<std::string, Totals64> block_rows(const std::vector<std::string>& devices) {
  std::map<std::string, Totals64> rows;
  for (const std::string& device : devices)
    rows[file_name(device)] = leading_numbers(try_read_file(device + "/stat").value_or(""));
  return rows;
}

/// The lines after "per-op statistics", such as "READ: 10 10 0 1400 1311720 3 25 29 0".
void add_nfs_rows(const std::vector<std::string>& lines, std::map<std::string, Totals64>& rows) {
  const auto heading = std::ranges::find(lines, "per-op statistics");
  for (auto line = heading; line != lines.end(); ++line) {
    const Totals64 numbers = numbers_after(*line, ":");
    if (numbers.size() < kNfsColumns) continue;
    Totals64& row = rows[line->substr(0, line->find(':'))];
    row.resize(kNfsColumns);
    for (size_t i = 0; i < kNfsColumns; ++i) row[i] += numbers[i];
  }
}

/// A bond or a bridge repeats its members' errors, but a container has no physical port.
std::optional<uint64_t> count_port_errors(const std::string& root) {
  std::optional<uint64_t> physical;
  std::optional<uint64_t> others;
  for (const std::string& line : split(table_at(root, "proc/net/dev"), "\n")) {
    // Errors and drops are the third and fourth of eight columns, for receiving and then for sending.
    const Totals64 numbers = numbers_after(line, ":");
    const std::string name = line.substr(0, line.find(':'));
    if (numbers.size() < 12 || name == "lo") continue;
    auto& sum = path_exists(join_path(root, "sys/class/net/" + name + "/device")) ? physical : others;
    sum = sum.value_or(0) + numbers[2] + numbers[3] + numbers[10] + numbers[11];
  }
  const std::string adapters = join_path(root, "sys/class/infiniband");
  for (const std::string& adapter : list_folder(adapters)) {
    const std::string ports = join_path(adapters, adapter) + "/ports";
    for (const std::string& number : list_folder(ports)) {
      const std::string port = join_path(ports, number);
      if (try_read_file(port + "/link_layer") != "InfiniBand") continue;  // RoCE's are its Ethernet port's.
      for (const char* counter : {"/counters/port_rcv_errors", "/counters/port_xmit_discards"}) {
        if (const auto count = sysfs::count(port + counter)) physical = physical.value_or(0) + *count;
      }
    }
  }
  return physical ? physical : others;
}

/// "Tcp:" begins a line of names and then one of numbers.
std::optional<uint64_t> count_tcp_retransmits(const std::string& root) {
  const std::string table = table_at(root, "proc/net/snmp");
  const size_t names = table.find("Tcp:");
  if (names == std::string::npos) return std::nullopt;
  const std::string_view lines = std::string_view(table).substr(names + 4);
  const std::vector<std::string> columns = split(lines.substr(0, lines.find('\n')), " ");
  const auto column = static_cast<size_t>(std::ranges::find(columns, "RetransSegs") - columns.begin());
  const Totals64 numbers = numbers_after(lines, "Tcp:");
  return column < numbers.size() ? std::optional(numbers[column]) : std::nullopt;
}

std::vector<GaugeReading> read_temperatures(const std::vector<std::string>& drives) {
  std::vector<GaugeReading> readings;
  for (const std::string& drive : drives) {
    if (const auto celsius = drive_temperature(drive))
      readings.push_back({Gauge::drive_temperature, file_name(drive), *celsius});
  }
  if (readings.empty()) return readings;
  const double hottest = std::ranges::max(readings, {}, &GaugeReading::value).value;
  if (drives.size() == 1) readings.clear();
  readings.insert(readings.begin(), {Gauge::drive_temperature, "", hottest});
  return readings;
}

/// What was counted beyond the process's own bytes, some of which the counter shows only later.
double beyond_own(uint64_t counted, uint64_t own, double& unseen, uint64_t most_unseen) {
  const double left = unseen + static_cast<double>(own) - static_cast<double>(counted);
  unseen = std::clamp(left, 0.0, static_cast<double>(own + most_unseen));
  return std::max(0.0, -left);
}

}  // namespace

StackSampler::StackSampler(SampledStack stack, std::string root)
    : stack_(std::move(stack)), root_(std::move(root)) {
  Readings none;
  add_temperatures(0, none);
}

StackSampler::Totals StackSampler::read_totals(const Moved& moved) const {
  Totals totals{.counted = block_rows(devices_in(stack_.counters, root_)),
                .drives = block_rows(drives_below(stack_.counters, root_)),
                .cpu = numbers_after(table_at(root_, "proc/stat"), "cpu "),
                .traffic = read_counters(stack_.counters, root_),
                .own_cpu_s = process_cpu_seconds(),
                .moved = moved};
  if (stack_.tells_others_reads) totals.process = KernelCounter().read(root_);
  for (const KernelCounter& counter : stack_.counters) {
    if (counter.kind == KernelCounter::Kind::nfs)
      add_nfs_rows(nfs_statistics(counter.place, root_), totals.nfs);
  }
  if (stack_.tells_others_writes) {
    const std::string memory = table_at(root_, "proc/meminfo");
    for (const char* key : {"\nDirty:", "\nWriteback:"}) {
      for (const uint64_t kibibytes : numbers_after(memory, key)) totals.unflushed_bytes += kibibytes * kKiB;
    }
  }
  if (const auto errors = count_port_errors(root_)) totals.host[Gauge::network_errors] = *errors;
  if (const auto segments = count_tcp_retransmits(root_)) totals.host[Gauge::tcp_retransmits] = *segments;
  for (const auto& [gauge, path] : {std::pair(Gauge::cpu_pressure, "proc/pressure/cpu"),
                                    std::pair(Gauge::io_pressure, "proc/pressure/io"),
                                    std::pair(Gauge::memory_pressure, "proc/pressure/memory")}) {
    // The first total is that of "some", in microseconds.
    for (const uint64_t total : numbers_after(table_at(root_, path), "total=")) totals.host[gauge] = total;
  }
  return totals;
}

void StackSampler::begin(const Moved& moved) {
  before_ = read_totals(moved);
  const uint64_t written = std::max(moved.write_bytes, before_.process ? before_.process->write_bytes : 0);
  unseen_write_bytes_ = static_cast<double>(std::min(written, before_.unflushed_bytes));
}

std::vector<GaugeReading> StackSampler::sample(double seconds, const Moved& moved) {
  Totals now = read_totals(moved);
  Readings readings;
  add_host(now, seconds, readings);
  add_traffic(now, seconds, readings);
  add_nfs(now, seconds, readings);
  add_temperatures(seconds, readings);
  add_devices(now, seconds, readings);
  before_ = std::move(now);
  return readings;
}

void StackSampler::add_host(const Totals& now, double seconds, Readings& readings) const {
  readings.push_back({Gauge::cpu_own, "", (now.own_cpu_s - before_.own_cpu_s) / seconds});
  // "cpu user nice system idle iowait irq softirq steal". Time may move back from iowait to idle.
  if (now.cpu.size() >= 8 && before_.cpu.size() >= 8) {
    std::array<double, 8> ticks{};
    for (size_t i = 0; i < ticks.size(); ++i)
      ticks[i] = static_cast<double>(now.cpu[i]) - static_cast<double>(before_.cpu[i]);
    if (const double all = std::accumulate(ticks.begin(), ticks.end(), 0.0); all > 0) {
      const double busy = all - ticks[3] - ticks[4] - ticks[7];
      readings.push_back({Gauge::cpu_busy, "", std::clamp(busy / all, 0.0, 1.0)});
      readings.push_back({Gauge::cpu_steal, "", std::clamp(ticks[7] / all, 0.0, 1.0)});
    }
  }
  for (const auto& [gauge, total] : now.host) {
    const auto earlier = before_.host.find(gauge);
    if (earlier == before_.host.end() || total < earlier->second) continue;
    const double per_s = static_cast<double>(total - earlier->second) / seconds;
    readings.push_back(
        {gauge, "", about(gauge).unit == GaugeUnit::share ? std::min(1.0, per_s / 1e6) : per_s});
  }
}

void StackSampler::add_traffic(const Totals& now, double seconds, Readings& readings) {
  const std::optional<CounterReading> counted = counted_between(before_.traffic, now.traffic);
  if (!counted) return;
  if (now.counted.empty()) {
    readings.push_back({Gauge::device_read_bytes, "", static_cast<double>(counted->read_bytes) / seconds});
    readings.push_back({Gauge::device_write_bytes, "", static_cast<double>(counted->write_bytes) / seconds});
  }
  const CounterReading charged = counted_between(before_.process, now.process).value_or(CounterReading());
  const uint64_t delivered = stack_.charges_process ? 0 : now.moved.read_bytes - before_.moved.read_bytes;
  const double read =
      beyond_own(counted->read_bytes, std::max(charged.read_bytes, delivered), unseen_read_bytes_, 0);
  const double written = beyond_own(
      counted->write_bytes, std::max(charged.write_bytes, now.moved.write_bytes - before_.moved.write_bytes),
      unseen_write_bytes_, now.unflushed_bytes);
  // A job that moves nothing itself has a server do its I/O.
  if (now.moved.read_bytes + now.moved.write_bytes == 0) return;
  if (stack_.tells_others_reads) readings.push_back({Gauge::other_read_bytes, "", read / seconds});
  if (stack_.tells_others_writes) readings.push_back({Gauge::other_write_bytes, "", written / seconds});
}

void StackSampler::add_nfs(const Totals& now, double seconds, Readings& readings) {
  std::map<std::string, std::array<double, kNfsColumns>> growths;
  for (const auto& [request, totals] : now.nfs) {
    const auto earlier = before_.nfs.find(request);
    if (earlier == before_.nfs.end() || totals[kCalls] < earlier->second[kCalls])
      return;  // It was remounted.
    if (totals[kCalls] > earlier->second[kCalls]) used_nfs_requests_.insert(request);
    for (size_t i = 0; i < kNfsColumns; ++i) {
      const double growth = static_cast<double>(totals[i]) - static_cast<double>(earlier->second[i]);
      growths[""][i] += growth;
      if (used_nfs_requests_.contains(request)) growths[request][i] = growth;
    }
  }
  for (const auto& [request, growth] : growths) {
    const double calls = growth[kCalls];
    readings.push_back({Gauge::nfs_requests, request, calls / seconds});
    if (request.empty())
      readings.push_back({Gauge::nfs_retransmits, "", std::max(0.0, growth[kSent] - calls) / seconds});
    if (calls == 0 || growth[kRoundTripMs] <= 0) continue;
    readings.push_back({Gauge::nfs_round_trip, request, growth[kRoundTripMs] / 1e3 / calls});
    readings.push_back({Gauge::nfs_queue_time, request, growth[kQueuedMs] / 1e3 / calls});
  }
}

void StackSampler::add_devices(const Totals& now, double seconds, Readings& readings) const {
  const auto growths = [](const Rows& before, const Rows& after) {
    std::map<std::string, std::vector<double>> all;
    for (const auto& [name, totals] : after) {
      const auto earlier = before.find(name);
      const auto growth = earlier == before.end() ? std::nullopt : block_growth(earlier->second, totals);
      if (!growth) continue;
      all[name] = *growth;
      add_block_growth(all[""], *growth);
    }
    return all;
  };
  if (auto counted = growths(before_.counted, now.counted); !counted.empty())
    add_block_readings("", counted[""], seconds, readings);
  const bool are_parts =
      now.drives.size() > 1 || (!now.drives.empty() && !now.counted.contains(now.drives.begin()->first));
  for (const auto& [name, growth] : growths(before_.drives, now.drives)) {
    // Only drives count flushes: partitions and the layers above them do not.
    if (name.empty() && growth[kFlushesDone] > 0 && growth[kFlushMs] > 0)
      readings.push_back({Gauge::device_flush_time, "", growth[kFlushMs] / 1e3 / growth[kFlushesDone]});
    if (!name.empty() && are_parts) add_block_readings(name, growth, seconds, readings);
  }
}

/// Asking is a command to the drive, which may delay its I/O, and never ends if the drive hangs. So it is
/// done seldom, and by a thread that nothing waits for.
void StackSampler::add_temperatures(double seconds, Readings& readings) {
  constexpr double kAskEveryS = 10;
  since_asked_s_ += seconds;
  if (asked_temperatures_.valid() &&
      asked_temperatures_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    temperatures_ = asked_temperatures_.get();
  }
  if (since_asked_s_ > 2 * kAskEveryS) temperatures_.clear();
  readings.insert(readings.end(), temperatures_.begin(), temperatures_.end());
  if (since_asked_s_ < kAskEveryS || asked_temperatures_.valid() || stack_.counters.empty()) return;
  std::packaged_task<Readings()> ask(
      [drives = drives_below(stack_.counters, root_)] { return read_temperatures(drives); });
  std::future<Readings> answer = ask.get_future();
  try {
    std::thread(std::move(ask)).detach();
  } catch (const std::system_error&) {
    return;  // The run has better uses for its last threads.
  }
  asked_temperatures_ = std::move(answer);
  since_asked_s_ = 0;
}

}  // namespace stoker
