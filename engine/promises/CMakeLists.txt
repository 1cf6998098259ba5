pkg_check_modules(promises_isal REQUIRED IMPORTED_TARGET libisal)
find_package(ZLIB REQUIRED)
stoker_layer(promises USES storage LIBRARIES PkgConfig::promises_isal ZLIB::ZLIB)
