#include "engine/storage/s3/documents.h"

#include <pugixml.hpp>
#include <sstream>

#include "engine/storage/s3/address.h"

namespace stoker::s3 {
namespace {

/// Empty unless the text is whole. A slow completion sends white space first, to keep its connection.
pugi::xml_document parse_xml(std::string_view xml) {
  xml.remove_prefix(std::min(xml.find('<'), xml.size()));
  pugi::xml_document document;
  if (!document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8))
    document.reset();
  return document;
}

}  // namespace

std::string root_name(std::string_view xml) { return parse_xml(xml).document_element().name(); }

std::string field_of(std::string_view xml, const char* name) {
  return parse_xml(xml).document_element().child_value(name);
}

ListingPage parse_listing(std::string_view xml, std::string_view prefix) {
  const pugi::xml_document document = parse_xml(xml);
  const pugi::xml_node root = document.document_element();
  const bool encoded = std::string_view(root.child_value("EncodingType")) == "url";
  ListingPage page{.truncated = root.child("IsTruncated").text().as_bool(),
                   .next_token = root.child_value("NextContinuationToken")};
  const auto add = [&](const char* listed, Entry::Kind kind, uint64_t size) {
    std::string key = encoded ? percent_decode(listed) : listed;
    if (!key.starts_with(prefix)) return;
    page.any = true;
    if (key.ends_with('/')) key.pop_back();
    if (key.size() > prefix.size()) page.entries.push_back({key.substr(prefix.size()), kind, size});
  };
  for (const pugi::xml_node object : root.children("Contents")) {
    add(object.child_value("Key"), Entry::Kind::file, object.child("Size").text().as_ullong());
  }
  for (const pugi::xml_node folder : root.children("CommonPrefixes")) {
    add(folder.child_value("Prefix"), Entry::Kind::folder, 0);
  }
  return page;
}

std::string completion_document(const std::vector<std::string>& etags) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("CompleteMultipartUpload");
  root.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
  for (size_t index = 0; index < etags.size(); ++index) {
    pugi::xml_node part = root.append_child("Part");
    part.append_child("PartNumber").text() = index + 1;
    part.append_child("ETag").text() = etags[index].c_str();
  }
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace stoker::s3
