#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/storage/storage.h"

// The XML that S3 sends and takes.
namespace stoker::s3 {

/// The name of the outermost element; empty unless the text is whole XML.
std::string root_name(std::string_view xml);
/// The text of an element directly within the outermost one.
std::string field_of(std::string_view xml, const char* name);

struct ListingPage {
  std::vector<Entry> entries;  ///< named without the prefix
  bool any = false;            ///< also true for an object that only marks the folder
  bool truncated = false;
  std::string next_token;
};
ListingPage parse_listing(std::string_view xml, std::string_view prefix);

/// The body that completes an upload of parts 1, 2, ... with these ETags.
std::string completion_document(const std::vector<std::string>& etags);

}  // namespace stoker::s3
