#include "engine/record/promise_check.h"

#include <algorithm>
#include <fstream>

#include "engine/base/files.h"
#include "engine/base/time.h"

namespace stoker {

bool is_promise_file(const std::string& run_folder, const std::string& name) {
  if (parent_path(name) != kPromisesFolder ||
      !(name.ends_with(kRecordSuffix) || name.ends_with(kBlocksSuffix)))
    return false;
  std::string start(kPromisesMagic.size(), '\0');
  std::ifstream(join_path(run_folder, name), std::ios::binary).read(start.data(), std::ssize(start));
  return start == kPromisesMagic;
}

void to_json(Json& json, const BrokenPromise& value) {
  json = {{"kind", kLossNames.at(static_cast<size_t>(value.kind))},
          {"path", value.path},
          {"offset", value.offset},
          {"bytes", value.bytes},
          {"acknowledged", iso_time(value.acknowledged)},
          {"detail", value.detail}};
}

void from_json(const Json& json, BrokenPromise& value) {
  const auto* const name = std::find(kLossNames.begin(), kLossNames.end() - 1, lookup_text(json, "kind"));
  value.kind = static_cast<Loss>(name - kLossNames.begin());
  value.acknowledged = parse_time(lookup_text(json, "acknowledged")).value_or(0);
  STOKER_JSON_READ_FIELD(path)
  STOKER_JSON_READ_FIELD(offset)
  STOKER_JSON_READ_FIELD(bytes)
  STOKER_JSON_READ_FIELD(detail)
}

STOKER_JSON_FIELDS(PromiseCheck, promised, read_bytes, lost, broken, unreadable, read_error, superseded,
                   forgotten, meanwhile_bytes, on_same_storage)

void PromiseCheck::merge(const PromiseCheck& other, size_t most_named) {
  promised += other.promised;
  read_bytes += other.read_bytes;
  for (size_t kind = 0; kind < lost.size(); ++kind) lost[kind] += other.lost[kind];
  for (const BrokenPromise& one : other.broken) {
    if (broken.size() < most_named) broken.push_back(one);
  }
  unreadable += other.unreadable;
  if (read_error.empty()) read_error = other.read_error;
  superseded += other.superseded;
  forgotten += other.forgotten;
  on_same_storage = on_same_storage || other.on_same_storage;
  meanwhile_bytes += other.meanwhile_bytes;
}

}  // namespace stoker
