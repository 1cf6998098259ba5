find_package(absl REQUIRED)

stoker_workload(kvcache USES formats models LIBRARIES absl::flat_hash_map absl::flat_hash_set)
file(GLOB trace_sources CONFIGURE_DEPENDS trace/*.cpp)
target_sources(stoker_kvcache PRIVATE ${trace_sources})
