#include "runner/suite/entry_kinds.h"

namespace stoker::suite {

Step request_step(std::string title, const Request& request) {
  return {.title = std::move(title),
          .arguments = request.arguments(),
          .plan = [request](Launcher& launcher) { return launcher.plan(request); },
          .run = [request](Launcher& launcher) { return launcher.run(request); }};
}

}  // namespace stoker::suite
