#pragma once

#include <map>
#include <string>

#include "engine/storage/s3/settings.h"

namespace stoker::s3 {

/// One profile of the AWS config and credentials files.
struct Profile {
  std::string name;
  /// An indented key has its parent's name in front: "s3.addressing_style".
  std::map<std::string, std::string> values;

  std::string get(const std::string& key) const;
};

/// The profile that AWS_PROFILE names, which must exist, or else the default one, which need not.
Profile read_profile(const Environment& environment);

}  // namespace stoker::s3
