pkg_check_modules(popt REQUIRED IMPORTED_TARGET popt)

file(GLOB sources CONFIGURE_DEPENDS *.c program/*.c)
add_executable(tenon ${sources})
# Plugins find the public functions in the command itself.
set_target_properties(tenon PROPERTIES ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY ${tenon_BINARY_DIR})
# Snappy is C++, and starting the shared libstdc++ would add half a millisecond to every command.
target_link_libraries(tenon PRIVATE -l:libsnappy.a -l:libstdc++.a)
target_link_options(tenon PRIVATE -static-libgcc LINKER:--as-needed,--exclude-libs,libsnappy.a:libstdc++.a:libgcc_eh.a)
tenon_link_layers(tenon)
target_link_libraries(tenon PRIVATE PkgConfig::popt PkgConfig::jansson)

add_custom_command(TARGET tenon POST_BUILD COMMAND tenon --man-page > ${tenon_BINARY_DIR}/tenon.1
                   BYPRODUCTS ${tenon_BINARY_DIR}/tenon.1)
