#include "workloads/kvcache/trace/settings.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/yaml.h"

namespace stoker::kvcache {

void TraceRows::read_preset() {
  if (!preset.given()) return;
  const std::vector<AnySetting*> rows = {&block_tokens, &layout,       &admit,        &hashed_folders,
                                         &direct,       &readers,      &writers,      &evict_share,
                                         &least_match,  &bucket_bytes, &bucket_blocks};
  std::vector<std::string> keys;
  keys.reserve(rows.size());
  for (const AnySetting* row : rows) keys.push_back(split(row->field().key, ".").back());
  const Value server = load_config("workloads/kvcache/presets", *preset, "preset");
  server.allow_keys(keys);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!rows[i]->given()) rows[i]->read(server[keys[i]], AnySetting::Source::model);
  }
}

void TraceRows::refuse_any() const {
  for (const AnySetting* row : std::initializer_list<const AnySetting*>{
           &preset,      &time_unit,   &id_tokens,      &max_pause,    &keep_bursts,    &speed,
           &copies,      &max_copies,  &warm,           &block_tokens, &partial_blocks, &capacity,
           &layout,      &admit,       &hashed_folders, &direct,       &readers,        &writers,
           &evict_share, &least_match, &bucket_bytes,   &bucket_blocks}) {
    if (row->given()) row->refuse("applies only to a trace.", "Add --trace FILE, or --trace chat.");
  }
}

}  // namespace stoker::kvcache
