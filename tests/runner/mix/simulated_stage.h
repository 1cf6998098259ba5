#pragma once

#include <list>

#include "runner/mix/stage.h"

namespace stoker::mix {

/// Runs the workloads of a mix on the virtual clock, each on a modelled store of its own. Their operations
/// reach the model's observer in the order of the mix's beats, one at a time. Nothing is saved.
class SimulatedStage final : public Stage {
 public:
  explicit SimulatedStage(StoreModel model) : model_(std::move(model)) {}

  Environment environment() override;
  std::unique_ptr<Player> launch(const Member& member, bool rehearsal) override;
  TimePoint now() const override { return now_; }
  void wait(Duration time) override;

  size_t players_left() const { return players_.size(); }

 private:
  class SimulatedPlayer;

  StoreModel model_;
  TimePoint now_;
  std::list<SimulatedPlayer*> players_;
};

}  // namespace stoker::mix
