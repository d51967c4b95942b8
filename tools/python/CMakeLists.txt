# The package is put together in build/python, from where the tests import it.
set(package ${tenon_BINARY_DIR}/python/tenon)
file(MAKE_DIRECTORY ${package})
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${package}/../${module} SYMBOLIC)
endforeach()

add_library(tenon_python MODULE binding.c)
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME tenon-python
                      LIBRARY_OUTPUT_DIRECTORY ${package})
tenon_link_layers(tenon_python)
target_link_libraries(tenon_python PRIVATE tn_subcommands)
target_link_options(tenon_python PRIVATE LINKER:-Bsymbolic,--no-undefined)

if(NOT SKBUILD)
  return()
endif()

# A wheel has its own OpenBLAS. auditwheel adds the small libraries.
find_library(openblas_archive libopenblas.a HINTS ${openblas_LIBRARY_DIRS} REQUIRED)
set(called cblas_dgemm cblas_zgemm openblas_get_num_threads)
list(JOIN called "; " shown)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/blas.map "{ global: ${shown}; local: *; };\n")
list(TRANSFORM called PREPEND LINKER:--undefined=)
add_library(tenon-blas MODULE blas.c)
target_link_libraries(tenon-blas PRIVATE ${openblas_archive} Threads::Threads m)
target_link_options(tenon-blas PRIVATE ${called}
                    LINKER:--wrap=getenv,--no-undefined,--version-script=${CMAKE_CURRENT_BINARY_DIR}/blas.map)
target_compile_definitions(tn_kernels PRIVATE TN_OPENBLAS="$ORIGIN/libtenon-blas.so")

install(TARGETS tenon tenon_python tenon-blas DESTINATION tenon)
install(FILES tenon_command.py DESTINATION .)
install(DIRECTORY ${tenon_SOURCE_DIR}/include DESTINATION tenon) # For plugins.

# These libraries' code is in the wheel, and so must be their notices.
foreach(library libbz2-dev libjansson-dev libminizip-dev libopenblas-dev libpcre2-dev libpopt-dev
                libprotobuf-c-dev libsnappy-dev node-dagre-layout node-graphlibrary node-lodash
                uthash-dev zlib1g-dev)
  install(FILES /usr/share/doc/${library}/copyright OPTIONAL RENAME ${library}.txt
          DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
endforeach()
