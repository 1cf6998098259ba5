pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
stoker_layer(formats USES storage LIBRARIES PkgConfig::isal stoker_hdf5_library)

# What a source needs to include hdf5_library.h.
add_library(stoker_hdf5_library INTERFACE)
if(STOKER_HDF5)
  pkg_search_module(hdf5 REQUIRED hdf5-serial hdf5)
  find_library(STOKER_HDF5_FILE hdf5 HINTS ${hdf5_LIBRARY_DIRS} REQUIRED)
  file(REAL_PATH ${STOKER_HDF5_FILE} hdf5_file)
  string(REGEX MATCH "[^/]*\\.so(\\.[0-9]+)?" hdf5_soname ${hdf5_file})
  target_include_directories(stoker_hdf5_library SYSTEM INTERFACE ${hdf5_INCLUDE_DIRS})
  target_compile_definitions(stoker_hdf5_library INTERFACE STOKER_HDF5_LIBRARY="${hdf5_soname}")
  target_link_libraries(stoker_hdf5_library INTERFACE ${CMAKE_DL_LIBS})
endif()
