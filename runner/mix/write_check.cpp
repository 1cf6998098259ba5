#include "runner/mix/write_check.h"

#include "engine/base/log.h"
#include "engine/cluster/host_list.h"
#include "engine/promises/keeper.h"
#include "engine/run/run_flags.h"
#include "runner/verify.h"

namespace stoker::mix {

namespace {

const FindingKind kFolderElsewhere{"folder_elsewhere", Effect::informs,
                                   "A mix could not read back a folder that only another host has."};

}  // namespace

void check_writes(const Mix& mix, const std::string& records, const Record& record, RankEvidence& own) {
  PromiseCheck check;
  VerifyOptions options{.unchecked_only = true,
                        .trusts_buckets = true,
                        .io_timeout = from_seconds(*RunFlags(mix.options).io_timeout)};
  for (const MemberRecord& member : record.members) {
    if (!member.together) continue;
    for (const RankEvidence& rank : member.together->ranks) {
      if (rank.promises.is_object())
        check.merge(rank.promises.get<PromiseCheck>(), PromiseKeeper::kMostNamed);
      const auto& mounts = member.together->plan.mounts;
      if (rank.rank < std::ssize(mounts) && is_this_host(rank.host.name))
        options.trusted.insert(options.trusted.end(), mounts[rank.rank].begin(), mounts[rank.rank].end());
    }
  }
  log::info("Reading back what the storage acknowledged");
  try {
    const Verification found = verify_promises(records, options);
    check.merge(found.check, PromiseKeeper::kMostNamed);
    for (const std::string& why : found.strange_folders)
      add_once(own.findings,
               {kFolderElsewhere, why + ". Run `stoker verify` on this mix where that folder is."});
  } catch (const Stopped&) {
    return;
  } catch (const Error& error) {
    check.merge({.unreadable = 1, .read_error = error.what()}, 0);
  }
  own.promises = check;
}

}  // namespace stoker::mix
