#include "workloads/training/report/client_profile.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/calibration.h"

namespace stoker::training {

constexpr int kClientProfileFormat = 1;

STOKER_JSON_FIELDS(ClientProfile, model, host, step_s, straggler_s, reader_exit_s, file_s,
                   new_memory_s_per_byte)

Json client_profile_file(const ClientProfile& profile) {
  Json file = {{kClientProfileMark, kClientProfileFormat}};
  file.update(Json(profile));
  return file;
}

namespace {

ClientProfile read_profile_file(const std::string& path) {
  const std::string name = "--client-profile " + printable(path);
  constexpr const char* kMakeOne = "Make one with `stoker calibrate REFERENCE_RUN --output FILE`.";
  if (is_folder(path)) throw Refusal(name + " is a folder, not a client profile.", kMakeOne);
  const Json file = parse_json(normalize_text(read_file(path, 16 * kKiB)), path);
  const auto format = lookup_number(file, kClientProfileMark);
  if (!format) throw Refusal(name + " is not a client profile.", kMakeOne);
  if (*format > kClientProfileFormat) throw Refusal(name + " is from a later Stoker.", "Upgrade Stoker.");
  const Json defaults = ClientProfile();
  for (const auto& [key, usual] : defaults.items()) {
    const Json& given = lookup(file, key);
    const bool is_plausible = usual.is_number()
                                  ? given.is_number() && given >= 0 && given <= 1000 * usual.get<double>()
                                  : given.is_string();
    if (!is_plausible) throw Refusal(fmt::format("{} has no plausible `{}`.", name, key), kMakeOne);
  }
  return file.get<ClientProfile>();
}

}  // namespace

ClientProfile read_client_profile(const std::string& paths, const std::string& model) {
  std::vector<std::string> others;
  for (const std::string& path : split(paths, ",")) {
    ClientProfile profile = read_profile_file(path);
    if (same_name(profile.model, model)) return profile;
    others.push_back(printable(profile.model));
  }
  if (others.empty()) throw Refusal("--client-profile is empty.", "Name a file, or leave it out.");
  throw Refusal(
      fmt::format("--client-profile was calibrated on another model, {}, whose batches cost the "
                  "reference a different time.",
                  join(others, " and ")),
      fmt::format("Calibrate on a run of {} too, and give both files as A,B; or leave the flag out.",
                  printable(model)));
}

}  // namespace stoker::training
