stoker_layer(host USES base record LIBRARIES OpenMP::OpenMP_CXX)
