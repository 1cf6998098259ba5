find_package(spdlog REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy)

stoker_layer(base LIBRARIES spdlog::spdlog OpenSSL::Crypto PkgConfig::yaml PkgConfig::highway)
target_link_libraries(stoker_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
stoker_embed(stoker_base builtin_configs ${PROJECT_SOURCE_DIR}/configs)
# Highway compiles this file once for each instruction set, by including it again.
set_source_files_properties(data_generator.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS -O2)

set(version_file ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
add_custom_target(stoker_version BYPRODUCTS ${version_file}
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DOUTPUT=${version_file}
          -P ${PROJECT_SOURCE_DIR}/cmake/version.cmake)
target_sources(stoker_base PRIVATE ${version_file})
set_source_files_properties(${version_file} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
