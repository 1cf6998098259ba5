#include "reporting/explain/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "engine/base/units.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/stall_charge.h"
#include "reporting/text/sentences.h"

namespace stoker::explain {
namespace {

/// A disturbance that took less of the time is no cause.
constexpr double kLeastLoss = 0.1;
/// A trait that moved this much is not called steady, however noisy it is.
constexpr double kLargeSlowdown = 0.14;
/// A cause that covers this much of a slowdown accounts for it.
constexpr double kMostOfIt = 0.7;
/// Of two causes, the larger is named only if it is this many times the other.
constexpr double kClearLead = 1.5;

constexpr const char* kTakeAFingerprint =
    "Run `stoker suite fingerprint` before the workload, into the same results tree, on both sides.";

struct CauseWords {
  const char* id;
  const char* lead;
  const char* next;
};
constexpr std::array<CauseWords, 10> kCauseWords = {{
    {"bandwidth", "Less bandwidth",
     "Check link speeds and paths, limits on bytes a second, and rebuilds or other clients at the storage."},
    {"iops", "Fewer IOPS",
     "Check limits on IOPS and burst credits, the controller's CPU, queue depths, and other clients at the "
     "storage."},
    {"latency", "Slower reads",
     "Check the network's round trip, which path is in use, the storage's read cache, and power saving."},
    {"opens", "Slower opens",
     "Check the metadata server's load, the mount's caching options, and scanners or audit hooks on the "
     "client."},
    {"flushes", "Slower flushes",
     "Check the write cache and its battery, the journal or log device, and synchronous replication."},
    {"stall", "A stall",
     "Look in the storage's and the client's logs at that time for a failover, a reset, a snapshot or a lost "
     "link."},
    {"neighbour", "A neighbour",
     "Find what else used the device or mount then, such as a backup, a scrub or another job."},
    {"client", "The client, not the storage",
     "Check other programs on the client, its CPU quota and its hypervisor, and run it again undisturbed."},
    {"none", "", ""},
    {"unclear", "The cause is unclear", "Run both again, to see whether it lasts."},
}};

const CauseWords& words_of(Cause cause) { return kCauseWords.at(static_cast<size_t>(cause)); }

Diagnosis naming(Cause cause, double size, const std::string& clause, const Contrast& shown_by) {
  return {cause, size, fmt::format("{}: {}.", words_of(cause).lead, clause), words_of(cause).next, &shown_by};
}

/// "Read rate of training unet3d is 30% lower (...)"
std::string symptom(const Contrast& contrast, const Change& figure) {
  return fmt::format("{}{} is {}", contrast.trait ? "" : "in " + contrast.title + ", ",
                     within_sentence(figure.label), figure.amount());
}

/// A stall is news even where the averages and medians hide it. A short one yields to any other cause.
std::optional<Diagnosis> hidden_stall_in(const Contrast& contrast) {
  constexpr double kLeastStallS = 0.5;
  const Loss& stall = *std::ranges::find(contrast.disturbances, Cause::stall, &Loss::cause);
  const double longest_s = run_metric::kLongestStall.number(contrast.pair->bad.back()->metrics).value_or(0);
  const bool is_long = stall.share > 0 && longest_s >= kNotableStallS;
  if (!is_long && (longest_s < kLeastStallS || stall.share < 2 * kLeastLoss)) return std::nullopt;
  return naming(Cause::stall, is_long ? stall.slowdown() : 0, "in " + contrast.title + ", " + stall.clause,
                contrast);
}

/// The disturbance that cost enough to explain the slowdown, if any did.
std::optional<Diagnosis> disturbance_in(const Contrast& contrast) {
  // A tail grows by any factor, so its size says little of the time that was lost.
  constexpr double kMostOfATime = 0.35;
  const Change* figure = contrast.worse_figure();
  if (figure == nullptr) return hidden_stall_in(contrast);
  const double slowdown = figure->slowdown();
  const double lost = figure->higher_is_better ? slowdown : std::min(slowdown, kMostOfATime);
  const std::string effect = "; " + symptom(contrast, *figure);
  const Loss* largest = nullptr;
  for (const Loss& loss : contrast.disturbances) {
    // A neighbour's writes and small requests cost more than their bytes.
    const bool explains = loss.share >= kLeastLoss &&
                          loss.slowdown() >= (loss.cause == Cause::neighbour ? 0.3 : kMostOfIt) * lost;
    // A median does not feel a stall.
    if (loss.cause == Cause::stall && contrast.trait && !figure->higher_is_better) continue;
    if (explains && (largest == nullptr || loss.share > largest->share)) largest = &loss;
  }
  if (largest != nullptr) return naming(largest->cause, slowdown, largest->clause + effect, contrast);
  // Where the client is the limit in both fingerprints, that trait is simply unknown.
  if (!contrast.client_is_limit || (contrast.trait && contrast.client_was_limit)) return std::nullopt;
  Diagnosis busy =
      naming(Cause::client, slowdown, "Stoker had no processor time to spare" + effect, contrast);
  busy.next =
      "Check the client's cores and their clock speed. Add cores or hosts to see the storage's limit.";
  return busy;
}

/// The five traits, and which of them got worse by themselves rather than through another.
class Fingerprint {
 public:
  explicit Fingerprint(const std::vector<Contrast>& contrasts) {
    for (const Contrast& contrast : contrasts) {
      if (contrast.trait) runs_[static_cast<Cause>(contrast.trait->kind)] = &contrast;
    }
    set_disturbed_aside();
    find_transfer_roots();
    for (const Cause cause : {Cause::opens, Cause::flushes}) {
      const auto covers = [&](Cause root) {
        return root != Cause::bandwidth && root <= Cause::latency && follows(cause, root);
      };
      if (is_worse(cause) && std::ranges::none_of(roots_, covers)) roots_.push_back(cause);
    }
    std::ranges::stable_sort(roots_, std::greater(), [&](Cause cause) { return slowdown(cause); });
  }

