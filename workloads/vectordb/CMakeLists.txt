pkg_check_modules(vectordb_deflate REQUIRED IMPORTED_TARGET libdeflate)
find_path(STOKER_HNSWLIB hnswlib/hnswlib.h REQUIRED)

stoker_layer(vectordb USES workload_common formats
             LIBRARIES PkgConfig::highway PkgConfig::vectordb_deflate OpenMP::OpenMP_CXX stoker_hdf5_library)
file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
target_sources(stoker_vectordb PRIVATE ${native_sources})
target_include_directories(stoker_vectordb SYSTEM PRIVATE ${STOKER_HNSWLIB})

# These choose instruction sets for themselves; Highway does so by including its file again.
set_source_files_properties(kernels.cpp code_scores.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)
if(CMAKE_BUILD_TYPE STREQUAL "Debug")
  # Unoptimised, building even a small index would take minutes of every test run.
  set_source_files_properties(ground_truth.cpp native/hnsw_graph.cpp native/quantizer.cpp native/searchers.cpp
                              native/vamana.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()
