#pragma once

#include <memory>

#include "engine/run/run_job.h"

namespace stoker {

struct PromiseKeeper;

/// Where a rank keeps its record if it cannot see the results. It hands the record in with its evidence.
inline constexpr const char* kSpareRecordFolder = "/var/tmp";
/// In RankEvidence::promises: those files in hexadecimal, by their suffix.
inline constexpr const char* kHandedInKey = "handed_in";

/// A session's part in keeping the record of acknowledged writes. Used from the main thread.
class PromiseWatch {
 public:
  PromiseWatch(const RunSettings& settings, const Plan& plan);
  ~PromiseWatch();

  /// Safe from any thread.
  std::unique_ptr<Storage> make_storage(const StorageMaker& make, Loop& loop, Meter& meter);
  /// Starts the record, once no rank can refuse the job. A collective.
  Task<void> open(Session& session);
  /// Called ten times a second. It follows a mix's events, and now and then syncs the record.
  void poll(Cluster& cluster, TimePoint now, bool is_timing);
  /// Ends the record. After a mix's events, ranks on other hosts first read back what is left, since the
  /// mix may not see their folders.
  Task<void> close(Session& session, bool reads_back);
  void add_to(RankEvidence& evidence);

 private:
  const RunSettings& settings_;
  const Plan& plan_;
  std::shared_ptr<PromiseKeeper> keeper_;  ///< null unless the job writes and has somewhere to keep a record
  std::string stem_;
  std::string spare_folder_;
  bool on_same_storage_ = false;
  TimePoint next_sync_{};
  std::shared_ptr<std::atomic<bool>> syncing_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace stoker
