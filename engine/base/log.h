#pragma once

#include <string>
#include <string_view>

// Everything but a command's result goes through here to standard error. Safe from any thread.
namespace stoker::log {

enum class Level { verbose, normal, quiet };
void set_level(Level level);

void debug(std::string_view message);
void info(std::string_view message);
void warn(std::string_view message);
/// Lines after the first (the fix) are indented under it.
void error(std::string_view message);

/// Whether status() redraws one line on a terminal; otherwise each call prints a plain line.
bool status_is_live();
/// Shows progress. An empty line clears it.
void status(std::string_view line);

/// Everything logged since the last call, at any level and with times: the log file of a run.
std::string take_transcript();

}  // namespace stoker::log
