# tenon::tenon     the shared library        tenon::static    the static one
# tenon::plugin    for a MODULE library      tenon::test      the cmocka helpers
# tenon::command   the executable
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(PkgConfig)

# Only tenon::static and tenon::test need these, so a missing one is an error only on their use.
find_package(BZip2 QUIET)
pkg_check_modules(protobuf_c QUIET IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(jansson QUIET IMPORTED_TARGET jansson)
pkg_check_modules(minizip QUIET IMPORTED_TARGET minizip zlib)
pkg_check_modules(snappy QUIET IMPORTED_TARGET snappy)
pkg_check_modules(pcre2 QUIET IMPORTED_TARGET libpcre2-8)
pkg_check_modules(cmocka QUIET IMPORTED_TARGET cmocka)

include(${CMAKE_CURRENT_LIST_DIR}/tenon-targets.cmake)
