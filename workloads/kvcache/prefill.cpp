#include "workloads/kvcache/prefill.h"

#include <fmt/core.h>

#include "accelerators/profile.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/kvcache/settings.h"

namespace stoker::kvcache {

Prefill prefill_of(const KvSettings& settings, const Model& model) {
  Prefill prefill{.accelerators = *settings.tensor_parallel, .measured = settings.prefill_rate.given()};
  if (prefill.accelerators > 1 || !prefill.measured)
    prefill.settings["tensor_parallel"] = prefill.accelerators;
  if (prefill.measured) {
    prefill.token_s = 1 / *settings.prefill_rate;
    prefill.assumption =
        fmt::format("your rate of {} tokens/s on {}, at every length", format_number(*settings.prefill_rate),
                    plural(prefill.accelerators, "accelerator"));
    return prefill;
  }
  const AcceleratorProfile profile = load_accelerator(*settings.accelerator);
  if (!profile.bf16_tflops)
    settings.accelerator.refuse("has no bf16_tflops, from which prefill times are worked out.",
                                "Add its dense 16-bit peak to the file, or give --prefill-tokens-per-s.");
  const double operations_per_s =
      *profile.bf16_tflops * 1e12 * *settings.efficiency * static_cast<double>(prefill.accelerators);
  const Model::Compute& compute = model.compute;
  // Each token meets every active parameter once, and every earlier token in each attention layer.
  prefill.token_s = 2 * static_cast<double>(compute.active_parameters) / operations_per_s;
  prefill.pair_s = 2 * static_cast<double>(compute.attention_layers * compute.width) / operations_per_s;
  prefill.settings.update({{"accelerator", *settings.accelerator}, {"efficiency", *settings.efficiency}});
  if (profile.builtin) prefill.settings["accelerator"] = profile.name;
  prefill.assumption = fmt::format(
      "calculated for {} × {} at {:g}% of {} TFLOP/s, and {} billion active parameters{}: {} tokens/s at "
      "32,000 tokens",
      prefill.accelerators, printable(profile.description.empty() ? profile.name : profile.description),
      100 * *settings.efficiency, format_number(*profile.bf16_tflops),
      format_number(static_cast<double>(compute.active_parameters) / 1e9),
      compute.guessed ? " (a guess from the model's shape)" : "",
      format_number(32'000 / prefill.seconds(0, 32'000)));
  return prefill;
}

}  // namespace stoker::kvcache
