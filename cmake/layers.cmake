# A line for each layer, "name|folder|uses", which scripts/layers.py holds the includes against.
set(stoker_layer_table ${PROJECT_BINARY_DIR}/layers.txt)
file(WRITE ${stoker_layer_table} "")

# stoker_layer(NAME [FOLDER dir] [USES target...] [LIBRARIES library...])
#
# Makes the static library stoker_NAME from the .cpp files directly in FOLDER (default: this one).
# USES are the layers that it may include, with those that they use; LIBRARIES stay private to its sources.
function(stoker_layer name)
  cmake_parse_arguments(layer "" "FOLDER" "USES;LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${layer_FOLDER}/*.cpp)
  add_library(stoker_${name} STATIC ${sources})
  target_include_directories(stoker_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${layer_FOLDER})
  file(APPEND ${stoker_layer_table} "${name}|${folder}|${layer_USES}\n")
  # A sanitizer's precompiled headers stand on these layers. The tests spend half of their time in them.
  if(NOT STOKER_SANITIZE OR NOT name MATCHES "^(base|record|async|storage|modelled)$")
    stoker_use_headers(stoker_${name} stoker_library_headers)
  elseif(STOKER_SANITIZE MATCHES "address")
    target_compile_options(stoker_${name} PRIVATE -O1)
  endif()
  if(folder MATCHES "^(reporting|runner|cli|engine/(host|power)|tests)|/report$")
    stoker_optimise_lightly(stoker_${name})
  endif()
  list(TRANSFORM layer_USES PREPEND stoker_)
  target_link_libraries(stoker_${name} PUBLIC ${layer_USES} PRIVATE ${layer_LIBRARIES})
endfunction()

# stoker_workload(NAME [REPORT_USES layer...] [USES layer...] [LIBRARIES library...])
#
# Makes the two layers of a workload's folder. NAME_report, from report/, sees reporting but nothing that runs.
function(stoker_workload name)
  cmake_parse_arguments(workload "" "" "REPORT_USES;USES;LIBRARIES" ${ARGN})
  stoker_layer(${name}_report FOLDER report USES reporting ${workload_REPORT_USES})
  stoker_layer(${name} USES workload_common ${name}_report ${workload_USES} LIBRARIES ${workload_LIBRARIES})
endfunction()

# stoker_layer_group(NAME layer...)
#
# One name for several layers.
function(stoker_layer_group name)
  file(APPEND ${stoker_layer_table} "${name}||${ARGN}\n")
  list(TRANSFORM ARGN PREPEND stoker_ OUTPUT_VARIABLE members)
  add_library(stoker_${name} INTERFACE)
  target_link_libraries(stoker_${name} INTERFACE ${members})
endfunction()

# stoker_embed(TARGET FUNCTION folder)
#
# Builds every file under the folder into TARGET, as `std::span<const BuiltinFile> stoker::FUNCTION()`.
function(stoker_embed target function folder)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
  set(rows "")
  foreach(name IN LISTS names)
    file(READ ${folder}/${name} text)
    string(APPEND rows "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${function}.cpp @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# stoker_sublayers(VARIABLE)
#
# Adds each subfolder that has a CMakeLists.txt, which makes the layer of the folder's name, and lists them.
macro(stoker_sublayers variable)
  file(GLOB ${variable} CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  list(TRANSFORM ${variable} REPLACE "/CMakeLists.txt" "")
  foreach(folder IN LISTS ${variable})
    add_subdirectory(${folder})
  endforeach()
endmacro()
