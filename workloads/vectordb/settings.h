#pragma once

#include <string>
#include <vector>

#include "engine/base/settings.h"
#include "workloads/common/parameters.h"
#include "workloads/common/reference_flags.h"
#include "workloads/common/search.h"
#include "workloads/vectordb/spec.h"

namespace stoker::vectordb {

inline constexpr const char* kFolderFlag = "--storage-root";
inline constexpr std::string_view kIndexTypes = "DISKANN|HNSW|AISAQ";
/// Milvus's limit on the queries of a batch, and on the neighbours of a query.
inline constexpr uint64_t kMostAtOnce = 16384;

/// "20,50,100", or a YAML list. It gives each size once, the shortest first.
Json parse_list_sizes(const Value& typed, const Field& field);

/// What users may say. A result keeps the JobSpec that follows from this and from the stored index.
struct VectorSettings : SettingTable {
  Text engine{
      this,
      {.key = "vdb_engine",
       .flag = "--vdb-engine",
       .choices = "native|milvus",
       .other_keys = "backend",
       .help = "What searches (default: native for whatif unless a server is named, otherwise milvus)"}};
  Text storage_root{this,
                    {.key = "storage_root",
                     .flag = kFolderFlag,
                     .argument = "DIR",
                     .help = "Where the native index goes, or where the server keeps its data"}};
  Text collection{this,
                  {.key = "collection",
                   .flag = "--collection",
                   .argument = "NAME",
                   .other_keys = "collection_name",
                   .help = "The name of the index or collection (default: stoker_<index>)"}};
  Text config{this,
              {.flag = "--config",
               .argument = "FILE|default|10m",
               .help = "A configuration of mlpstorage's, under --config-file"}};

  // The dataset and its index
  Text index{this,
             {.key = "index_type",
              .flag = "--index-type",
              .choices = kIndexTypes,
              .help = "In place of the positional name"},
             "DISKANN"};
  Text vdb_index{
      this, {.key = "vdb_index", .flag = "--vdb-index", .choices = kIndexTypes, .help = "As --index-type"}};
  Count num_vectors{this,
                    {.key = "num_vectors",
                     .flag = "--num-vectors",
                     .range = {1, kMostVectors},
                     .help = "Vectors to index (default: 1,000,000 for whatif, otherwise 10,000,000)"}};
  Count dimension{this,
                  {.key = "dimension",
                   .flag = "--dimension",
                   .alias = "--vector-dim",
                   .range = {1, kLargestDimension},
                   .other_keys = "vector_dim",
                   .help = "Values in a vector"},
                  1536};
  Text distribution{this,
                    {.key = "distribution",
                     .flag = "--distribution",
                     .argument = "clustered|uniform|synthetic",
                     .choices = "clustered|uniform|synthetic|file",
                     .help = "Like embeddings, like the reference, or a graph without vectors"}};
  Text vector_file{
      this,
      {.key = "vector_file",
       .flag = "--vector-file",
       .argument = "FILE",
       .help = "Your own vectors: .fbin, .u8bin, .fvecs and their kin, .npy, or HDF5 of ann-benchmarks"}};
  Text metric_type{this,
                   {.key = "metric_type",
                    .flag = "--metric-type",
                    .choices = "COSINE|L2|IP",
                    .help = "What nearness means"},
                   "COSINE"};
  Count seed{this, {.key = "seed", .flag = "--seed", .help = "Of the vectors and the queries"}, 42};
  Count max_degree{this,
                   {.key = "max_degree",
                    .flag = "--max-degree",
                    .range = {2, kLargestDegree},
                    .other_keys = "MaxDegree",
                    .help = "Neighbours of a node"},
                   64};
  Count hnsw_m{
      this,
      {.key = "M", .flag = "--M", .range = {2, kLargestDegree}, .help = "HNSW's name for --max-degree"}};
  Count build_list{this,
                   {.key = "search_list_size",
                    .flag = "--search-list-size",
                    .range = {1, kLongestList},
                    .other_keys = "SearchListSize",
                    .help = "The list size while building"},
                   200};
  Count ef_construction{this,
                        {.key = "ef_construction",
                         .flag = "--ef-construction",
                         .range = {1, kLongestList},
                         .other_keys = "efConstruction",
                         .help = "HNSW's name for --search-list-size"}};
  Count inline_pq{this,
                  {.key = "inline_pq",
                   .flag = "--inline-pq",
                   .range = {0, kLargestDegree},
                   .help = "AISAQ: neighbours whose codes a node carries"},
                  16};
  Switch force{this,
               {.key = "force", .flag = "--force", .help = "Let datagen replace an index that Stoker made"}};

