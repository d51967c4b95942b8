pkg_check_modules(popt REQUIRED IMPORTED_TARGET popt)

file(GLOB sources CONFIGURE_DEPENDS *.c page/*.c)
add_library(tn_subcommands OBJECT ${sources})
target_include_directories(tn_subcommands PRIVATE ${tenon_SOURCE_DIR}/include)
target_link_libraries(tn_subcommands PUBLIC PkgConfig::jansson)
include(page/Page.cmake)

file(GLOB sources CONFIGURE_DEPENDS program/*.c)
add_executable(tenon ${sources})
# Plugins find the public functions in the command itself.
set_target_properties(tenon PROPERTIES ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY ${tenon_BINARY_DIR})
tenon_link_archives(tenon)
tenon_link_layers(tenon)
target_link_libraries(tenon PRIVATE tn_subcommands PkgConfig::popt)

add_custom_command(TARGET tenon POST_BUILD COMMAND tenon --man-page > ${tenon_BINARY_DIR}/tenon.1
                   BYPRODUCTS ${tenon_BINARY_DIR}/tenon.1)

if(TENON_PYTHON)
  add_subdirectory(python)
endif()
