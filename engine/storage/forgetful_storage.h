#pragma once

#include "engine/storage/storage.h"

namespace stoker {

/// The base of stores that keep nothing: nothing is found there, and folders cost nothing.
class ForgetfulStorage : public Storage {
 public:
  bool keeps_data() const final { return false; }
  Task<void> publish(std::string_view, std::string_view) final { co_return; }
  Task<std::optional<Entry>> stat(std::string_view) final { co_return std::nullopt; }
  Task<void> list(std::string_view, const std::function<bool(const Entry&)>&) final { co_return; }
  Task<void> make_folder(std::string_view) final { co_return; }
  Task<void> remove_folder(std::string_view) final { co_return; }
  Task<void> sync_folder(std::string_view) final { co_return; }
};

}  // namespace stoker
