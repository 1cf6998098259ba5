find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
find_library(STOKER_RAPIDCHECK rapidcheck REQUIRED)

stoker_layer(test_support FOLDER support USES commands)
target_link_libraries(stoker_test_support PUBLIC GTest::gmock GTest::gtest ${STOKER_RAPIDCHECK})
target_compile_definitions(stoker_test_support PRIVATE STOKER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
stoker_headers(stoker_test_headers TEMPLATES tests/support/common_test_templates.h
               LIBRARIES GTest::gmock ${STOKER_RAPIDCHECK} HEADERS <gmock/gmock.h> <rapidcheck.h>)

# One program for each folder of *_test.cpp files: tests/engine/base gives test_engine_base.
# A libraries.cmake there can add to the target ${test_program}.
file(GLOB_RECURSE test_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM test_folders REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES test_folders)
add_custom_target(unit_tests)
foreach(folder IN LISTS test_folders)
  string(REPLACE "/" "_" test_program test_${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${test_program} ${sources})
  add_dependencies(unit_tests ${test_program})
  target_link_libraries(${test_program} PRIVATE stoker_test_support)
  stoker_use_headers(${test_program} stoker_test_headers)
  stoker_optimise_lightly(${test_program})
  include(${CMAKE_CURRENT_SOURCE_DIR}/${folder}/libraries.cmake OPTIONAL)
  add_test(NAME ${test_program} COMMAND ${test_program} --gtest_brief=1)
  set_tests_properties(${test_program} PROPERTIES TIMEOUT 1800)
endforeach()
# These take longest, so they start first.
set_tests_properties(test_faults test_runner_search test_runner_suite PROPERTIES COST 100)
# These simulate hours of workloads that their own tests check in full, and this check takes a quarter of their time.
set_tests_properties(test_runner_search test_runner_suite PROPERTIES
                     ENVIRONMENT_MODIFICATION ASAN_OPTIONS=string_prepend:detect_stack_use_after_return=0:)

# Those that run under ThreadSanitizer.
set(threaded test_contract test_engine_cluster test_engine_power test_engine_run test_engine_s3 test_faults
             test_workloads_vectordb)
add_custom_target(threaded_tests DEPENDS ${threaded})
set_tests_properties(${threaded} PROPERTIES LABELS threaded)

# End-to-end tests and benchmarks look for the witness beside the program, so it is built with the program.
pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3>=3.12)
add_executable(stoker_witness witness/witness.cpp)
target_link_libraries(stoker_witness PRIVATE PkgConfig::fuse Threads::Threads)
add_dependencies(stoker stoker_witness)

# The program again, with the folder toy/ and one more line in the list of workloads.
add_subdirectory(toy)
set(registry ${PROJECT_SOURCE_DIR}/workloads/registry.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${registry})
file(READ ${registry} registry_text)
string(REGEX REPLACE "(\n  ADD\\([a-z_]+\\)\n)" "\n  ADD(toy) \\\\\\1" registry_text "${registry_text}")
file(CONFIGURE OUTPUT toy_registry.cpp CONTENT "@registry_text@" @ONLY)
get_target_property(program_sources stoker SOURCES)
add_executable(stoker_with_toy ${program_sources} ${CMAKE_CURRENT_BINARY_DIR}/toy_registry.cpp)
target_link_libraries(stoker_with_toy PRIVATE stoker_toy stoker_commands)
stoker_use_headers(stoker_with_toy stoker_library_headers)
stoker_optimise_lightly(stoker_with_toy)

file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
if(bench_sources)
  add_executable(stoker_bench EXCLUDE_FROM_ALL ${bench_sources} support/long_runs.cpp support/simulate.cpp)
  target_link_libraries(stoker_bench PRIVATE stoker_commands benchmark::benchmark_main)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # The parsers are compiled again here, so that libFuzzer sees their branches.
  function(stoker_fuzzer name)
    cmake_parse_arguments(fuzzer "" "" "SOURCES;LIBRARIES" ${ARGN})
    add_executable(${name} EXCLUDE_FROM_ALL ${fuzzer_SOURCES})
    set(flags -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_compile_options(${name} PRIVATE -O1 ${flags})
    target_link_options(${name} PRIVATE ${flags})
    target_link_libraries(${name} PRIVATE ${fuzzer_LIBRARIES})
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
  endfunction()
  get_target_property(format_sources stoker_formats SOURCES)
  stoker_fuzzer(stoker_fuzz SOURCES fuzz/formats_fuzzer.cpp ${format_sources}
                LIBRARIES stoker_formats stoker_hdf5_library)
  set(trace_sources dftracer foreign profile rhythm strace survey trace_file)
  list(TRANSFORM trace_sources REPLACE .+ ${PROJECT_SOURCE_DIR}/workloads/capture/\\0.cpp)
  stoker_fuzzer(stoker_fuzz_traces SOURCES fuzz/traces_fuzzer.cpp ${trace_sources} LIBRARIES stoker_commands)
endif()
