tenon_layer(proto USES graph LIBRARIES PkgConfig::protobuf_c PkgConfig::minizip BZip2::BZip2
            PkgConfig::snappy PkgConfig::jansson resolv) # glibc keeps base64 in libresolv.

find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} schema/*.proto)
list(TRANSFORM schemas REPLACE "(.*)\\.proto" "${generated}/\\1.pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM schemas REPLACE "(.*)\\.proto" "${generated}/\\1.pb-c.h" OUTPUT_VARIABLE headers)
add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND ${PROTOC_C} --c_out=${generated} ${schemas}
  DEPENDS ${schemas}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -w)
target_sources(tn_proto PRIVATE ${sources} ${headers})
target_include_directories(tn_proto SYSTEM PRIVATE ${generated})
