# What users link. The names tenon::... are the same from find_package and from FetchContent.
add_library(tenon_static STATIC)
add_library(tenon_shared SHARED)
foreach(library tenon_static tenon_shared)
  tenon_link_layers(${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tenon)
endforeach()
set_target_properties(tenon_shared PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(link_time_optimised) # Any other version of gcc would refuse the intermediate code.
  add_custom_command(TARGET tenon_static POST_BUILD VERBATIM
                     COMMAND ${CMAKE_OBJCOPY} -R .gnu.lto_* -R .gnu.debuglto_* $<TARGET_FILE:tenon_static>)
endif()

# A plugin links nothing: the program that loads it supplies the functions.
add_library(tenon_plugin INTERFACE)
target_include_directories(tenon_plugin INTERFACE $<BUILD_INTERFACE:${tenon_SOURCE_DIR}/include>)

set(exports tenon:command tenon_shared:tenon tenon_static:static tenon_plugin:plugin)

if(TENON_TEST_LIBRARY OR TENON_TESTS)
  pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB sources CONFIGURE_DEPENDS ${tenon_SOURCE_DIR}/testkit/cmocka/*.c)
  add_library(tenon_test STATIC ${sources})
  set_target_properties(tenon_test PROPERTIES OUTPUT_NAME tenon-test)
  target_link_libraries(tenon_test PUBLIC PkgConfig::cmocka $<BUILD_INTERFACE:tenon_static>
                                          $<INSTALL_INTERFACE:tenon::tenon>)
  list(APPEND exports tenon_test:test)
endif()

set(exported_targets)
foreach(export IN LISTS exports)
  string(REGEX MATCH "(.*):(.*)" export ${export})
  set_target_properties(${CMAKE_MATCH_1} PROPERTIES EXPORT_NAME ${CMAKE_MATCH_2})
  list(APPEND exported_targets ${CMAKE_MATCH_1})
  if(CMAKE_MATCH_2 STREQUAL "command")
    add_executable(tenon::command ALIAS tenon)
  else()
    add_library(tenon::${CMAKE_MATCH_2} ALIAS ${CMAKE_MATCH_1})
  endif()
endforeach()