  /// Without these three, a fall of one cannot be told from a fall of another.
  bool is_whole() const {
    return std::ranges::all_of(std::array{Cause::bandwidth, Cause::iops, Cause::latency},
                               [&](Cause cause) { return runs_.contains(cause); });
  }
  bool saw_a_neighbour() const {
    return std::ranges::count(disturbed_, Cause::neighbour, &Diagnosis::cause) > 0;
  }
  const std::vector<Cause>& roots() const { return roots_; }
  bool is_root(Cause cause) const { return std::ranges::count(roots_, cause) > 0; }
  bool is_worse(Cause cause) const { return traits_.contains(cause) && traits_.at(cause)->is_worse(); }
  double slowdown(Cause cause) const { return traits_.contains(cause) ? traits_.at(cause)->slowdown() : 0; }
  /// Of the bad side; 0 if it is unknown.
  double level(Cause cause) const { return traits_.contains(cause) ? traits_.at(cause)->bad : 0; }
  /// Whether `cause` got worse by no more than `root` did.
  bool follows(Cause cause, Cause root) const {
    return is_root(root) && traits_.contains(cause) &&
           slowdown(cause) <= slowdown(root) + traits_.at(cause)->noise;
  }

  /// "bandwidth is 30% lower (...), while IOPS and unloaded latency held"
  std::string clause(Cause cause) const {
    std::vector<std::string> held;
    std::vector<std::string> followed;
    for (const auto& [other, change] : traits_) {
      if (other == cause || is_root(other) || (other > Cause::latency && cause <= Cause::latency)) continue;
      // One that fell far, but within its noise, is not known to have held.
      if (!change->is_worse() && change->slowdown() >= kLargeSlowdown) continue;
      (change->is_worse() ? followed : held).push_back(change->label);
    }
    return fmt::format("{} is {}{}{}", traits_.at(cause)->label, traits_.at(cause)->amount(),
                       followed.empty() ? "" : ", and " + and_list(followed) + " followed it",
                       held.empty() ? "" : ", while " + and_list(held) + " held");
  }

  std::string list(const std::vector<Cause>& causes) const {
    std::vector<std::string> parts;
    parts.reserve(causes.size());
    for (const Cause cause : causes)
      parts.push_back(traits_.at(cause)->label + " is " + traits_.at(cause)->amount());
    return and_list(parts);
  }

  /// The first of these causes, which are ordered by size, if it leads clearly.
  bool has_clear_lead(const std::vector<Cause>& causes) const {
    return causes.size() == 1 || slowdown(causes[0]) >= kClearLead * slowdown(causes[1]);
  }

