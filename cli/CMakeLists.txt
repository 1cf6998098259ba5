find_package(CLI11 REQUIRED)
stoker_layer(commands FOLDER commands USES campaigns)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stoker ${sources})
target_link_libraries(stoker PRIVATE stoker_commands CLI11::CLI11)
# CLI11 is slow to compile, and parsing is never hot.
set_source_files_properties(parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
