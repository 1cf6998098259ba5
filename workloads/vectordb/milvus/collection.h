#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "workloads/vectordb/engine.h"
#include "workloads/vectordb/milvus/service.h"

namespace stoker::milvus {

struct Description {
  int64_t id = 0;
  /// What Stoker recorded when it created the collection; nothing if another program did.
  std::optional<vectordb::Dataset> dataset;
};

struct IndexStatus {
  std::string type;
  std::string metric;
  /// What the index was asked for with. A server repeats these, whatever it used.
  std::map<std::string, std::string> parameters;
  uint64_t indexed_rows = 0;
  uint64_t pending_rows = 0;
  bool finished = false;
  bool failed = false;
  std::string reason;  ///< the server's, for a failed build or one that it tries again
};

/// By the server's names for them.
Json build_parameters(const vectordb::Dataset& dataset);

/// One collection, with the reference's fields `id` and `vector`, on a connection of its own.
/// Every call blocks, and throws as Service::call() does.
class Collection {
 public:
  Collection(Server server, std::string name, std::function<bool()> stopping)
      : service_(std::move(server), std::move(stopping)), name_(std::move(name)) {}

  std::string server_version();
  /// Nothing if there is no such collection.
  std::optional<Description> describe();
  uint64_t row_count();
  /// Nothing if it has no index.
  std::optional<IndexStatus> index_status();

  void create(const vectordb::Dataset& dataset, uint32_t shards);
  /// Looks again at who made it, and refuses unless that was Stoker.
  void drop_own();
  void create_index(const vectordb::Dataset& dataset);
  void insert(uint64_t first_id, std::span<const float> vectors, uint32_t dimension);

  // Each of these returns once the server has finished. While it shows no progress they say so, and in the
  // end they throw a Failure with its reason.
  void flush(const vectordb::Dataset& dataset);
  void await_index(const vectordb::Dataset& dataset, const std::function<void(uint64_t rows)>& on_progress);
  void compact(const vectordb::Dataset& dataset);
  void load();
  /// The loaded vectors that are in segments too small for an index. Nothing if the server does not say.
  std::optional<uint64_t> unindexed_rows();

  void search(const vectordb::Dataset& dataset, uint32_t top_k, const vectordb::Batch& batch);

  /// For messages: "the collection 'x' at host:port".
  std::string title() const;
  Refusal foreign() const;

 private:
  struct Progress {
    bool finished = false;
    std::string state;  ///< one that was not seen before is progress
    std::string reason;
  };
  /// `task` is a verb, such as "flush".
  void await(const char* task, Duration silence_limit, const std::function<Progress()>& look);
  Duration patience_for(const vectordb::Dataset& dataset, Duration usual) const;
  std::string health_complaints();

  Message named() const { return Message().bytes(3, name_); }

  Service service_;
  std::string name_;
};

}  // namespace stoker::milvus
