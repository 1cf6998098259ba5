#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stoker {

/// "a, b and c"
std::string and_list(std::vector<std::string> items);
/// "read rate" from "Read rate"; "AU" and "P99" stay.
std::string within_sentence(std::string label);
std::string capitalised(std::string text);
/// "13th"
std::string ordinal(uint64_t number);

/// For a reader with no terminal: the text without the sentences and clauses that name a flag or a command.
/// The first says what happened, so it stays unless it begins with one.
std::string without_flag_advice(const std::string& text);
/// Whether it names a flag, one of Stoker's commands, or a key of --params.
bool names_a_flag(const std::string& text);

}  // namespace stoker
