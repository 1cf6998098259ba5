# Language level, warnings, sanitizers, and the tools that make builds quick.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")
# A unity build compiles each folder as one unit, so heavy headers are parsed once a folder.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 raises these falsely inside std::string and std::optional, and for unity builds.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overflow -Wno-stringop-overread
                      -Wno-array-bounds $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    # Raised for any function that takes a temporary and returns a reference to something else.
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>)
  endif()
  # Collecting its garbage less often saves g++ a tenth of its time.
  add_compile_options(--param=ggc-min-heapsize=524288)
elseif(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 19)
  # Raised inside libstdc++ 12's stable_sort.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(STOKER_WERROR)
  add_compile_options(-Werror)
endif()
if(STOKER_SANITIZE)
  add_compile_options(-fsanitize=${STOKER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${STOKER_SANITIZE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_compile_options(-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/unsanitized.txt)
  endif()
endif()

find_program(STOKER_CCACHE ccache)
if(STOKER_CCACHE)
  # Without the sloppiness, ccache passes over whatever uses a precompiled header. The depend mode spares it a run of
  # the preprocessor, and huge pages save the compiler up to a tenth of its time.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      CCACHE_DEPEND=1 GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864 ${STOKER_CCACHE})
endif()
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold STOKER_HAS_MOLD)
if(STOKER_HAS_MOLD)
  add_link_options(-fuse-ld=mold)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# stoker_headers(NAME TEMPLATES header LIBRARIES library... HEADERS header...)
#
# Precompiles headers, for stoker_use_headers(TARGET NAME). clang refuses them at another level of optimisation,
# and an optimised build has two, so it gets them only in a debug build. Under a sanitizer, it also makes the code of
# all that TEMPLATES uses, once for every unit.
function(stoker_headers name)
  cmake_parse_arguments(set "" "TEMPLATES" "LIBRARIES;HEADERS" ${ARGN})
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
    return()
  endif()
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} STATIC ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${set_LIBRARIES})
  target_precompile_headers(${name} PRIVATE <algorithm> <atomic> <chrono> <coroutine> <deque> <functional> <map>
                            <mutex> <optional> <set> <span> <fmt/core.h> <nlohmann/json.hpp> ${set_HEADERS})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # clang's hold absolute paths, which ccache would hand to another checkout.
    set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
    target_compile_options(${name} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
    if(STOKER_SANITIZE)
      target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/${set_TEMPLATES})
      target_compile_options(${name} PRIVATE "SHELL:-Xclang -fmodules-codegen -Xclang -building-pch-with-obj")
      target_link_libraries(${name} PRIVATE stoker_storage)
      # Some inline functions that nobody calls refer to what their library does not export.
      target_link_options(${name} INTERFACE LINKER:--gc-sections)
    endif()
  endif()
endfunction()

function(stoker_use_headers target name)
  if(TARGET ${name})
    target_precompile_headers(${target} REUSE_FROM ${name})
    target_link_libraries(${target} PRIVATE ${name})
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  endif()
endfunction()

# For code that never runs while I/O is timed: it compiles in two thirds of the time.
function(stoker_optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

stoker_headers(stoker_library_headers TEMPLATES tests/support/common_templates.h)
