#include "workloads/vectordb/milvus/searcher.h"

#include "engine/async/offload.h"
#include "workloads/vectordb/milvus/collection.h"

namespace stoker::milvus {
namespace {

class MilvusSearcher final : public vectordb::Searcher {
 public:
  MilvusSearcher(Session& session, Lane& lane, const Server& server, const std::string& name,
                 const vectordb::JobSpec& spec)
      : lane_(lane),
        spec_(spec),
        collection_(server, name, [&session] { return session.stopping(); }),
        title_(collection_.title()),
        in_mix_(session.is_in_mix()) {}

  /// So that no query pays for the handshake.
  Task<void> greet() {
    const std::function<void()> work = [this] { collection_.server_version(); };
    co_await offload(lane_.loop(), work);
  }

  Task<vectordb::BatchOutcome> search(const vectordb::Batch& batch) override {
    lane_.loop().throw_if_cancelled();
    const Meter::Operation operation(lane_.meter(), Meter::Kind::other, title_);
    vectordb::BatchOutcome outcome;
    const std::function<void()> work = [this, &batch, &outcome] {
      try {
        collection_.search(spec_.dataset, spec_.query.top_k, batch);
      } catch (const Unreachable& failure) {
        // The server is gone. Only a mix, which may have made it go, waits for it to come back.
        if (!in_mix_) throw;
        outcome.error = failure.what();
      } catch (const Failure& failure) {
        outcome.error = failure.what();
      }
    };
    co_await offload(lane_.loop(), work);
    co_return outcome;
  }

 private:
  Lane& lane_;
  const vectordb::JobSpec& spec_;
  Collection collection_;
  std::string title_;
  bool in_mix_;
};

}  // namespace

Task<std::unique_ptr<vectordb::Searcher>> connect_searcher(Session& session, Lane& lane, const Server& server,
                                                           const std::string& collection,
                                                           const vectordb::JobSpec& spec) {
  auto searcher = std::make_unique<MilvusSearcher>(session, lane, server, collection, spec);
  co_await searcher->greet();
  co_return std::move(searcher);
}

}  // namespace stoker::milvus
