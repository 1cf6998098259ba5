cmake_minimum_required(VERSION 3.22)
project(stoker VERSION 1.0.0 LANGUAGES C CXX
        DESCRIPTION "Tells whether a storage system can keep AI accelerators busy")

option(STOKER_MPI "Run on many hosts through Open MPI" ON)
option(STOKER_S3 "Measure S3 object stores" ON)
option(STOKER_HDF5 "Generate and read HDF5 files" ON)
option(STOKER_MILVUS "Measure a Milvus server" ON)
option(STOKER_PROMETHEUS "Serve live metrics" ON)
option(STOKER_TESTS "Build the tests and benchmarks" OFF)
option(STOKER_WERROR "Treat warnings as errors" OFF)
set(STOKER_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

include(cmake/toolchain.cmake)
include(cmake/layers.cmake)

# From the bottom up: each layer includes only those before it.
add_subdirectory(engine)
add_subdirectory(accelerators)
add_subdirectory(reporting)
add_subdirectory(workloads)
add_subdirectory(runner)
add_subdirectory(cli)
include(cmake/package.cmake)

if(STOKER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
