pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
stoker_layer(formats USES storage LIBRARIES PkgConfig::isal)
