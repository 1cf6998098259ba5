stoker_layer(cluster USES async LIBRARIES ${CMAKE_DL_LIBS})
target_compile_definitions(stoker_cluster PRIVATE STOKER_MPI=$<BOOL:${STOKER_MPI}>)
if(STOKER_MPI)
  # Only the header: the library is loaded when a run first needs it.
  pkg_check_modules(open_mpi REQUIRED ompi-c)
  target_include_directories(stoker_cluster SYSTEM PRIVATE ${open_mpi_INCLUDE_DIRS})
  target_compile_definitions(stoker_cluster PRIVATE OMPI_SKIP_MPICXX)
endif()
