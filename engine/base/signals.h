#pragma once

namespace stoker {

/// Makes SIGINT, SIGTERM and SIGHUP ask for an orderly stop, and ignores SIGPIPE and SIGXFSZ.
/// A third signal ends the process at once.
void catch_stop_signals();

/// The first such signal, or 0. Long work polls it.
int stop_signal();

/// Throws Stopped once such a signal has come.
void throw_if_interrupted();

}  // namespace stoker