  // The queries
  Count clients{this,
                {.key = "num_query_processes",
                 .flag = "--num-query-processes",
                 .range = {1, kMostClients},
                 .help = "Concurrent clients, on all hosts together (default: one a rank)"}};
  Switch distributed{this,
                     {.key = "distributed",
                      .flag = "--distributed",
                      .help = "Count --num-query-processes on each host, as mlpstorage does"}};
  Count npernode{this,
                 {.key = "npernode",
                  .flag = "--npernode",
                  .alias = "--num-processes-per-client",
                  .range = {1, kMostClients},
                  .help = "As --distributed, with N times the clients"}};
  Count batch_size{this,
                   {.key = "batch_size",
                    .flag = "--batch-size",
                    .range = kPositive,
                    .other_keys = "search_batch_size",
                    .help = "Queries that a client sends at once"},
                   1};
  Count top_k{this,
              {.key = "search_limit",
               .flag = "--search-limit",
               .argument = "K",
               .range = {1, kMostAtOnce},
               .other_keys = "search_k",
               .help = "Neighbours to return"},
              10};
  Count recall_k{this,
                 {.key = "recall_k",
                  .flag = "--recall-k",
                  .argument = "K",
                  .range = kPositive,
                  .help = "Score only the first K of them (default: all)"}};
  Parsed<std::vector<uint32_t>> lists{
      this,
      {.key = "search_ef",
       .flag = "--search-ef",
       .argument = "N[,N...]",
       .other_keys = "search_list|ef",
       .help = "The list size while searching; several make a sweep (default: 200)"},
      parse_list_sizes};
  Count query_vectors{this,
                      {.key = "num_query_vectors",
                       .flag = "--num-query-vectors",
                       .range = {1, 100'000'000},
                       .help = "Distinct queries, which then repeat"},
                      1000};
  Text query_file{this,
                  {.key = "query_file",
                   .flag = "--query-file",
                   .argument = "FILE",
                   .help = "Your own queries, in the formats of --vector-file"}};
  Text query_order{this,
                   {.key = "query_order",
                    .flag = "--query-order",
                    .choices = "spread|reference",
                    .help = "Clients share the queries out, or each starts at the first"}};
  TimeSpan runtime{this,
                   {.key = "runtime",
                    .flag = "--runtime",
                    .range = {1e-3, kYearSeconds},
                    .help = "How long to search with each list size"},
                   60};
  Count queries{this,
                {.key = "queries",
                 .flag = "--queries",
                 .range = {1, 1e12},
                 .help = "How many queries to send with each list size, in place of --runtime"}};
  Count passes{this, {.key = "num_search_rounds", .range = {1, 10'000}}};
  Number arrival_rate{
      this,
      {.key = "arrival_rate",
       .flag = "--arrival-rate",
       .argument = "QPS",
       .range = {1e-3, 1e9},
       .help = "Send at this rate, at random times, and count latency from when a query was due"}};
  Text mode{this,
            {.key = "benchmark_mode",
             .flag = "--benchmark-mode",
             .alias = "--mode",
             .choices = "timed|query_count|sweep",
             .other_keys = "mode",
             .help = "End after --runtime or after --queries; or try lists from 25 to 400"}};

  // The native engine
  Count beam_width{this,
                   {.key = "beam_width",
                    .flag = "--beam-width",
                    .range = {1, 128},
                    .help = "Nodes that a query reads at once"},
                   8};
  Count pq_bytes{this,
                 {.key = "pq_bytes",
                  .flag = "--pq-bytes",
                  .range = {1, kLargestDimension},
                  .help = "Bytes of a vector's code (default: half the dimension, up to 512)"}};
  ByteSize build_memory{this,
                        {.key = "build_memory",
                         .flag = "--build-memory",
                         .help = "Build in shards that fit in this (default: half of the memory)"}};

  // Milvus
  Text host{this,
            {.key = "host",
             .flag = "--host",
             .alias = "-s",
             .argument = "HOST",
             .help = "Milvus: the server's name or address"},
            "127.0.0.1"};
  Count port{this,
             {.key = "port",
              .flag = "--port",
              .argument = "PORT",
              .range = {1, 65535},
              .help = "Milvus: its gRPC port"},
             19530};
  Switch tls{this,
             {.key = "tls",
              .flag = "--tls",
              .help = "Milvus: connect with TLS; without it, MILVUS_TOKEN goes to another host only if you "
                      "write --tls=false"}};
  Text tls_ca{this,
              {.key = "tls_ca",
               .flag = "--tls-ca",
               .argument = "FILE",
               .help = "Milvus: use TLS, and trust the certificates in this PEM file"}};
  Count num_shards{this,
                   {.key = "num_shards",
                    .flag = "--num-shards",
                    .range = {1, 64},
                    .help = "Milvus: its shards (default: one for each million vectors, up to 10)"}};

  // The action `search`
  TimeSpan max_p99{this, search::kMaxP99Field, 0.1};
  Number min_recall{this,
                    {.flag = "--min-recall",
                     .argument = "SHARE",
                     .search_only = true,
                     .help = "search: use the shortest list that reaches it"},
                    0.9};
  Count max_clients{this,
                    {.flag = "--max-clients",
                     .range = {1, kMostClients},
                     .search_only = true,
                     .help = "search: the most query clients to try (default: 256 a host)"}};
  TimeSpan probe_time{this, search::kProbeTimeField, 10};

  // The reference's
  Text vector_dtype{this,
                    {.key = "vector_dtype",
                     .flag = "--vector-dtype",
                     .choices = "FLOAT_VECTOR",
                     .help = "The index holds float32: only FLOAT_VECTOR"}};
  Text query_mode{this, {.key = "query_mode", .choices = "independent", .help = kChangesNoIo}};
  Count chunk_size{
      this, {.key = "chunk_size", .flag = "--chunk-size", .other_keys = "block_size", .help = kChangesNoIo}};
  Count report_count{this, {.key = "report_count", .flag = "--report-count", .help = kChangesNoIo}};
  Switch compact{this, {.key = "compact", .flag = "--compact", .help = kChangesNoIo}};
  Count monitor_interval{this,
                         {.key = "monitor_interval", .flag = "--monitor-interval", .help = kChangesNoIo}};
  Text gt_collection{this, {.key = "gt_collection", .flag = "--gt-collection", .help = kChangesNoIo}};
  Text storage_type{this, {.key = "storage_type", .flag = "--storage-type", .help = kChangesNoIo}};
  Text mpi_impl{this,
                {.key = "mpi_impl", .flag = "--mpi-impl", .choices = "mpich|openmpi", .help = kChangesNoIo}};
  Text coordination{
      this,
      {.key = "coordination", .flag = "--coordination", .choices = "filesystem|mpi", .help = kChangesNoIo}};
  Text rank_output_dir{this, {.key = "rank_output_dir", .flag = "--rank-output-dir", .help = kChangesNoIo}};
  Count ready_timeout{this, {.key = "ready_timeout", .flag = "--ready-timeout", .help = kChangesNoIo}};

  /// The names of what was given and has no effect on this request.
  std::vector<std::string> without_effect;
  /// A sentence for each setting that was given under both its names, with different values.
  std::vector<std::string> conflicts;

  bool is_native() const { return *engine == "native"; }
  std::string collection_name() const;

 protected:
  std::optional<std::string> translate(const std::string& key, const Value& value) override;
};

/// From --config, --config-file, --params and the flags, each over those before it. The engine and the index
/// are settled, and of two rows that say the same only one is left.
VectorSettings read_settings(const Request& request);

}  // namespace stoker::vectordb
