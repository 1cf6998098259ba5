find_library(STOKER_HARU hpdf REQUIRED)
stoker_layer(system USES record metrics text LIBRARIES ${STOKER_HARU})
