#include "workloads/vectordb/workload.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/cluster/host_list.h"
#include "workloads/vectordb/job.h"
#include "workloads/vectordb/milvus/milvus.h"
#include "workloads/vectordb/native/native_engine.h"
#include "workloads/vectordb/report/report.h"
#include "workloads/vectordb/settings.h"

namespace stoker::vectordb {
namespace {

bool uses_vector_server(const Request& request) { return !read_settings(request).is_native(); }

std::unique_ptr<Job> plan_vector_job(const Request& given, const Site& site) {
  const VectorSettings settings = read_settings(given);
  note_no_io(settings.without_effect);
  // A search plans each of its probes anew.
  static std::atomic_flag has_warned;
  if (!settings.conflicts.empty() && !has_warned.test_and_set()) log::warn(join(settings.conflicts, " "));
  // Folders are placed from their flag, so one that a key gave becomes that flag.
  Request request = given;
  if (VectorSettings flags = flags_of<VectorSettings>(given.options);
      settings.storage_root.given() && !flags.storage_root.given()) {
    flags.storage_root.set(*settings.storage_root);
    flags.write_to(request.options);
  }
  Site own = site;
  if (site.admit && !settings.is_native()) {
    // Stoker never makes a server's folder. One that is not here belongs to a server elsewhere, or is a
    // mistake.
    own.admit = [&settings, &site](const std::string& named, const std::string& folder) {
      const bool is_here = is_folder(named);
      if (!is_here && !is_this_host(*settings.host)) return;
      site.admit(named, folder);
      if (!is_here) {
        settings.storage_root.refuse(fmt::format("names {}, which does not exist.", printable(named)),
                                     "Name the folder in which the server keeps its data.");
      }
    };
  }
  return make_job(request, settings, own, settings.is_native() ? native_engine() : milvus::engine_kind());
}

/// A real index, small enough that building it takes about half of the time, even on two cores.
std::vector<Request> quick_vector_requests(const QuickBudget& budget) {
  constexpr double kVectorsPerSecond = 2000;
  constexpr uint64_t kBytesPerVector = 1536;
  const uint64_t vectors = std::clamp<uint64_t>(
      std::min(static_cast<uint64_t>(budget.seconds * kVectorsPerSecond), budget.bytes / kBytesPerVector),
      1000, 100'000);
  Request datagen{.workload = "vectordb", .model = "DISKANN", .action = Action::datagen};
  Request run = datagen;
  run.action = Action::run;
  VectorSettings build;
  build.storage_root.set(budget.folder);
  VectorSettings query = build;
  build.num_vectors.set(vectors);
  build.dimension.set(128);
  build.build_list.set(100);
  build.write_to(datagen.options);
  query.lists.set({100});
  query.runtime.set(std::max(budget.seconds / 2, 0.2));
  query.write_to(run.options);
  return {datagen, run};
}

void keep_querying(Request& run, const MixSpan& span) {
  const VectorSettings given = read_settings(run);
  if (given.lists.given() ? (*given.lists).size() > 1 : given.mode.value_or("") == "sweep") {
    const AnySetting& cause = given.lists.given() ? static_cast<const AnySetting&>(given.lists) : given.mode;
    cause.refuse("is a sweep, and a mix needs one load.", "Give one list size.");
  }
  VectorSettings changes;
  changes.queries.reset();
  changes.runtime.set(span.ample_s());
  changes.write_to(run.options);
}

}  // namespace

Workload workload() {
  return {.name = "vectordb",
          .summary = "Vector search: queries a second, at a recall, at a P99",
          .model_word = "INDEX",
          .models = split(kIndexTypes, "|"),
          .actions = {Action::datasize, Action::datagen, Action::run, Action::search, Action::configview},
          .stores = store_words([](const StoreKind& store) { return !store.has_objects; }),
          .folder_flag = kFolderFlag,
          .options = VectorSettings().flags(),
          .examples =
              "stoker whatif vectordb DISKANN datagen --storage-root /mnt/nvme --num-vectors 100000\n"
              "stoker whatif vectordb DISKANN run --storage-root /mnt/nvme --search-ef 20,50,100\n"
              "stoker whatif vectordb DISKANN search --storage-root /mnt/nvme --max-p99 20ms\n"
              "stoker closed vectordb DISKANN run --host milvus1 --storage-root /mnt/nvme --loops 5",
          .plan = plan_vector_job,
          .quick = quick_vector_requests,
          .clean = clean_native_index,
          .uses_server = uses_vector_server,
          .search = make_search,
          .last_for = keep_querying,
          .report = &report(),
          .suite = &suite_support()};
}

}  // namespace stoker::vectordb
