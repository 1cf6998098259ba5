if(NOT STOKER_S3)
  set_target_properties(${test_program} PROPERTIES SOURCES ${CMAKE_CURRENT_LIST_DIR}/absent/absent.cpp)
endif()
