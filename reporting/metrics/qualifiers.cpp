#include "reporting/metrics/qualifiers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/text.h"
#include "reporting/metrics/scorer.h"

namespace stoker {
namespace {

using QualifierKind = Qualifier::Kind;

/// A search and a generation have the settings of the run that they are for.
const Scorer* scorer_of_load(const Result& result) { return find_scorer(result.run.workload, Action::run); }

std::vector<std::string> labels_of_kinds(const Result& result, std::initializer_list<QualifierKind> kinds) {
  std::vector<std::string> labels;
  for (const Qualifier& qualifier : qualifiers_of(result)) {
    if (std::ranges::count(kinds, qualifier.kind) > 0) labels.push_back(qualifier.label);
  }
  return labels;
}

}  // namespace

std::string format_scale(double scale) {
  // Just under full size must not read as 1.
  const double shown = std::clamp(scale, 1e-15, 0.999);
  const std::string text = fmt::format("{:.{}f}", shown, 2 - static_cast<int>(std::floor(std::log10(shown))));
  return text.substr(0, text.find_last_not_of('0') + 1);
}

Qualifier scaled_to(double scale, const std::string& consequence) {
  return {QualifierKind::scaled, "scaled to " + format_scale(scale),
          "This run is scaled down: " + consequence, scale};
}

std::vector<Part> parts_of(const Result& result) {
  const Scorer* scorer = find_scorer(result.run.workload, result.run.action);
  return scorer != nullptr && scorer->parts != nullptr ? scorer->parts(result) : std::vector<Part>();
}

std::vector<Qualifier> qualifiers_of(const Result& result) {
  const Scorer* scorer = scorer_of_load(result);
  if (scorer == nullptr || scorer->qualifiers == nullptr) return {};
  std::vector<Qualifier> qualifiers = scorer->qualifiers(result);
  std::ranges::stable_sort(qualifiers, {}, &Qualifier::kind);
  return qualifiers;
}

bool has_qualifier(const Result& result, QualifierKind kind) {
  return !labels_of_kinds(result, {kind}).empty();
}

bool is_reduced(const Result& result) { return !size_label(result).empty(); }

double share_of_full_size(const Result& result) {
  double share = 1;
  for (const Qualifier& qualifier : qualifiers_of(result)) share *= qualifier.share.value_or(1);
  return share;
}

std::string size_label(const Result& result) {
  return join(labels_of_kinds(result, {QualifierKind::scaled, QualifierKind::subset}), ", ");
}

std::string size_first(const Result& result, const std::string& text) {
  const std::string size = size_label(result);
  return size.empty() ? text : size + ": " + text;
}

std::string model_title(const Result& result) {
  const Scorer* scorer = scorer_of_load(result);
  // A run that was killed saved no settings.
  const bool has_title = scorer != nullptr && scorer->title != nullptr && !result.settings.empty();
  return has_title ? scorer->title(result) : result.run.model;
}

std::string settings_label(const Result& result) {
  return join(labels_of_kinds(result, {QualifierKind::other_load, QualifierKind::setting}), ", ");
}

std::string qualified_title(const Result& result, std::string (*plain_title)(const RunIdentity&)) {
  constexpr size_t kMostNamed = 3;
  RunIdentity run = result.run;
  run.model = model_title(result);
  std::vector<std::string> words = labels_of_kinds(result, {QualifierKind::other_load});
  if (const size_t count = words.size(); count > kMostNamed + 1) {
    words.resize(kMostNamed);
    words.push_back(fmt::format("{} more changes", count - kMostNamed));
  }
  words.insert(words.begin(), plain_title(run));
  return size_first(result, join(words, ", "));
}

std::vector<std::string> qualifying_sentences(const Result& result) {
  std::vector<std::string> sentences;
  for (const Qualifier& qualifier : qualifiers_of(result)) {
    if (qualifier.reduces()) sentences.push_back(qualifier.sentence);
  }
  return sentences;
}

Json qualifiers_json(const Result& result) {
  constexpr std::array kKindNames = {"scaled", "subset", "other_load", "setting"};
  Json list = Json::array();
  for (const Qualifier& qualifier : qualifiers_of(result)) {
    list.push_back({{"kind", kKindNames.at(static_cast<size_t>(qualifier.kind))},
                    {"label", qualifier.label},
                    {"message", text_or_null(qualifier.sentence)},
                    {"share", qualifier.share}});
  }
  return list;
}

}  // namespace stoker
