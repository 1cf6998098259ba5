stoker_layer(capture USES workload_common html)

# Loaded into the user's job, so it needs nothing but libc. It is built into the program, to be always at hand.
add_library(stoker_shim MODULE shim/shim.cpp)
target_include_directories(stoker_shim PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(stoker_shim PRIVATE -O2 -fno-exceptions -fno-threadsafe-statics -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(stoker_shim PRIVATE -fno-sanitize=all -s)
target_link_libraries(stoker_shim PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(stoker_shim PROPERTIES LINKER_LANGUAGE C UNITY_BUILD OFF CXX_VISIBILITY_PRESET hidden)

# A compiler cache cannot see what the assembler includes, so the bytes become a source file.
add_custom_command(OUTPUT shim_bytes.cpp DEPENDS stoker_shim shim/embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:stoker_shim> -DOUTPUT=shim_bytes.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/shim/embed.cmake)
target_sources(stoker_capture PRIVATE shim_bytes.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/shim_bytes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
stoker_optimise_lightly(stoker_capture)
