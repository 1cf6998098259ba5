#include "engine/cluster/cluster.h"

namespace stoker {
namespace {

class LocalCluster final : public Cluster {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }

  Task<void> barrier(Loop& loop) override {
    loop.throw_if_cancelled();
    co_return;
  }
  Task<std::vector<std::string>> all_gather(Loop& loop, std::string text) override {
    loop.throw_if_cancelled();
    co_return std::vector<std::string>(1, text);
  }

  void give_up() override {}
  bool another_gave_up() override { return false; }
  std::vector<std::string> conclude(std::string text) override { return {std::move(text)}; }
};

}  // namespace

std::unique_ptr<Cluster> make_local_cluster() { return std::make_unique<LocalCluster>(); }

}  // namespace stoker
