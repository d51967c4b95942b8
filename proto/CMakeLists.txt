tenon_layer(proto USES graph LIBRARIES PkgConfig::protobuf_c PkgConfig::libzip)
