pkg_check_modules(vectordb_isal REQUIRED IMPORTED_TARGET libisal)
find_path(STOKER_HNSWLIB hnswlib/hnswlib.h REQUIRED)

stoker_workload(vectordb USES formats
             LIBRARIES PkgConfig::highway PkgConfig::vectordb_isal OpenMP::OpenMP_CXX stoker_hdf5_library)
file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
target_sources(stoker_vectordb PRIVATE ${native_sources})
target_include_directories(stoker_vectordb SYSTEM PRIVATE ${STOKER_HNSWLIB})

# The shared headers were compiled without OpenMP.
set_target_properties(stoker_vectordb PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

if(STOKER_MILVUS)
  # gRPC's own library would add some fifty shared objects to the start of every command.
  pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
  find_package(OpenSSL REQUIRED)
  find_path(STOKER_PROTOZERO protozero/pbf_writer.hpp REQUIRED)
  file(GLOB milvus_sources CONFIGURE_DEPENDS milvus/*.cpp)
  target_sources(stoker_vectordb PRIVATE ${milvus_sources})
  target_link_libraries(stoker_vectordb PRIVATE PkgConfig::nghttp2 OpenSSL::SSL)
  target_include_directories(stoker_vectordb SYSTEM PRIVATE ${STOKER_PROTOZERO})
else()
  target_sources(stoker_vectordb PRIVATE milvus/absent/milvus.cpp)
endif()

# These choose instruction sets for themselves; Highway does so by including its file again.
set_source_files_properties(kernels.cpp code_scores.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS -O2)
if(CMAKE_BUILD_TYPE STREQUAL "Debug")
  # Unoptimised, building even a small index would take minutes of every test run.
  set_source_files_properties(ground_truth.cpp native/hnsw_graph.cpp native/quantizer.cpp native/searchers.cpp
                              native/vamana.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()
