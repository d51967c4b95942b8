# The libraries that users link, and the package through which they find them.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(tenon_static STATIC)
add_library(tenon_shared SHARED)
foreach(library tenon_static tenon_shared)
  tenon_link_layers(${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tenon)
endforeach()
set_target_properties(tenon_shared PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# A plugin links nothing: the program that loads it supplies the functions.
add_library(tenon_plugin INTERFACE)
target_include_directories(tenon_plugin INTERFACE $<BUILD_INTERFACE:${tenon_SOURCE_DIR}/include>)

set(exports tenon:command tenon_shared:tenon tenon_static:static tenon_plugin:plugin)
set(pc_files tenon)

if(TENON_TEST_LIBRARY OR TENON_TESTS)
  pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB sources CONFIGURE_DEPENDS ${tenon_SOURCE_DIR}/testkit/cmocka/*.c)
  add_library(tenon_test STATIC ${sources})
  set_target_properties(tenon_test PROPERTIES OUTPUT_NAME tenon-test)
  target_link_libraries(tenon_test PUBLIC PkgConfig::cmocka $<BUILD_INTERFACE:tenon_static>
                                          $<INSTALL_INTERFACE:tenon::tenon>)
  list(APPEND exports tenon_test:test)
  list(APPEND pc_files tenon-test)
endif()

foreach(export IN LISTS exports)
  string(REGEX MATCH "(.*):(.*)" export ${export})
  set_target_properties(${CMAKE_MATCH_1} PROPERTIES EXPORT_NAME ${CMAKE_MATCH_2})
  install(TARGETS ${CMAKE_MATCH_1} EXPORT tenon INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
install(DIRECTORY include/tenon TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)
write_basic_package_version_file(tenon-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT tenon NAMESPACE tenon:: FILE tenon-targets.cmake DESTINATION ${package})
install(FILES cmake/tenon-config.cmake ${tenon_BINARY_DIR}/tenon-config-version.cmake
        DESTINATION ${package})

# The paths are relative to the .pc file, so that `cmake --install --prefix` works.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name IN LISTS pc_files)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${tenon_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
