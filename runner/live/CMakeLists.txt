pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
stoker_layer(live USES runner LIBRARIES PkgConfig::prometheus)
