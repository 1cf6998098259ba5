#include "tests/runner/suite/simulated_site.h"

#include "engine/base/yaml.h"

namespace stoker::suite {

const char* const kLabDescription = R"(system_under_test:
  solution:
    submission_name: lab
    friendly_description: One client and its own drive
    architecture: {storage_location: local, benchmark_API: file, product_API: block,
                   client_footprint: open_source, client_installation: in_box}
    capabilities: {multi_host: false, simultaneous_write: true, simultaneous_read: true,
                   remap_time_in_seconds: 0}
    usable_capacity_tib: 200
    availability: available
  deployment: cloud
  clients:
    - friendly_description: The client
      quantity: 1
      chassis: {model_name: Virtual, cpu_model: Virtual, cpu_qty: 1, cpu_cores: 8, memory_capacity: 64}
      operating_system: {name: Linux, version: "6.1"}
)";

Evidence SimulatedLauncher::plan(const Request& request) { return plan_request(request, simulated(model)); }

Result SimulatedLauncher::run(const Request& request) {
  Environment environment = simulated(model);
  environment.save = true;
  environment.started = clock;
  Result result = execute(request, environment).result;
  clock += result.run.elapsed_s + 2;
  return result;
}

Result SimulatedLauncher::clean(const Request& /*request*/) { return {}; }

Suite closed_suite(const std::string& folder, const std::string& workloads_yaml) {
  write_file(join_path(folder, "lab.yaml"), kLabDescription);
  const std::string head =
      "division: closed\norganization: Acme\nsystemname: lab\nsystem_file: lab.yaml\n"
      "results_dir: results\nstorage_dir: data\n";
  return read_suite(parse_yaml(head + workloads_yaml, "suite.yaml"), "closed", folder);
}

}  // namespace stoker::suite
