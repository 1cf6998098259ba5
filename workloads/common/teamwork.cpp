#include "workloads/common/teamwork.h"

#include "engine/async/group.h"
#include "engine/host/file_system.h"

namespace stoker {

Task<void> run_share(Lane& lane, Share units, const UnitWork& work) {
  const Share own = lane.share_of(units);
  TaskGroup group(lane.loop());
  for (uint64_t unit = own.first; unit < own.end(); ++unit) group.spawn(work(lane, unit));
  co_await group.join();
}

Task<void> run_units(Session& session, const PhaseSpec& phase, Share units, const UnitWork& work) {
  const LaneWork on_lane = [&](Lane& lane) { return run_share(lane, units, work); };
  co_await session.run_phase(phase, on_lane);
}

Task<std::vector<Json>> gather_json(Session& session, const Json& own) {
  const std::string text = dump_json(own, -1);
  const std::vector<std::string> texts = co_await session.cluster().all_gather(session.loop(), text);
  std::vector<Json> values;
  values.reserve(texts.size());
  for (const std::string& each : texts) values.push_back(parse_json(each, "another rank's message"));
  co_return values;
}

std::string volume_name(const Plan& plan, int rank, const std::string& folder) {
  const FileSystem volume = file_system_of(folder);
  if (volume.is_network()) return volume.source;
  return plan.hosts[FolderGroups(plan).peers(rank).front()].name + ":" + volume.mount_point;
}

}  // namespace stoker
