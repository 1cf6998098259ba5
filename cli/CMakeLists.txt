stoker_layer(commands FOLDER commands USES campaigns)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stoker ${sources})
target_link_libraries(stoker PRIVATE stoker_commands)
