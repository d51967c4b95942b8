pkg_check_modules(popt REQUIRED IMPORTED_TARGET popt)

file(GLOB sources CONFIGURE_DEPENDS *.c program/*.c)
add_executable(tenon ${sources})
# Plugins find the public functions in the command itself.
set_target_properties(tenon PROPERTIES ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY ${tenon_BINARY_DIR})
tenon_link_archives(tenon)
tenon_link_layers(tenon)
target_link_libraries(tenon PRIVATE PkgConfig::popt PkgConfig::jansson)

add_custom_command(TARGET tenon POST_BUILD COMMAND tenon --man-page > ${tenon_BINARY_DIR}/tenon.1
                   BYPRODUCTS ${tenon_BINARY_DIR}/tenon.1)