  std::vector<Diagnosis> diagnoses() const {
    std::vector<Diagnosis> all = disturbed_;
    for (const Cause root : roots_) {
      all.push_back(naming(root, slowdown(root), clause(root), *runs_.at(root)));
      if (root > Cause::latency || is_whole()) continue;
      all.back() = naming(Cause::unclear, slowdown(root),
                          list({root}) + ", but the rest of the fingerprint is missing", *runs_.at(root));
      all.back().next = "Run `stoker suite fingerprint` on both sides.";
    }
    for (const auto& [cause, change] : traits_) {
      if (change->slowdown() < kLargeSlowdown || change->slowdown() >= change->noise) continue;
      all.push_back(
          naming(Cause::unclear, 0, list({cause}) + ", but it varies too much to be sure", *runs_.at(cause)));
    }
    std::ranges::stable_sort(all, std::greater(), &Diagnosis::size);
    // A neighbour or a starved client slows every trait, whether or not each run caught it in the act.
    if (const auto systemic = std::ranges::find_if(
            all,
            [](const Diagnosis& one) { return one.cause == Cause::neighbour || one.cause == Cause::client; });
        systemic != all.end() && kClearLead * systemic->size >= all.front().size)
      return {*systemic};
    if (all.size() > 1 && all[0].cause <= Cause::flushes && roots_.size() > 1 && !has_clear_lead(roots_)) {
      Diagnosis several = naming(Cause::unclear, all[0].size, list(roots_) + ", and none of them stands out",
                                 *all[0].shown_by);
      several.next =
          "Add a run of the workload that you care about to both sides, to see which of them it feels.";
      std::erase_if(all, [](const Diagnosis& one) { return one.cause <= Cause::flushes; });
      all.insert(all.begin(), several);
    }
    return all;
  }

 private:
  void set_disturbed_aside() {
    for (const auto& [cause, run] : runs_) {
      std::optional<Diagnosis> found = disturbance_in(*run);
      // A run with one small request in flight moves so little that any housekeeping outweighs it.
      if (found && found->cause == Cause::neighbour && cause >= Cause::latency && !has_neighbour_under_load())
        found.reset();
      if (found && std::ranges::count(disturbed_, found->cause, &Diagnosis::cause) == 0)
        disturbed_.push_back(*found);
      const bool still_holds = !found || run->worse_figure() == nullptr;
      if (still_holds && !(run->client_is_limit && run->client_was_limit))
        traits_[cause] = &run->figures.front();
    }
  }

  bool has_neighbour_under_load() const {
    return std::ranges::any_of(runs_, [](const auto& entry) {
      return entry.first <= Cause::iops &&
             std::ranges::any_of(entry.second->disturbances, [](const Loss& loss) {
               return loss.cause == Cause::neighbour && loss.share >= kLeastLoss;
             });
    });
  }

  /// How much longer the storage now takes over each unit of a rate: a byte or a request.
  double added_time(Cause rate) const {
    if (!traits_.contains(rate) || traits_.at(rate)->bad <= 0 || traits_.at(rate)->good <= 0) return 0;
    return std::max(0.0, 1 / traits_.at(rate)->bad - 1 / traits_.at(rate)->good);
  }

  const StorageTrait& probe(Cause cause) const { return runs_.at(cause)->trait.value(); }

  /// The slowdown of a lone read, less the longer turn that it waits under a tighter limit.
  double own_latency_slowdown() const {
    if (!traits_.contains(Cause::latency)) return 0;
    Change rest = *traits_.at(Cause::latency);
    rest.bad -=
        std::max(added_time(Cause::iops), probe(Cause::latency).request_bytes * added_time(Cause::bandwidth));
    return rest.slowdown();
  }

