#pragma once

#include <optional>
#include <span>
#include <string>

#include "workloads/milvus/service.h"
#include "workloads/vectordb/engine.h"

namespace stoker::milvus {

struct Description {
  int64_t id = 0;
  /// What Stoker recorded when it created the collection; nothing if another program did.
  std::optional<vectordb::Dataset> dataset;
};

struct IndexStatus {
  std::string type;
  std::string metric;
  uint64_t indexed_rows = 0;
  bool finished = false;
  std::optional<std::string> failure;
};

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

  // Each of these returns once the server has finished.
  void flush();
  void await_index(const std::function<void(uint64_t rows)>& on_progress);
  void compact();
  void load();

  void search(const vectordb::Dataset& dataset, uint32_t top_k, const vectordb::Batch& batch);

  /// For messages: "the collection 'x' at host:port".
  std::string title() const;
  Refusal foreign() const;

 private:
  Message named() const { return Message().bytes(3, name_); }

  Service service_;
  std::string name_;
};

}  // namespace stoker::milvus
