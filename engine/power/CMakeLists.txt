find_package(CURL REQUIRED)
find_package(absl REQUIRED)
stoker_layer(power USES base record LIBRARIES CURL::libcurl absl::time)