  /// Slower reads lower IOPS and bandwidth at a fixed depth, and a limit on IOPS lowers bandwidth where large
  /// requests are split. Neither holds the other way round.
  void find_transfer_roots() {
    constexpr double kMostSplits = 16;
    constexpr double kSmallestSplit = 24 * kKiB;
    const double latency = own_latency_slowdown();
    // Requests that take no longer at depth than alone have met no limit on IOPS.
    const bool is_unqueued =
        is_worse(Cause::iops) && probe(Cause::iops).depth <= 1.2 * level(Cause::iops) * level(Cause::latency);
    if ((is_worse(Cause::latency) && latency >= 0.4 * slowdown(Cause::latency)) ||
        (is_worse(Cause::iops) && latency >= (is_unqueued ? 0.3 : 0.6) * slowdown(Cause::iops)))
      roots_.push_back(Cause::latency);
    if (is_worse(Cause::iops) && !follows(Cause::iops, Cause::latency)) {
      const bool fills_the_link =
          is_worse(Cause::bandwidth) &&
          level(Cause::iops) * probe(Cause::iops).request_bytes >= 0.7 * level(Cause::bandwidth);
      if (!fills_the_link) roots_.push_back(Cause::iops);
    }
    if (!is_worse(Cause::bandwidth)) return;
    const StorageTrait& large = probe(Cause::bandwidth);
    const bool waits_for_reads = follows(Cause::bandwidth, Cause::latency) &&
                                 kMostSplits * (level(Cause::latency) - traits_.at(Cause::latency)->good) >=
                                     large.depth * large.request_bytes * added_time(Cause::bandwidth);
    const bool waits_for_turns = follows(Cause::bandwidth, Cause::iops) &&
                                 level(Cause::bandwidth) >= kSmallestSplit * level(Cause::iops);
    if (!waits_for_reads && !waits_for_turns) roots_.push_back(Cause::bandwidth);
  }

