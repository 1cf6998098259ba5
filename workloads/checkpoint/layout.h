#pragma once

#include <string>
#include <vector>

#include "engine/base/json.h"
#include "engine/base/units.h"
#include "engine/base/value.h"
#include "workloads/common/file_set.h"

// Which process writes which files of a checkpoint, and how large they are. Nothing here does I/O.
namespace stoker::checkpoint {

inline constexpr uint64_t kLargestCheckpoint = 1024 * kTiB;

/// A transformer and how it is split; or, with `plain_bytes`, any model as one file from process 0.
struct Model {
  uint64_t plain_bytes = 0;
  uint64_t layers = 0;
  uint64_t vocabulary = 0;
  uint64_t hidden = 0;
  uint64_t ffn = 0;
  uint64_t heads = 1;
  uint64_t kv_heads = 1;
  /// For a model with other layers than Llama's, such as experts. 0 if the shape above gives the count.
  uint64_t counted_parameters = 0;
  std::string weight_type = "fp16";
  std::string optimizer_type = "fp32";
  uint64_t tensor = 1;
  uint64_t pipeline = 1;
  uint64_t zero_stage = 0;
  // DLIO's older way to size a model, in bytes, in place of the transformer's shape:
  std::vector<uint64_t> layer_tensors;
  std::vector<uint64_t> optimizer_groups;  ///< of each process
  uint64_t other_bytes = 0;                ///< of each process

  bool is_listed() const { return !optimizer_groups.empty(); }
  /// The processes that hold one copy of the model.
  uint64_t model_parallel() const { return tensor * pipeline; }
  uint64_t parameters() const;
};

/// From and to DLIO's `model` section.
Model read_model(const Value& section);
Json model_section(const Model& model);

/// The values of `checkpoint.layout`.
inline constexpr std::string_view kLayoutNames = "dlio|torch_dcp";
inline constexpr const char* kTorchDcp = "torch_dcp";

struct TensorCount {
  uint64_t tensors = 0;
  uint64_t shards = 0;  ///< their parts, on all of the job's processes
};

struct Layout {
  Model model;
  uint64_t job_processes = 1;  ///< of the training job that the state is sharded over
  uint64_t processes = 1;      ///< the first of them, which this run plays; fewer only in a subset
  double scale = 1;
  bool is_torch_dcp = false;

  /// In the order that the process writes them.
  std::vector<FileSpec> files_of(uint64_t process) const;
  std::vector<FileSpec> all_files() const;
  uint64_t bytes_of(uint64_t process) const;
  uint64_t largest_process_bytes() const;
  uint64_t total_bytes() const;

  /// The bytes of each tensor that the process saves for torch, at full scale. Where several processes hold
  /// the same, they share the work.
  std::vector<uint64_t> tensors_of(uint64_t process) const;
  TensorCount count_tensors() const;
};

/// Refuses a number of processes that the model cannot be split over, and an absurd size.
void check_layout(const Layout& layout);

/// As claims store it.
Json layout_details(const Layout& layout);
Layout read_layout(const Value& details);

}  // namespace stoker::checkpoint
