# What `cmake --install` copies, and how CPack wraps it.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

install(TARGETS stoker)
# A cross build cannot run the program that writes these.
set(written ${PROJECT_BINARY_DIR}/cli)
install(FILES ${written}/stoker.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 OPTIONAL)
install(FILES ${written}/stoker.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME stoker OPTIONAL)
# Debian's zsh looks in site-functions under /usr/local, but in vendor-completions under /usr.
install(FILES ${written}/_stoker DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions OPTIONAL)
install(FILES ${written}/_stoker DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions OPTIONAL)
# The program has its configurations built in. These copies are for the manual's links, and to start from.
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs configs examples TYPE DOC)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_CONTACT "The Stoker project")
set(CPACK_PACKAGE_DESCRIPTION
"Stoker makes the I/O of MLPerf Storage v3.0 (training, checkpoints, vector
search and KV cache) on a file system or an S3 store. It needs no GPU.")
set(CPACK_PACKAGE_FILE_NAME stoker-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)

find_program(STOKER_DPKG_QUERY dpkg-query)
if(STOKER_DPKG_QUERY)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION utils)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "fio, ipmitool")
  # MPI and HDF5 are loaded when a run first needs them, so dpkg-shlibdeps does not see them.
  set(recommended ca-certificates)
  if(STOKER_MPI)
    list(APPEND recommended openmpi-bin)
  endif()
  if(STOKER_HDF5)
    file(REAL_PATH ${STOKER_HDF5_FILE} hdf5_file)
    execute_process(COMMAND ${STOKER_DPKG_QUERY} --search ${hdf5_file} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" owner "${owner}")
    list(APPEND recommended ${owner})
  endif()
  list(JOIN recommended ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
endif()
include(CPack)
