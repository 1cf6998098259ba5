#include "workloads/training/report/service_curve.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stoker::training {
namespace {

/// Scales the curve so that it gives the reads' total time, and returns how far it is from each bin's.
double scale_to_fit(ServiceCurve& curve, const std::vector<ReadsAtDepth>& bins, double file_bytes) {
  curve.unloaded_s = 1;
  std::vector<double> shape;
  shape.reserve(bins.size());
  double seconds = 0;
  double shaped = 0;
  for (const ReadsAtDepth& bin : bins) {
    seconds += bin.seconds;
    shaped += shape.emplace_back(curve.seconds(bin.depths / bin.reads) * bin.bytes / file_bytes);
  }
  curve.unloaded_s = seconds / shaped;
  double misfit = 0;
  for (size_t nth = 0; nth < bins.size(); ++nth)
    misfit += bins[nth].reads * std::pow(std::log(bins[nth].seconds / (curve.unloaded_s * shape[nth])), 2);
  return misfit;
}

}  // namespace

double ServiceCurve::seconds(double depth) const {
  const double fullness = std::min(depth, full_at) / knee;
  const double near_knee = std::pow(std::min(fullness, 1 / fullness), sharpness);
  return unloaded_s * std::max(fullness, 1.0) * std::pow(1 + near_knee, 1 / sharpness) *
         std::max(depth / full_at, 1.0);
}

/// While some readers work, the others have the storage to themselves.
double ServiceCurve::turnaround_s(double readers, double own_s) const {
  for (double reading_s = seconds(readers);;) {
    const double reading = readers * ratio(reading_s, reading_s + own_s).value_or(1);
    const double before_s = std::exchange(reading_s, seconds(std::max(reading, 1.0)));
    if (reading_s >= 0.9999 * before_s) return reading_s + own_s;
  }
}

ServiceCurve fit_service_curve(const std::vector<ReadsAtDepth>& all_bins, double file_bytes, double open_s) {
  // Ranks' bins of about one depth become one, so that the work does not grow with the hosts.
  double deepest = 0;
  for (const ReadsAtDepth& bin : all_bins)
    deepest = std::max(deepest, ratio(bin.depths, bin.reads).value_or(0));
  constexpr size_t kMostBins = 32;
  std::vector<ReadsAtDepth> bins(kMostBins + 1);
  for (const ReadsAtDepth& bin : all_bins) {
    if (bin.reads > 0 && bin.depths > 0 && bin.bytes > 0 && bin.seconds > 0)
      bins[static_cast<size_t>(bin.depths / bin.reads / deepest * kMostBins)].add(bin);
  }
  std::erase_if(bins, [](const ReadsAtDepth& bin) { return bin.reads == 0; });
  ServiceCurve best;
  if (bins.empty() || file_bytes <= 0) return best;

  double least_misfit = scale_to_fit(best, bins, file_bytes);
  constexpr int kKnees = 90;
  for (const double sharpness : {32.0, 4.0, 2.0, 1.0}) {
    for (int nth = 0; nth < kKnees && least_misfit > 1e-9; ++nth) {
      ServiceCurve curve{.knee = 4 * deepest * std::pow(0.93, nth), .sharpness = sharpness};
      // A sharp one at the very top would be a guess from a rise of a few percent.
      if (sharpness > 1 && curve.knee > 0.85 * deepest) continue;
      // A knee must explain clearly more than what is simpler does.
      if (const double misfit = scale_to_fit(curve, bins, file_bytes); misfit < 0.98 * least_misfit) {
        least_misfit = misfit;
        best = curve;
      }
    }
  }
  // Past the knee, a soft curve would promise gains that nothing has shown.
  if (best.knee < deepest) best.full_at = deepest;
  // A lone reader cannot tell, so its transfers are taken to fill the storage.
  if (deepest <= 1) best.full_at = ratio(best.unloaded_s, best.unloaded_s - open_s).value_or(best.full_at);
  double squares = 0;
  double reads = 0;
  for (const ReadsAtDepth& bin : bins) {
    squares += bin.squared_seconds * std::pow(bin.reads / bin.seconds, 2);
    reads += bin.reads;
  }
  best.variation = std::sqrt(std::max(0.0, squares / reads - 1));
  return best;
}

}  // namespace stoker::training
