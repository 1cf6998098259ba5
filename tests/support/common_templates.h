#pragma once

// The headers that most units include, and a use of the templates that most of them use. The sanitizers'
// builds compile these once instead of in every unit. Nothing calls this, and what it lacks only costs time.

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <set>
#include <thread>
#include <unordered_map>
#include <utility>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/options.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/result.h"
#include "engine/record/tree.h"
#include "engine/storage/backend.h"

namespace stoker::common_templates {

template <typename T>
void copy_and_move(T& value) {
  T fresh;
  T copy = value;
  T moved = std::move(fresh);
  copy = moved;
  value = std::move(copy);
}

template <typename T>
void use_vector(std::vector<T>& all, const T& one) {
  const std::vector<T> listed{one};
  all.reserve(listed.size());
  all.push_back(listed.front());
  all.push_back(T(listed[0]));
  all.insert(all.end(), listed.begin(), listed.end());
  all.erase(all.begin());
  all.resize(all.empty() ? 1 : 0);
  copy_and_move(all);
}

template <typename T>
void use_map(std::map<std::string, T>& all, const std::string& key) {
  all[key] = all[std::string(key)];
  if (all.contains(key) && all.find(key) != all.end()) all.at(key) = std::as_const(all).at(key);
  copy_and_move(all);
}

template <typename T>
void convert(Json& json, T value) {
  json = value;
  json = std::as_const(value);
  json = T(value);
  json = {{"key", value}, {"key", std::as_const(value)}, {"key", T(value)}};
  json.get_to(value);
  value = json.value("key", json.get<T>());
}

template <size_t Length>
void convert_literal(Json& json) {
  const char text[Length] = {};
  json = {{text, Json(text)}};
}

template <size_t... Lengths>
void convert_literals(Json& json, std::index_sequence<Lengths...> /*unused*/) {
  (convert_literal<Lengths + 1>(json), ...);
}

template <typename... Types>
void use_vectors() {
  const auto use = [](auto all) { use_vector(all, all.back()); };
  (use(std::vector<Types>(1)), ...);
}

inline void use_json(Json& json, const std::string& text) {
  const Json& constant = json;
  convert(json, text);
  convert(json, true);
  convert(json, 0);
  convert(json, 0.0);
  convert(json, int64_t{});
  convert(json, uint64_t{});
  convert(json, std::optional<double>());
  convert(json, std::vector<std::string>());
  convert_literals(json, std::make_index_sequence<24>());
  json = {text.c_str(),  std::string_view(text), Json::object(),
          Json::array(), Json::parse(text),      constant.dump()};
  json["key"][text][0] = constant["key"][text][0].at("key").at(text).at(0);
  json.push_back(constant);
  json.push_back(Json());
  json.update(constant);
  for (const auto& [key, value] : constant.items()) json.erase(key);
  for (const auto& [key, value] : json.items()) value = constant.find("key") != constant.end();
  for (Json& each : json) each = constant.contains("key") || constant.contains(text) || each == constant;
}

inline void use_text(std::string& text, std::string_view view) {
  text = text + "" + text + ' ' + ("" + text) + ("" + std::string(view)) + (text + text) +
         (text + text.substr(1));
  text += view;
  text.erase(text.find(text) + text.find(' ') + text.find("") + text.rfind(' ') + text.find_first_of(""));
  text.resize(text.starts_with("") || text.ends_with("") || view.starts_with("") || view.ends_with("") ? 1
                                                                                                       : 0);
  text = fmt::format("{}", fmt::join(std::vector<std::string>{text}, "")) + std::to_string(0) +
         std::to_string(0UL);
  std::set<std::string> set{text};
  set.insert(text);
  set.insert(std::string(set.contains(text) ? "" : view));
  copy_and_move(set);
}

inline void use_containers(std::map<std::string, std::string>& texts, std::map<std::string, double>& numbers,
                           std::map<std::string, uint64_t>& counts,
                           std::map<std::string, Histogram>& histograms) {
  use_vectors<std::string, std::vector<std::string>, double, int, uint64_t, int64_t, Finding, Fact, Result,
              const Result*, RankEvidence, Phase, Stall, Mount, Value>();
  use_map(texts, "");
  use_map(numbers, "");
  use_map(counts, "");
  use_map(histograms, "");
  std::vector<double> figures;
  std::vector<std::string> names;
  std::sort(figures.begin(), figures.end());
  std::sort(names.begin(), names.end());
  std::ranges::sort(figures);
  std::ranges::sort(names);
  names.resize(std::ranges::count(names, "") + std::ranges::count(names, names[0]));
  figures = {std::ranges::min(figures), std::ranges::max(figures)};
}

}  // namespace stoker::common_templates
