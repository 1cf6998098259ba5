#include "workloads/checkpoint/claim.h"

#include <fmt/core.h>

#include "workloads/checkpoint/torch_dcp.h"

namespace stoker::checkpoint {
namespace {

Json sequence_details(const Sequence& sequence) {
  return {{"first", sequence.first}, {"stride", sequence.stride}, {"count", sequence.count}};
}

Sequence read_sequence(const Value& details, int64_t most) {
  Sequence sequence;
  sequence.first = details["first"].integer();
  sequence.stride = details["stride"].integer(1);
  sequence.count = details["count"].integer(1, most);
  return sequence;
}

}  // namespace

std::string step_folder(uint64_t epoch, uint64_t step) {
  return fmt::format("global_epoch{}_step{}", epoch, step);
}

std::vector<std::string> step_folders(const Sequence& epochs, const Sequence& steps) {
  std::vector<std::string> names;
  for (uint64_t epoch = 0; epoch < epochs.count; ++epoch) {
    for (uint64_t step = 0; step < steps.count; ++step) {
      names.push_back(step_folder(epochs.first + epoch * epochs.stride, steps.first + step * steps.stride));
    }
  }
  return names;
}

Json checkpoint_claim(const Layout& layout, const Sequence& epochs, const Sequence& steps) {
  return {{"layout", layout_details(layout)},
          {"epochs", sequence_details(epochs)},
          {"steps", sequence_details(steps)}};
}

FileSet claimed_checkpoints(const Claim& claim) {
  const Value details = claim_details(claim);
  const Sequence epochs = read_sequence(details["epochs"], kMostCheckpoints);
  const Sequence steps =
      read_sequence(details["steps"], kMostCheckpoints / static_cast<int64_t>(epochs.count));
  std::vector<FileSpec> files = read_layout(details["layout"]).all_files();
  // A save that was cut short may have left the draft.
  if (const auto metadata = std::ranges::find(files, dcp::kMetadata, &FileSpec::name);
      metadata != files.end())
    files.push_back({metadata->name + dcp::kDraftSuffix, metadata->bytes});
  return {static_cast<uint64_t>(details["seed"].integer()), step_folders(epochs, steps), std::move(files)};
}

}  // namespace stoker::checkpoint
