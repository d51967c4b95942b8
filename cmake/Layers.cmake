# A layer is a folder and an object library. It can include only from the layers that it USES:
# its headers are reached through a link in a folder of its own, never from the source root.
function(tenon_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES;EXCLUDE")
  set(folder ${tenon_SOURCE_DIR}/${name})
  set(door ${tenon_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${door})
  file(CREATE_LINK ${folder} ${door}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  foreach(pattern IN LISTS layer_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${pattern})
  endforeach()

  add_library(tn_${name} OBJECT ${sources})
  target_include_directories(tn_${name} PUBLIC ${door} ${tenon_SOURCE_DIR}/include)
  list(TRANSFORM layer_USES PREPEND tn_)
  target_link_libraries(tn_${name} PUBLIC ${layer_USES} PRIVATE ${layer_LIBRARIES})

  set_property(GLOBAL APPEND PROPERTY tenon_objects tn_${name})
  set_property(GLOBAL APPEND PROPERTY tenon_doors ${door})
  set_property(GLOBAL APPEND PROPERTY tenon_libraries ${layer_LIBRARIES})
endfunction()

# Puts the whole library into a target, which sees only the public headers.
function(tenon_link_layers target)
  get_property(objects GLOBAL PROPERTY tenon_objects)
  get_property(libraries GLOBAL PROPERTY tenon_libraries)
  list(TRANSFORM objects REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
  target_sources(${target} PRIVATE ${objects})
  target_link_libraries(${target} PRIVATE ${libraries} m)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${tenon_SOURCE_DIR}/include>)
endfunction()

# Links the small libraries' archives into a program, ahead of the shared ones, which then drop out.
# Starting those would double the time of a short command. Plugins do not see the archives' symbols.
function(tenon_link_archives target)
  set(archives protobuf-c minizip z bz2 snappy stdc++ pcre2-8 jansson popt resolv)
  list(TRANSFORM archives REPLACE "(.+)" "lib\\1.a")
  list(JOIN archives : hidden)
  list(TRANSFORM archives PREPEND -l:)
  target_link_libraries(${target} PRIVATE ${archives})
  target_link_options(${target} PRIVATE -static-libgcc
                      LINKER:--as-needed,--exclude-libs,${hidden}:libgcc_eh.a)
endfunction()
