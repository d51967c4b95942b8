add_executable(bench_products EXCLUDE_FROM_ALL products.c)
target_include_directories(bench_products SYSTEM PRIVATE ${openblas_INCLUDE_DIRS})
target_link_libraries(bench_products PRIVATE tenon_static ${openblas_LINK_LIBRARIES} m)