  std::map<Cause, const Contrast*> runs_;
  std::map<Cause, const Change*> traits_;  ///< those that show the storage
  std::vector<Diagnosis> disturbed_;
  std::vector<Cause> roots_;  ///< the largest first
};

/// Those of the fingerprint's causes that can have slowed this workload, the largest first.
std::vector<Cause> causes_felt(const Contrast& workload, const Change& figure,
                               const Fingerprint& fingerprint) {
  constexpr double kNearTheLimit = 0.6;
  constexpr double kLargeRequest = 256 * kKiB;
  std::vector<Cause> felt = fingerprint.roots();
  std::erase_if(felt, [&](Cause cause) {
    if (cause <= Cause::latency && !fingerprint.is_whole()) return true;
    const auto own = std::ranges::find(workload.operations, cause, &Loss::cause);
    if (own != workload.operations.end() && own->slowdown() < 0.2 * workload.request_slowdown.value_or(0.1))
      return true;
    return figure.higher_is_better && fingerprint.slowdown(cause) < 0.5 * figure.slowdown();
  });
  if (felt.size() < 2) return felt;
  const auto is_near = [&](Cause limit, double used) {
    return std::ranges::count(felt, limit) > 0 && used >= kNearTheLimit * fingerprint.level(limit);
  };
  if (is_near(Cause::bandwidth, workload.bytes_per_s)) return {Cause::bandwidth};
  if (is_near(Cause::iops, ratio(workload.bytes_per_s, workload.request_bytes).value_or(0)))
    return {Cause::iops};
  if (workload.request_bytes >= kLargeRequest && std::ranges::count(felt, Cause::bandwidth) > 0 &&
      !fingerprint.has_clear_lead(felt))
    return {Cause::bandwidth};
  return felt;
}

/// Whether the workload runs at a limit on bandwidth that fell as far as it did. Its opens and flushes then
/// only wait behind its data.
bool is_held_by_bandwidth(const Contrast& workload, const Change& figure, const Fingerprint& fingerprint) {
  constexpr double kAtTheLimit = 0.85;
  return figure.higher_is_better && fingerprint.is_whole() && fingerprint.is_root(Cause::bandwidth) &&
         !fingerprint.saw_a_neighbour() &&
         fingerprint.slowdown(Cause::bandwidth) >= kMostOfIt * figure.slowdown() &&
         workload.bytes_per_s >= kAtTheLimit * fingerprint.level(Cause::bandwidth);
}

/// The opens or the flushes, if they account for most of the time that the requests gained.
std::optional<Diagnosis> slower_operation(const Contrast& workload, const Change& figure,
                                          const Fingerprint& fingerprint) {
  constexpr double kMuchToFlush = 4 * kMiB;
  const double size = figure.slowdown();
  for (const Loss& loss : workload.operations) {
    // A longer round trip slows opens and flushes as it does reads.
    if (loss.share < 0.05 || loss.slowdown() < 0.6 * workload.request_slowdown.value_or(size) ||
        fingerprint.follows(loss.cause, Cause::latency))
      continue;
    const std::string clause = loss.clause + "; " + symptom(workload, figure);
    if (loss.cause != Cause::flushes || workload.bytes_of_a_flush < kMuchToFlush ||
        fingerprint.is_worse(Cause::flushes))
      return naming(loss.cause, size, clause, workload);
    Diagnosis either =
        naming(Cause::unclear, size,
               fmt::format("{}; but a flush may have {} to write, so less bandwidth looks the same", clause,
                           format_bytes(workload.bytes_of_a_flush)),
               workload);
    either.next =
        fingerprint.is_whole()
            ? "The fingerprint's small flushes are no slower, so check the bandwidth of sustained writes."
            : kTakeAFingerprint;
    return either;
  }
  return std::nullopt;
}

std::optional<Diagnosis> diagnose_workload(const Contrast& workload, const Fingerprint& fingerprint) {
  std::optional<Diagnosis> disturbed = disturbance_in(workload);
  const Change* figure = workload.worse_figure();
  if (figure == nullptr) return disturbed;
  const double size = figure->slowdown();
  const std::string effect = symptom(workload, *figure);
  // A neighbour that came after the fingerprint cannot have lowered the limit.
  if ((!disturbed || disturbed->cause == Cause::neighbour) &&
      is_held_by_bandwidth(workload, *figure, fingerprint))
    return naming(Cause::bandwidth, size, fingerprint.clause(Cause::bandwidth) + "; " + effect, workload);
  if (disturbed) return disturbed;
  if (auto stall = hidden_stall_in(workload); stall && figure->is_tail) return stall;
  if (figure->is_tail && workload.request_slowdown.value_or(0) < 0.1 && fingerprint.roots().empty()) {
    // One hiccup doubles the tail of one run, so that takes repeats to tell.
    if (workload.pair->good.size() < 3 && workload.pair->known_worse.empty() && size < std::log(4))
      return std::nullopt;
    return naming(Cause::unclear, 0, effect + ", but no rate or median is worse", workload);
  }
  if (auto operation = slower_operation(workload, *figure, fingerprint)) return operation;
  const std::vector<Cause> felt = causes_felt(workload, *figure, fingerprint);
  if (!felt.empty() && fingerprint.has_clear_lead(felt))
    return naming(felt[0], size, fingerprint.clause(felt[0]) + "; " + effect, workload);
  if (!felt.empty())
    return naming(Cause::unclear, size, effect + ", and " + fingerprint.list(felt), workload);
  if (figure->higher_is_better && workload.request_slowdown && *workload.request_slowdown < 0.2 * size) {
    Diagnosis elsewhere =
        naming(Cause::unclear, size, effect + ", yet its requests took no longer", workload);
    elsewhere.next =
        "The time went elsewhere than into I/O. Check the client, and hosts that waited for others.";
    return elsewhere;
  }
  const bool whole = fingerprint.is_whole();
  Diagnosis unknown = naming(
      Cause::unclear, size,
      effect + (whole ? ", but nothing in the fingerprint accounts for it"
                      : ", and one workload cannot tell less bandwidth from fewer IOPS or slower reads"),
      workload);
  unknown.next = whole
                     ? "Check what a short read of little data misses: sustained writes, the drives behind a "
                       "cache, and whatever began after the fingerprint."
                     : kTakeAFingerprint;
  return unknown;
}

}  // namespace

std::string name_of(Cause cause) { return words_of(cause).id; }

std::string Diagnosis::as_note() const {
  if (cause != Cause::unclear) return sentence;
  return "Also" + sentence.substr(std::string_view(words_of(cause).lead).size());
}

std::vector<Diagnosis> diagnose(const std::vector<Contrast>& contrasts) {
  const Fingerprint fingerprint(contrasts);
  std::vector<Diagnosis> all;
  for (const Contrast& contrast : contrasts) {
    if (contrast.trait) continue;
    if (auto found = diagnose_workload(contrast, fingerprint)) all.push_back(std::move(*found));
  }
  // A tail moves by more than a rate does, and says less.
  const auto weight = [](const Diagnosis& one) {
    const Change* figure = one.shown_by->worse_figure();
    return (figure != nullptr && !figure->higher_is_better ? std::min(one.size, 0.2) : one.size) /
           (one.cause == Cause::unclear ? 2 : 1);
  };
  std::ranges::stable_sort(all, std::greater(), weight);
  for (Diagnosis& found : fingerprint.diagnoses()) {
    if (found.cause != Cause::unclear && std::ranges::count(all, found.cause, &Diagnosis::cause) > 0)
      continue;
    const bool leads = !all.empty() && all.front().size == 0 && found.size > 0;
    all.insert(leads ? all.begin() : all.end(), std::move(found));
  }
  return all;
}

}  // namespace stoker::explain
